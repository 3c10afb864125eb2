/* The limits that `ulimit -v` and `ulimit -d` put on a process. They count memory that is only
 * reserved, such as the stacks of threads, so they can bind while the machine has plenty free. */
#pragma once

#include "base/common.h"

QDP_BEGIN_C

#define QDP_NO_LIMIT UINT64_MAX

/* The bytes that the process may still map, or QDP_NO_LIMIT. */
uint64_t qdp_address_space_left(void);
/* What the stack of a new thread takes of them. */
uint64_t qdp_thread_stack_bytes(void);

QDP_END_C
