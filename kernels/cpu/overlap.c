#include "kernels/overlap.h"

#include "base/simd.h"
#include "base/threads.h"
#include "kernels/cpu/overlap_strip.h"

enum { SUMMARY_ROWS = 64, BLOCK = 64 };

static void summarise_rows(void *context, int64_t task, int slot) {
    (void)slot;
    const qdp_summarise_args *args = context;
    for (int64_t row = task * SUMMARY_ROWS;
         row < qdp_least(args->in.rows, (task + 1) * SUMMARY_ROWS); row++)
        qdp_summarise_row(args, row);
}

void qdp_cpu_summarise(const void *packed) {
    qdp_summarise_args args = *(const qdp_summarise_args *)packed;
    qdp_parallel_for((args.in.rows + SUMMARY_ROWS - 1) / SUMMARY_ROWS, summarise_rows, &args);
}

/* The overlaps of one product state with a run of others. The run is the inner loop, so that it
 * vectorises. */
QDP_INLINE void bloch_run_body(const qdp_square_args *args, int64_t i, int64_t first, int64_t count,
                               double *restrict overlaps) {
    const int64_t pitch = args->pitch;
    const double *a = args->a + i, *b = args->b + first;
    for (int64_t j = 0; j < count; j++) overlaps[j] = *a * b[j];
    for (int64_t at = pitch; at < 3 * pitch * args->fold_count; at += 3 * pitch)
        for (int64_t j = 0; j < count; j++)
            overlaps[j] *= qdp_qubit_overlap(a[at], a[at + pitch], a[at + 2 * pitch], b[at + j],
                                             b[at + pitch + j], b[at + 2 * pitch + j]);
}
QDP_VECTORISED(bloch_run,
               (const qdp_square_args *args, int64_t i, int64_t first, int64_t count,
                double *restrict overlaps),
               (args, i, first, count, overlaps))

/* The entries of the projected kernel in the same way. */
QDP_INLINE void distance_run_body(const qdp_square_args *args, int64_t i, int64_t first,
                                  int64_t count, double *restrict entries) {
    const double *a = args->a + i, *b = args->b + first;
    for (int64_t j = 0; j < count; j++) entries[j] = 0;
    for (int64_t at = 0; at < 3 * args->pitch * args->fold_count; at += args->pitch)
        for (int64_t j = 0; j < count; j++) entries[j] += (a[at] - b[at + j]) * (a[at] - b[at + j]);
    for (int64_t j = 0; j < count; j++) entries[j] = exp(-args->gamma * entries[j]);
}
QDP_VECTORISED(distance_run,
               (const qdp_square_args *args, int64_t i, int64_t first, int64_t count,
                double *restrict entries),
               (args, i, first, count, entries))

static void square_strip(void *context, int64_t task, int slot) {
    (void)slot;
    const qdp_square_args *args = context;
    const int64_t across = (args->columns + BLOCK - 1) / BLOCK;
    const int64_t top = task / across * QDP_STRIP_ROWS, left = task % across * BLOCK;
    double entries[QDP_STRIP_ROWS][BLOCK];
    const qdp_overlap_strip strip = {top,
                                     left,
                                     qdp_least(QDP_STRIP_ROWS, args->rows - top),
                                     qdp_least(BLOCK, args->columns - left),
                                     &entries[0][0],
                                     BLOCK};
    if (qdp_strip_start(args, &strip, 0) >= strip.columns) return;
    for (int64_t i = 0; i < strip.rows; i++) {
        if (args->form == QDP_FROM_BLOCH) bloch_run(args, top + i, left, strip.columns, entries[i]);
        else if (args->form == QDP_FROM_DISTANCES)
            distance_run(args, top + i, left, strip.columns, entries[i]);
        else
            for (int64_t j = 0; j < strip.columns; j++)
                entries[i][j] =
                    qdp_index_overlap(args->a + top + i, args->b + left + j, args->pitch);
    }
    qdp_store_strip(args, &strip);
}

void qdp_cpu_square(const void *packed) {
    qdp_square_args args = *(const qdp_square_args *)packed;
    const int64_t down = (args.rows + QDP_STRIP_ROWS - 1) / QDP_STRIP_ROWS;
    if (args.form == QDP_FROM_STATES) qdp_square_states(&args);
    else qdp_parallel_for(down * ((args.columns + BLOCK - 1) / BLOCK), square_strip, &args);
}
