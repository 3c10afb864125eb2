/* Goes before each C file of a manylinux wheel, and keeps it to the functions of glibc 2.34. */
#pragma once

#define QDP_MANYLINUX

#ifdef __x86_64__
__asm__(".symver hypot,hypot@GLIBC_2.2.5");
__asm__(".symver hypotf,hypotf@GLIBC_2.2.5");
#endif
