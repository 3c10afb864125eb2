/* A loop for each elementwise operation. The file that includes this one defines `real`. */
#pragma once

#include "base/simd.h"
#include "kernels/cpu/elementwise_block.h"

/* glibc has vector versions of these, but its header declares them only under -ffast-math. */
#if defined(__x86_64__) && !defined(__clang__)
#define QDP_HAS_VECTOR_VERSION(NAME, function)                                                     \
    __attribute__((simd("notinbranch"))) __typeof__(function)(function);                           \
    __attribute__((simd("notinbranch"))) __typeof__(function##f) function##f;
QDP_HAS_VECTOR_VERSION(POW, pow)
/* The others came with glibc 2.35, so a wheel that used them would not run on RHEL 9. */
#if __GLIBC_PREREQ(2, 35) && !defined(QDP_MANYLINUX)
QDP_EACH_FUNCTION(QDP_HAS_VECTOR_VERSION)
QDP_HAS_VECTOR_VERSION(HYPOT, hypot)
#else
QDP_HAS_VECTOR_VERSION(SIN, sin)
QDP_HAS_VECTOR_VERSION(COS, cos)
QDP_HAS_VECTOR_VERSION(EXP, exp)
QDP_HAS_VECTOR_VERSION(LOG, log)
#endif
#endif

#include <tgmath.h>

#define EACH_ITEM _Pragma("GCC ivdep") for (int64_t i = 0; i < count; i++)

QDP_INLINE void real_loops(const qdp_elementwise_args *args, real *out, const real *a,
                           const real *b, int64_t count) {
    const real atol = (real)args->atol, rtol = (real)args->rtol;
#define LOOP(NAME, value)                                                                          \
    case QDP_MATH_##NAME: EACH_ITEM out[i] = (value); break;
#define FUNCTION(NAME, function) LOOP(NAME, function(a[i]))
    switch (args->operation) {
        LOOP(ADD, a[i] + b[i])
        LOOP(SUB, a[i] - b[i])
        LOOP(MUL, a[i] * b[i])
        LOOP(DIV, a[i] / b[i])
        LOOP(POW, pow(a[i], b[i]))
        LOOP(NEG, -a[i])
        LOOP(ABS, fabs(a[i]))
        LOOP(EXCESS, a[i] == b[i] ? -INFINITY : fabs(a[i] - b[i]) - (atol + rtol * fabs(b[i])))
        QDP_EACH_FUNCTION(FUNCTION)
    default: EACH_ITEM out[i] = a[i];
    }
#undef FUNCTION
#undef LOOP
}

static double complex complex_function(int operation, double complex a, double complex b) {
#define FUNCTION(NAME, function)                                                                   \
    case QDP_MATH_##NAME: return function(a);
    switch (operation) {
        QDP_EACH_FUNCTION(FUNCTION)
    default: return b == 0 ? 1 : a == 0 && creal(b) > 0 ? a : pow(a, b);
    }
#undef FUNCTION
}

/* The squares of floats cannot overflow a double. */
QDP_INLINE real magnitude(real re, real im) {
    if (sizeof(real) == sizeof(double)) return hypot(re, im);
    return (real)sqrt((double)re * re + (double)im * im);
}

QDP_INLINE void complex_loops(const qdp_elementwise_args *args, real *out, const real *a,
                              const real *b, int64_t count) {
    const real atol = (real)args->atol, rtol = (real)args->rtol;
    switch (args->operation) {
    case QDP_MATH_MUL:
        EACH_ITEM {
            const real ar = a[2 * i], ai = a[2 * i + 1], br = b[2 * i], bi = b[2 * i + 1];
            out[2 * i] = ar * br - ai * bi;
            out[2 * i + 1] = ar * bi + ai * br;
        }
        break;
    case QDP_MATH_DIV:
        EACH_ITEM {
            const real ar = a[2 * i], ai = a[2 * i + 1], br = b[2 * i], bi = b[2 * i + 1];
            QDP_COMPLEX_QUOTIENT(real, out[2 * i], out[2 * i + 1], ar, ai, br, bi);
        }
        break;
    case QDP_MATH_CONJ: EACH_ITEM out[2 * i] = a[2 * i], out[2 * i + 1] = -a[2 * i + 1]; break;
    case QDP_MATH_ABS: EACH_ITEM out[i] = magnitude(a[2 * i], a[2 * i + 1]); break;
    case QDP_MATH_EXCESS:
        EACH_ITEM {
            const real ar = a[2 * i], ai = a[2 * i + 1], br = b[2 * i], bi = b[2 * i + 1];
            const real excess = magnitude(ar - br, ai - bi) - (atol + rtol * magnitude(br, bi));
            out[i] = ar == br && ai == bi ? -INFINITY : excess;
        }
        break;
    default:
        for (int64_t i = 0; i < 2 * count; i += 2) { /* the C library is faster in double */
            const double complex value =
                complex_function(args->operation, __builtin_complex(a[i], a[i + 1]),
                                 __builtin_complex(b[i], b[i + 1]));
            out[i] = (real)creal(value), out[i + 1] = (real)cimag(value);
        }
    }
}

QDP_INLINE void compute_body(const qdp_elementwise_args *args, void *out, const void *a,
                             const void *b, int64_t count) {
    const int operation = args->operation;
    const bool by_parts = operation == QDP_MATH_ADD || operation == QDP_MATH_SUB ||
                          operation == QDP_MATH_NEG || operation == QDP_MATH_COPY;
    const bool is_complex = args->dtype >= QDP_COMPLEX64;
    if (is_complex && !by_parts) complex_loops(args, out, a, b, count & -QDP_BLOCK_MULTIPLE);
    else real_loops(args, out, a, b, (count << is_complex) & -QDP_BLOCK_MULTIPLE);
}
QDP_VECTORISED(compute,
               (const qdp_elementwise_args *args, void *out, const void *a, const void *b,
                int64_t count),
               (args, out, a, b, count))
