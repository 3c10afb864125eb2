/* Arithmetic on each element of one or two views. */
#pragma once

#include "kernels/walk.h"
#include "qdp/operations.h"

QDP_BEGIN_C

/* Operations that the runtime uses, after those of qdp_operation. */
enum { QDP_MATH_COPY = QDP_MATH_COUNT, QDP_MATH_EXCESS };

typedef struct {
    int operation;
    qdp_dtype dtype; /* that of the arithmetic: float32, float64, complex64 or complex128 */
    uint32_t count;
    /* `out` has that dtype, except that the two operations that give a magnitude write reals. An
     * input may have any dtype. One with no data is its entry in `numbers`. */
    qdp_walk out, in[2];
    double numbers[2];
    double atol, rtol; /* for QDP_MATH_EXCESS */
} qdp_elementwise_args;

QDP_DECLARE_KERNEL(elementwise);

QDP_SHARED bool qdp_takes_two(int operation) {
    return operation <= QDP_MATH_POW || operation == QDP_MATH_EXCESS;
}

QDP_SHARED bool qdp_gives_magnitude(int operation) {
    return operation == QDP_MATH_ABS || operation == QDP_MATH_EXCESS;
}

/* The functions that both back ends take from their math library, for reals and complex numbers. */
#define QDP_EACH_FUNCTION(X)                                                                       \
    X(SQRT, sqrt)                                                                                  \
    X(EXP, exp)                                                                                    \
    X(LOG, log)                                                                                    \
    X(SIN, sin)                                                                                    \
    X(COS, cos)                                                                                    \
    X(TAN, tan)                                                                                    \
    X(ASIN, asin)                                                                                  \
    X(ACOS, acos)                                                                                  \
    X(ATAN, atan)                                                                                  \
    X(TANH, tanh)

/* Sets re + i im to (ar + i ai) / (br + i bi), all of type `real`. This is Smith's method, which
 * squares nothing and so does not overflow. A zero divisor gives infinities, as in NumPy. */
#define QDP_COMPLEX_QUOTIENT(real, re, im, ar, ai, br, bi)                                         \
    do {                                                                                           \
        const real wide = fabs(br) >= fabs(bi), tall = 1 - wide;                                   \
        const real large = wide ? (br) : (bi), small = tall ? (br) : (bi);                         \
        const real ratio = small / (large + (large == 0));                                         \
        const real u = wide + tall * ratio, v = tall + wide * ratio, size = large + small * ratio; \
        (re) = ((ar) * u + (ai) * v) / size;                                                       \
        (im) = ((ai) * u - (ar) * v) / size;                                                       \
    } while (0)

QDP_END_C
