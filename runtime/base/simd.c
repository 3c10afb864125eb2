/* Finds out which vector instructions the kernels may use. */
#include "base/simd.h"

#include <stdatomic.h>
#include <stdlib.h>

static qdp_simd best_of_cpu(void) {
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__builtin_cpu_supports("bmi2"))
        return QDP_SIMD_BASELINE;
    const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
    return avx512 ? QDP_SIMD_AVX512 : QDP_SIMD_AVX2;
#else
    return QDP_SIMD_BASELINE;
#endif
}

static qdp_simd choose_level(void) {
    const qdp_simd best = best_of_cpu();
    const char *limit = getenv("QDP_SIMD");
    if (limit && strcmp(limit, "baseline") == 0) return QDP_SIMD_BASELINE;
    if (limit && strcmp(limit, "avx2") == 0 && best > QDP_SIMD_AVX2) return QDP_SIMD_AVX2;
    return best;
}

qdp_simd qdp_simd_level(void) {
    static atomic_int chosen = -1; /* threads that race here all choose the same */
    int level = atomic_load_explicit(&chosen, memory_order_relaxed);
    if (level < 0) {
        level = (int)choose_level();
        atomic_store_explicit(&chosen, level, memory_order_relaxed);
    }
    return (qdp_simd)level;
}
