/* The vector types of the CPU's product-state kernel. Each lane of a vector works on one row. The
 * file that includes this defines QDP_NARROW as 1 for float, or as 0 for double. */
#pragma once

#include "base/simd.h"
#include "kernels/angles.h"
#include "kernels/cpu/product_task.h"

/* EACH_LANE(f, x) lists f(0, x), f(1, x) and so on for each lane of a `lanes`, and EACH_WIDE does
 * the same for a `wides`. */
#define EACH_WIDE(f, x) f(0, x), f(1, x), f(2, x), f(3, x)
#if QDP_NARROW
#define EACH_LANE(f, x) EACH_WIDE(f, x), f(4, x), f(5, x), f(6, x), f(7, x)
typedef float real;
typedef uint32_t word;
#else
#define EACH_LANE EACH_WIDE
typedef double real;
typedef uint64_t word;
#endif

enum { VECTOR_BYTES = 32 };
enum { MOST_QUBITS = 62 }; /* the caller has refused a state whose size overflows */

typedef real lanes __attribute__((vector_size(VECTOR_BYTES), aligned(16), may_alias));
typedef word words __attribute__((vector_size(VECTOR_BYTES)));
/* Angles are always computed in double, so a vector of floats takes its angles from two of
 * these. */
typedef double wides __attribute__((vector_size(VECTOR_BYTES)));
typedef float narrowed __attribute__((vector_size(VECTOR_BYTES / 2)));

enum {
    LANES = sizeof(lanes) / sizeof(real), /* a group is the rows of one vector */
    WIDES = sizeof(wides) / sizeof(double),
    PARTS = LANES / WIDES,
    WORD_BITS = 8 * sizeof(word),
    GROUPS = 4, /* a block is this many groups, which go through each stage together */
    BLOCK_ROWS = GROUPS * LANES,
};

#define SIGN ((word)1 << (WORD_BITS - 1))

typedef struct {
    lanes re, im;
} complex_lanes;

typedef struct {
    complex_lanes of[2]; /* by the bit's value */
} factor_lanes;

QDP_INLINE bool any(const words *flags) {
    typedef uint64_t quad __attribute__((vector_size(VECTOR_BYTES)));
    const quad parts = (quad)*flags;
    return (parts[0] | parts[1] | parts[2] | parts[3]) != 0;
}

QDP_INLINE complex_lanes times(complex_lanes a, complex_lanes b) {
    return (complex_lanes){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

/* Assigning the whole struct would copy it through narrower registers, which stalls later loads. */
QDP_INLINE void store(complex_lanes *to, complex_lanes value) {
    to->re = value.re;
    to->im = value.im;
}
