#include "base/simd.h"
#include "kernels/cpu/product_task.h"

void qdp_cpu_product(const void *arguments) {
    qdp_encode_args args = *(const qdp_encode_args *)arguments;
    const bool narrow = ((const qdp_product_program *)args.program)->narrow;
    qdp_parallel_body *task = narrow ? qdp_product_task_float : qdp_product_task_double;
#ifdef __x86_64__
    if (narrow && qdp_simd_level() == QDP_SIMD_AVX512) {
        if (qdp_product_short(&args)) return;
        if (args.qubits <= QDP_PRODUCT_AVX512_QUBITS) task = qdp_product_task_avx512;
    }
#endif
    qdp_parallel_for(qdp_product_tasks(&args), task, &args);
}
