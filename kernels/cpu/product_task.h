/* The CPU's tasks for product states, which make their factors in float or in double. */
#pragma once

#include "base/threads.h"
#include "kernels/product.h"

/* A task writes 2^15 amplitudes: whole rows, or a slice of one. */
enum { QDP_PRODUCT_TASK_BITS = 15 };

/* The context of a task is a qdp_encode_args. */
qdp_parallel_body qdp_product_task_float, qdp_product_task_double;
