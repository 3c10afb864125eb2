/* One-qubit gates on vectors, in which each lane holds one row's factor. */
#include "kernels/cpu/product_lanes.h"

#define NUMBER(i, scale) ((i) * (scale))

QDP_INLINE void join(const wides parts[PARTS], lanes *out) {
#if QDP_NARROW
    *out =
        __builtin_shufflevector(__builtin_convertvector(parts[0], narrowed),
                                __builtin_convertvector(parts[1], narrowed), EACH_LANE(NUMBER, 1));
#else
    *out = parts[0];
#endif
}

/* Up to this many quarter turns, one multiplication by 2 / pi reduces an angle accurately
 * enough. */
#define MOST_PLAIN_QUARTERS (QDP_NARROW ? 0x1p22 : 64)

/* 1 / n!, for the terms of a Taylor series. */
#define OVER(factorial) ((real)(1. / (factorial)))

/* exp(i angle) for angles in quarter turns: the vector form of qdp_sincos_turns. */
QDP_INLINE complex_lanes exponential(const wides quarters[PARTS]) {
    wides shifted[PARTS], rest[PARTS];
    for (int p = 0; p < PARTS; p++) {
        shifted[p] = quarters[p] + 0x1.8p52; /* the nearest whole number is in its lowest bits */
        rest[p] = (quarters[p] - (shifted[p] - 0x1.8p52)) * (QDP_TWO_PI / 4);
    }
    const words quadrant = __builtin_shufflevector((words)shifted[0], (words)shifted[PARTS - 1],
                                                   EACH_LANE(NUMBER, PARTS));
    lanes x;
    join(rest, &x);
    const lanes y = x * x;
    /* These are the series of kernels/sine.h, each cut into two halves that run side by side. */
    lanes s = -OVER(6) + y * (OVER(120) + y * (-OVER(5040) + y * OVER(362880)));
    lanes c = -OVER(2) + y * (OVER(24) + y * (-OVER(720) + y * OVER(40320)));
    const lanes y4 = (y * y) * (y * y);
    if (QDP_NARROW) {
        c -= y4 * OVER(3628800);
    } else {
        s += y4 * (-OVER(39916800) + y * (OVER(6227020800) - y * OVER(1307674368000)));
        c += y4 * (-OVER(3628800) + y * (OVER(479001600) - y * OVER(87178291200)));
    }
    const words cosine = (words)(1 + y * c), sine = (words)(x + x * y * s);
    /* An odd quadrant swaps the sine and the cosine, and the quadrant gives their signs. */
    const words swap = (cosine ^ sine) & -(quadrant & 1), top = quadrant << (WORD_BITS - 2);
    return (complex_lanes){(lanes)(cosine ^ swap ^ ((top + SIGN / 2) & SIGN)),
                           (lanes)(sine ^ swap ^ (top & SIGN))};
}

/* `unit` is exp(i angle) for P, and exp(i angle / 2) for the others. */
QDP_INLINE factor_lanes rotate(factor_lanes v, int kind, complex_lanes unit) {
    const complex_lanes a = v.of[0], b = v.of[1];
    const lanes c = unit.re, s = unit.im;
    if (kind == QDP_GATE_RY)
        return (factor_lanes){{{c * a.re - s * b.re, c * a.im - s * b.im},
                               {c * b.re + s * a.re, c * b.im + s * a.im}}};
    if (kind == QDP_GATE_RX)
        return (factor_lanes){{{c * a.re + s * b.im, c * a.im - s * b.re},
                               {c * b.re + s * a.im, c * b.im - s * a.re}}};
    if (kind == QDP_GATE_RZ)
        return (factor_lanes){{times(a, (complex_lanes){c, -s}), times(b, unit)}};
    return (factor_lanes){{a, times(b, unit)}};
}

/* Entry `index` of a matrix, in every lane. */
QDP_INLINE complex_lanes entry(const qdp_product_matrix *matrix, size_t index) {
    const real *parts = (const real *)matrix + 2 * index;
    return (complex_lanes){parts[0] - (lanes){0}, parts[1] - (lanes){0}};
}

QDP_INLINE complex_lanes row_times(const qdp_product_matrix *matrix, size_t row, factor_lanes v) {
    const complex_lanes a = times(entry(matrix, 2 * row), v.of[0]);
    const complex_lanes b = times(entry(matrix, 2 * row + 1), v.of[1]);
    return (complex_lanes){a.re + b.re, a.im + b.im};
}

QDP_INLINE factor_lanes end_step(factor_lanes v, const qdp_product_step *step) {
    if (step->head.ending == QDP_THEN_NOTHING) return v;
    if (step->head.ending == QDP_THEN_MATRIX)
        return (factor_lanes){{row_times(&step->matrix, 0, v), row_times(&step->matrix, 1, v)}};
    const complex_lanes a = v.of[0], b = v.of[1];
    const real half = (real)M_SQRT1_2;
    return (factor_lanes){{{(a.re + b.re) * half, (a.im + b.im) * half},
                           {(a.re - b.re) * half, (a.im - b.im) * half}}};
}
