/* The vectors in which the CPU makes product states. The includer defines QDP_NARROW as 1 for
 * float or 0 for double, and QDP_VECTOR_BYTES as 32, or as 64 for AVX-512. */
#ifndef QDP_KERNELS_CPU_PRODUCT_LANES_H
#define QDP_KERNELS_CPU_PRODUCT_LANES_H

#include "base/simd.h"
#include "kernels/angles.h"
#include "kernels/cpu/product_task.h"

#define FOUR_LANES(f, x, i) f(i, x), f((i) + 1, x), f((i) + 2, x), f((i) + 3, x)
#define EIGHT_LANES(f, x, i) FOUR_LANES(f, x, i), FOUR_LANES(f, x, (i) + 4)

#if QDP_VECTOR_BYTES == 64
#include <immintrin.h>
#define LANE_INLINE QDP_TARGET_AVX512 QDP_INLINE
#define EACH_LANE(f, x) EIGHT_LANES(f, x, 0), EIGHT_LANES(f, x, 8)
#define EACH_WIDE(f, x) EIGHT_LANES(f, x, 0)
enum { MOST_QUBITS = QDP_PRODUCT_AVX512_QUBITS };
#else
#define LANE_INLINE QDP_INLINE
#if QDP_NARROW
#define EACH_LANE(f, x) EIGHT_LANES(f, x, 0)
#else
#define EACH_LANE(f, x) FOUR_LANES(f, x, 0)
#endif
#define EACH_WIDE(f, x) FOUR_LANES(f, x, 0)
enum { MOST_QUBITS = 62 }; /* the core refuses a state whose size overflows */
#endif

#if QDP_NARROW
typedef float real;
typedef uint32_t word;
#else
typedef double real;
typedef uint64_t word;
#endif

typedef real lanes __attribute__((vector_size(QDP_VECTOR_BYTES), aligned(16), may_alias));
typedef word words __attribute__((vector_size(QDP_VECTOR_BYTES)));
/* An angle is always formed in double, so the lanes of floats have theirs in two parts. */
typedef double wides __attribute__((vector_size(QDP_VECTOR_BYTES)));
typedef float narrowed __attribute__((vector_size(QDP_VECTOR_BYTES / 2)));

enum {
    LANES = sizeof(lanes) / sizeof(real), /* the rows of a group */
    WIDES = sizeof(wides) / sizeof(double),
    PARTS = LANES / WIDES,
    WORD_BITS = 8 * sizeof(word),
    GROUPS = 4, /* of a block, whose rows go through each stage together */
    BLOCK_ROWS = GROUPS * LANES,
};

#define SIGN ((word)1 << (WORD_BITS - 1))

typedef struct {
    lanes re, im;
} complex_lanes;

typedef struct {
    complex_lanes of[2]; /* by the bit's value */
} factor_lanes;

LANE_INLINE bool any(const words *flags) {
#if QDP_VECTOR_BYTES == 64
    return _mm512_test_epi64_mask((__m512i)*flags, (__m512i)*flags) != 0;
#else
    typedef uint64_t quad __attribute__((vector_size(QDP_VECTOR_BYTES)));
    const quad parts = (quad)*flags;
    return (parts[0] | parts[1] | parts[2] | parts[3]) != 0;
#endif
}

LANE_INLINE complex_lanes times(complex_lanes a, complex_lanes b) {
    return (complex_lanes){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

/* A struct's assignment would go through narrower registers, and stall the loads that follow. */
LANE_INLINE void store(complex_lanes *to, complex_lanes value) {
    to->re = value.re;
    to->im = value.im;
}

#endif
