/* Real matrix products on a GPU, by cuBLAS. It is large, and so is loaded on first use. */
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
    void *workspace; /* QDP_MATMUL_WORKSPACE bytes */
} qdp_matmul_args;

QDP_DECLARE_GPU_KERNEL(matmul);

QDP_END_C
