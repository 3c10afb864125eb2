/* Real matrix products, by cuBLAS and OpenBLAS. Each is loaded on first use: both are large, and
 * OpenBLAS starts threads as it loads. */
#pragma once

#include "kernels/kernel.h"

QDP_BEGIN_C

enum { QDP_MATMUL_WORKSPACE = 4 << 20 };

/* c (+)= a b^T, all row-major. float16 operands give a float32 product; the others their own. */
typedef struct {
    const void *a, *b;
    void *c;
    int rows, columns, depth;
    int a_pitch, b_pitch, c_pitch;
    qdp_dtype dtype;
    bool add;
    void *workspace; /* QDP_MATMUL_WORKSPACE bytes, for a GPU */
} qdp_matmul_args;

QDP_DECLARE_KERNEL(matmul);
/* Must succeed before the first launch on the CPU, where a kernel cannot fail. */
qdp_status qdp_load_cpu_matmul(qdp_error *err);

QDP_END_C
