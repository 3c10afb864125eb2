#include "kernels/cpu/product_task.h"
#include "kernels/cpu/simd.h"

static qdp_parallel_body *choose_task(const qdp_encode_args *args) {
    if (!((const qdp_product_program *)args->program)->narrow) return qdp_product_task_double;
#ifdef __x86_64__
    if (qdp_simd_level() == QDP_SIMD_AVX512 && args->qubits <= QDP_PRODUCT_AVX512_QUBITS)
        return qdp_product_task_avx512;
#endif
    return qdp_product_task_float;
}

void qdp_cpu_product(const void *args) {
    qdp_encode_args copy = *(const qdp_encode_args *)args;
    qdp_parallel_for((((copy.in.rows << copy.qubits) - 1) >> QDP_PRODUCT_TASK_BITS) + 1,
                     choose_task(&copy), &copy);
}
