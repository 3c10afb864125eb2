/* A matrix product by BLAS or cuBLAS, with their conventions: C = op(A) op(B) in column-major
 * order, where C is compact. */
#pragma once

#include "kernels/kernel.h"

QDP_BEGIN_C

typedef struct {
    const void *data;
    int pitch;
    bool transposed;
} qdp_blas_matrix;

typedef struct {
    qdp_dtype dtype; /* float32, float64, complex64 or complex128 */
    int m, n, k;
    qdp_blas_matrix a, b;
    void *c;
    void *workspace; /* a GPU's, of QDP_CUBLAS_WORKSPACE bytes */
} qdp_matmul_args;

enum { QDP_CUBLAS_WORKSPACE = 4 << 20 };

/* The CPU's kernel needs qdp_lapack_load to have succeeded. */
QDP_DECLARE_KERNEL(matmul);

QDP_END_C
