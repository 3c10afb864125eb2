/* The CPU's arithmetic on compact blocks, in float and in double. */
#pragma once

#include "kernels/elementwise.h"

/* A block holds a multiple of this many items, so that no item is left to a loop's scalar end,
 * whose functions round differently. */
enum { QDP_BLOCK_MULTIPLE = 16 };

/* `out` may be `a` or `b`. */
typedef void qdp_elementwise_block(const qdp_elementwise_args *args, void *out, const void *a,
                                   const void *b, int64_t count);
qdp_elementwise_block qdp_elementwise_float, qdp_elementwise_double;
