/* Reduces one row of float32 or float64 whose values lie side by side, in vector registers. */
#pragma once

#include "base/simd.h"
#include "kernels/cpu/fold.h"

enum { QDP_ROW_VECTORS = 4, QDP_ROW_LANES = 4 * QDP_ROW_VECTORS };

typedef int64_t qdp_mask4 __attribute__((vector_size(32)));
typedef struct {
    qdp_f64x4 values, positions;
} qdp_folded4;

#define QDP_SELECT4(mask, yes, no)                                                                 \
    ((qdp_f64x4)(((mask) & (qdp_mask4)(yes)) | (~(mask) & (qdp_mask4)(no))))

/* qdp_fold_in for four lanes. With `rising`, the positions of `next` are known to be the higher. */
QDP_INLINE void qdp_fold_in4(qdp_fold fold, qdp_folded4 *kept, const qdp_folded4 *next,
                             bool rising) {
    const qdp_f64x4 old = kept->values, value = next->values;
    if (fold == QDP_FOLD_SUM) {
        kept->values += value;
        return;
    }
    qdp_mask4 wins = ~(fold == QDP_FOLD_MIN ? value >= old : value <= old) & (old == old);
    if (fold == QDP_FOLD_ARGMAX && !rising)
        wins |= ((value == old) | ((value != value) & (old != old))) &
                (next->positions < kept->positions);
    kept->values = QDP_SELECT4(wins, value, old);
    if (fold == QDP_FOLD_ARGMAX)
        kept->positions = QDP_SELECT4(wins, next->positions, kept->positions);
}

QDP_INLINE void qdp_load4(qdp_f64x4 *out, const void *data, qdp_dtype dtype, int64_t at) {
    const float *narrow = (const float *)data + at;
    if (dtype == QDP_FLOAT64) *out = *(const qdp_f64x4 *)((const double *)data + at);
    else *out = (qdp_f64x4){narrow[0], narrow[1], narrow[2], narrow[3]};
}

/* The row has at least QDP_ROW_LANES values, from element `at`. Positions count from 0. */
QDP_INLINE qdp_folded qdp_fold_row(qdp_fold fold, const void *data, qdp_dtype dtype, int64_t at,
                                   int64_t length) {
    const int64_t size = dtype == QDP_FLOAT64 ? 8 : 4, ahead = 4096;
    const qdp_f64x4 places = {0, 1, 2, 3};
    qdp_folded4 kept[QDP_ROW_VECTORS], next = {.positions = places};
    int64_t i = 0;
#pragma GCC unroll 4
    for (int v = 0; v < QDP_ROW_VECTORS; v++, i += 4, next.positions += 4) {
        qdp_load4(&kept[v].values, data, dtype, at + i);
        kept[v].positions = next.positions;
    }
    for (int64_t line = 0; line < 2 * size * QDP_ROW_LANES; line += 64)
        __builtin_prefetch((const char *)data + at * size + ahead + line, 0, 2);
    while (i + QDP_ROW_LANES <= length) {
        for (int64_t line = 0; line < QDP_ROW_LANES * size; line += 64)
            __builtin_prefetch((const char *)data + (at + i + QDP_ROW_LANES) * size + ahead + line,
                               0, 2);
        const qdp_f64x4 base = next.positions;
#pragma GCC unroll 4
        for (int v = 0; v < QDP_ROW_VECTORS; v++, i += 4) {
            qdp_load4(&next.values, data, dtype, at + i);
            next.positions = base + 4 * v;
            qdp_fold_in4(fold, &kept[v], &next, true);
        }
        next.positions = base + QDP_ROW_LANES;
    }
    /* The last vector ends with the row, and its lanes that were taken already are blanked. */
    for (; i < length; i += 4) {
        const int64_t from = qdp_least(i, length - 4);
        qdp_load4(&next.values, data, dtype, at + from);
        next.positions = places + (double)from;
        next.values = QDP_SELECT4(next.positions >= (double)i, next.values,
                                  (qdp_f64x4){0} + qdp_fold_start(fold).value);
        qdp_fold_in4(fold, &kept[0], &next, true);
    }
    qdp_fold_in4(fold, &kept[0], &kept[1], false);
    qdp_fold_in4(fold, &kept[2], &kept[3], false);
    qdp_fold_in4(fold, &kept[0], &kept[2], false);
    const qdp_folded4 *all = &kept[0];
    next = (qdp_folded4){__builtin_shufflevector(all->values, all->values, 2, 3, 0, 1),
                         __builtin_shufflevector(all->positions, all->positions, 2, 3, 0, 1)};
    qdp_fold_in4(fold, &kept[0], &next, false);
    next = (qdp_folded4){__builtin_shufflevector(all->values, all->values, 1, 0, 3, 2),
                         __builtin_shufflevector(all->positions, all->positions, 1, 0, 3, 2)};
    qdp_fold_in4(fold, &kept[0], &next, false);
    return (qdp_folded){all->values[0], all->positions[0]};
}
