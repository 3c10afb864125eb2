#include "kernels/cpu/overlap_strip.h"

#include "base/simd.h"

enum { LEAST_RUN = 8 }; /* a shorter loop spends its time on starting */

/* Converts `count` entries. Inlined with steps of 1, its loops vectorise. */
QDP_INLINE void convert(const double *restrict from, int64_t from_step, void *restrict to,
                        int64_t at, int64_t step, int64_t count, qdp_dtype dtype) {
    if (dtype == QDP_FLOAT32)
        for (int64_t k = 0; k < count; k++)
            ((float *)to)[at + k * step] = (float)from[k * from_step];
    else
        for (int64_t k = 0; k < count; k++) ((double *)to)[at + k * step] = from[k * from_step];
}

/* It goes along whichever side of the strip is adjacent in the target. */
QDP_INLINE void store(const qdp_square_args *args, const qdp_overlap_target *target,
                      const qdp_overlap_strip *s) {
    const int64_t corner = s->top * target->row_stride + s->left * target->column_stride;
    if (target->row_stride == 1 && target->column_stride != 1 && s->rows >= LEAST_RUN) {
        for (int64_t j = 0; j < s->columns; j++) {
            const int64_t rows =
                args->triangle ? qdp_least(s->rows, s->left + j - s->top + 1) : s->rows;
            convert(s->entries + j, s->pitch, target->data, corner + j * target->column_stride, 1,
                    rows, args->out_dtype);
        }
        return;
    }
    for (int64_t i = 0; i < s->rows; i++) {
        const int64_t start = qdp_strip_start(args, s, i), step = target->column_stride;
        const double *from = s->entries + i * s->pitch + start;
        const int64_t at = corner + i * target->row_stride + start * step;
        if (step == 1) convert(from, 1, target->data, at, 1, s->columns - start, args->out_dtype);
        else convert(from, 1, target->data, at, step, s->columns - start, args->out_dtype);
    }
}

QDP_INLINE void store_strip_body(const qdp_square_args *args, const qdp_overlap_strip *s) {
    const double most = 1 + args->slack;
    for (int64_t i = 0; i < s->rows; i++) {
        double *row = s->entries + i * s->pitch;
        const int64_t start = qdp_strip_start(args, s, i), columns = s->columns;
        for (int64_t j = start; j < columns; j++)
            row[j] = (row[j] > 1) & (row[j] <= most) ? 1 : row[j];
        const int64_t own = s->top + i + args->diagonal - s->left;
        if (own >= start && own < columns)
            row[own] = qdp_snap_overlap(args, s->top + i, s->left + own, row[own]);
    }
    store(args, &args->direct, s);
    if (args->mirror.data) store(args, &args->mirror, s);
}
QDP_VECTORISED(store_strip, (const qdp_square_args *args, const qdp_overlap_strip *s), (args, s))

void qdp_store_strip(const qdp_square_args *args, const qdp_overlap_strip *strip) {
    store_strip(args, strip);
}
