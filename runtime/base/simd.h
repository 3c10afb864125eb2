/* Vector instructions chosen at run time, and stores that bypass the cache.
 *
 *     QDP_INLINE void scale_body(float *restrict x, int64_t count, float by) {
 *         for (int64_t i = 0; i < count; i++) x[i] *= by;
 *     }
 *     QDP_VECTORISED(scale, (float *restrict x, int64_t count, float by), (x, count, by))
 *
 * This defines `static void scale(...)`, which tests the CPU and calls a copy of scale_body that
 * was compiled for its instruction set. Whatever the body calls in its loops must be QDP_INLINE
 * too. Write plain loops, or use the vector types below.
 *
 * The test is a branch and not an ifunc, whose resolver would run before a sanitizer has started.
 * It costs a function call, so vectorise a whole task and not a single element. */
#pragma once

#include <string.h>

#include "base/common.h"

#ifdef __x86_64__
#include <emmintrin.h>
#endif

#define QDP_INLINE static inline __attribute__((always_inline))

typedef enum { QDP_SIMD_BASELINE, QDP_SIMD_AVX2, QDP_SIMD_AVX512 } qdp_simd;

/* The best instruction set that the CPU has, or a lower one if $QDP_SIMD is "baseline" or "avx2".
 * The first call decides. */
qdp_simd qdp_simd_level(void);

#ifdef __x86_64__
#define QDP_TARGET_AVX2 __attribute__((target("avx2,fma,bmi2")))
#define QDP_TARGET_AVX512 __attribute__((target("avx512f,avx512vl,avx512bw,avx512dq,fma,bmi2")))
/* NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own. */
#define QDP_VECTORISED(name, parameters, arguments)                                                \
    QDP_TARGET_AVX512 static void name##_avx512 parameters { name##_body arguments; }              \
    QDP_TARGET_AVX2 static void name##_avx2 parameters { name##_body arguments; }                  \
    static void name parameters {                                                                  \
        const qdp_simd level_ = qdp_simd_level();                                                  \
        if (level_ == QDP_SIMD_AVX512) name##_avx512 arguments;                                    \
        else if (level_ == QDP_SIMD_AVX2) name##_avx2 arguments;                                   \
        else name##_body arguments;                                                                \
    }
#else
#define QDP_VECTORISED(name, parameters, arguments)                                                \
    static void name parameters { name##_body arguments; }
#endif
/* NOLINTEND(bugprone-macro-parentheses) */

/* These are 32 bytes wide, because GCC moves vectors that are wider than the target's through
 * memory. A pointer to one may point into any array of its element type. Pass them by pointer,
 * since the ABI for passing them by value depends on the instruction set. */
typedef float qdp_f32x8 __attribute__((vector_size(32), aligned(4), may_alias));
typedef double qdp_f64x4 __attribute__((vector_size(32), aligned(8), may_alias));
typedef uint32_t qdp_u32x8 __attribute__((vector_size(32), aligned(4), may_alias));

/* Whether a result of this size should bypass the cache, which spares reading each line before it
 * is overwritten. A smaller one is better left in the cache for whoever reads it next. */
static inline bool qdp_worth_streaming(size_t bytes) { return bytes >= (size_t)16 << 20; }

/* Sanitizers do not see streaming stores, so their builds use plain ones. */
#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define QDP_STREAMING_STORES 1
#else
#define QDP_STREAMING_STORES 0
#endif

/* A memcpy whose stores bypass the cache. `to` must be aligned to 16 bytes, and `bytes` must be a
 * multiple of 16. Call qdp_stream_fence before the task returns. */
QDP_INLINE void qdp_stream_copy(void *restrict to, const void *restrict from, size_t bytes) {
#if QDP_STREAMING_STORES
    for (size_t i = 0; i < bytes / 16; i++)
        _mm_stream_si128((__m128i *)to + i, _mm_loadu_si128((const __m128i *)from + i));
#else
    memcpy(to, from, bytes);
#endif
}

/* Makes streaming stores visible before any later plain store, such as one that ends the task. */
QDP_INLINE void qdp_stream_fence(void) {
#if QDP_STREAMING_STORES
    _mm_sfence();
#endif
}
