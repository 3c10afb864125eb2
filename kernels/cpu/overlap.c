#include "kernels/overlap.h"

#include "base/simd.h"
#include "kernels/cpu/each.h"
#include "kernels/cpu/overlap_strip.h"

enum {
    STRIP_ENTRIES = 64 * QDP_STRIP_ROWS,
    LONGEST_STRIP = 512,
};

/* A tile is cut into strips, which are longer where it has few rows. */
typedef struct {
    qdp_square_args args;
    int64_t strip_columns, across;
} strip_plan;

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

/* And the overlaps of basis states. */
QDP_INLINE void index_run_body(const qdp_square_args *args, int64_t i, int64_t first, int64_t count,
                               double *restrict overlaps) {
    for (int64_t j = 0; j < count; j++)
        overlaps[j] = qdp_index_overlap(args->a + i, args->b + first + j, args->pitch);
}
QDP_VECTORISED(index_run,
               (const qdp_square_args *args, int64_t i, int64_t first, int64_t count,
                double *restrict overlaps),
               (args, i, first, count, overlaps))

/* And those from parts. One of the tile's sides is 1, so entry (i, j) is the number i + j. */
static void parts_run(const qdp_state_pair *parts, int64_t first, int64_t count, double *overlaps) {
    const qdp_dtype dtype = parts->dtype == QDP_COMPLEX64 ? QDP_FLOAT32 : QDP_FLOAT64;
    for (int64_t j = 0, at = 2 * first * parts->length; j < count; j++) {
        double re = 0, im = 0;
        for (int64_t part = 0; part < parts->length; part++, at += 2) {
            re += qdp_load_real(parts->scratch, dtype, at);
            im += qdp_load_real(parts->scratch, dtype, at + 1);
        }
        overlaps[j] = re * re + im * im;
    }
}

static void square_strip(const void *context, int64_t index) {
    const strip_plan *plan = context;
    const qdp_square_args *args = &plan->args;
    const int64_t top = index / plan->across * QDP_STRIP_ROWS;
    const int64_t left = index % plan->across * plan->strip_columns;
    _Alignas(64) double entries[STRIP_ENTRIES];
    const qdp_overlap_strip strip = {top,
                                     left,
                                     qdp_least(QDP_STRIP_ROWS, args->rows - top),
                                     qdp_least(plan->strip_columns, args->columns - left),
                                     entries,
                                     plan->strip_columns};
    if (qdp_strip_start(args, &strip, 0) >= strip.columns) return;
    for (int64_t i = 0; i < strip.rows; i++) {
        double *run = entries + i * strip.pitch;
        if (args->form == QDP_FROM_BLOCH) bloch_run(args, top + i, left, strip.columns, run);
        else if (args->form == QDP_FROM_DISTANCES)
            distance_run(args, top + i, left, strip.columns, run);
        else if (args->form == QDP_FROM_PARTS)
            parts_run(&args->states, top + i + left, strip.columns, run);
        else index_run(args, top + i, left, strip.columns, run);
    }
    qdp_store_strip(args, &strip);
}

static void square_in_strips(const qdp_square_args *args) {
    strip_plan plan = {qdp_is_narrow(args->rows, args->columns) ? qdp_transposed_square(args)
                                                                : *args,
                       .strip_columns = LONGEST_STRIP};
    const int64_t rows = qdp_least(QDP_STRIP_ROWS, plan.args.rows);
    while (rows * plan.strip_columns > STRIP_ENTRIES) plan.strip_columns /= 2;
    plan.across = (plan.args.columns + plan.strip_columns - 1) / plan.strip_columns;
    const int64_t down = (plan.args.rows + QDP_STRIP_ROWS - 1) / QDP_STRIP_ROWS;
    qdp_for_each(down * plan.across, rows * plan.strip_columns * (1 + args->fold_count),
                 square_strip, &plan);
}

void qdp_cpu_square(const void *packed) {
    const qdp_square_args *args = packed;
    if (args->form == QDP_FROM_STATES) qdp_square_states(args);
    else square_in_strips(args);
}
