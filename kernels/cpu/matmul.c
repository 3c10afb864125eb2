/* Matrix products on the CPU. */
#include "kernels/matmul.h"

#include "kernels/cpu/lapack.h"

void qdp_cpu_matmul(const void *packed) {
    static const float narrow_one[2] = {1, 0};
    static const double wide_one[2] = {1, 0}, zero[2] = {0, 0};
    const qdp_matmul_args *args = packed;
    const bool narrow = args->dtype == QDP_FLOAT32 || args->dtype == QDP_COMPLEX64;
    qdp_lapack.gemm[args->dtype - QDP_FLOAT32](
        args->a.transposed ? "T" : "N", args->b.transposed ? "T" : "N", &args->m, &args->n,
        &args->k, narrow ? (const void *)narrow_one : wide_one, args->a.data, &args->a.pitch,
        args->b.data, &args->b.pitch, zero, args->c, &args->m, 1, 1);
}
