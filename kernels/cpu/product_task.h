/* The CPU's tasks for product states, which make their factors in float or in double. */
#ifndef QDP_KERNELS_CPU_PRODUCT_TASK_H
#define QDP_KERNELS_CPU_PRODUCT_TASK_H

#include "base/threads.h"
#include "kernels/product.h"

/* A task writes 2^15 amplitudes: whole rows, or a slice of one. */
enum { QDP_PRODUCT_TASK_BITS = 15 };
/* Up to here a task has the rows to fill 16 lanes. */
enum { QDP_PRODUCT_AVX512_QUBITS = QDP_PRODUCT_TASK_BITS - 4 };

static inline int64_t qdp_product_tasks(const qdp_encode_args *args) {
    return (((args->in.rows << args->qubits) - 1) >> QDP_PRODUCT_TASK_BITS) + 1;
}

/* Their context is a qdp_encode_args. */
qdp_parallel_body qdp_product_task_float, qdp_product_task_double;
qdp_parallel_body qdp_product_task_avx512; /* in float; x86-64 alone */

/* Runs a whole encode in float with AVX-512, or returns false if the program does not suit it. */
bool qdp_product_short(const qdp_encode_args *args);

#endif
