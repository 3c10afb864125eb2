/* Keeps files away from the descriptors of standard input, output and error. */
#pragma once

/* A new file gets the lowest free descriptor. If that is 1 or 2, whatever is printed lands in the
 * file, and if it is 0, the file passes for standard input. So this gives each of the three that is
 * closed a placeholder, on which reads and writes still fail. Call it before opening a file. */
void qdp_reserve_standard_descriptors(void);
