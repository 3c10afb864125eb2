#include "kernels/overlap.h"

#include "base/simd.h"
#include "base/threads.h"

enum { PIECE = 1 << 15, SUMMARY_ROWS = 64, BLOCK = 64 };

/* NOLINTBEGIN(bugprone-macro-parentheses): `real` is a type. */
#define DEFINE_PACK(name, real)                                                                    \
    static void name(const qdp_pack_args *args, int64_t row, real scale) {                         \
        const real *from = (const real *)args->states + 2 * (row * args->pitch + args->first);     \
        real *to = (real *)args->out + row * args->parts * args->depth,                            \
             *turned = to + args->depth;                                                           \
        for (int64_t k = 0; k < args->count && args->parts == 1; k++) to[k] = from[2 * k] * scale; \
        for (int64_t k = 0; k < 2 * args->count && args->parts == 2; k += 2) {                     \
            turned[k + 1] = to[k] = from[k] * scale;                                               \
            turned[k] = -(to[k + 1] = from[k + 1] * scale);                                        \
        }                                                                                          \
        for (int64_t k = args->parts * args->count; k < args->depth; k++)                          \
            to[k] = to[(args->parts - 1) * (int64_t)args->depth + k] = 0;                          \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
DEFINE_PACK(pack_single, float)
DEFINE_PACK(pack_double, double)

static void pack_row(void *context, int64_t row, int slot) {
    (void)slot;
    const qdp_pack_args *args = context;
    const double scale = ldexp(1, -qdp_row_exponent(args->norms, row));
    if (args->dtype == QDP_COMPLEX64) pack_single(args, row, (float)scale);
    else pack_double(args, row, scale);
}

void qdp_cpu_pack(const void *packed) {
    qdp_pack_args args = *(const qdp_pack_args *)packed;
    qdp_parallel_for(args.rows, pack_row, &args);
}

static void widen_piece(void *context, int64_t piece, int slot) {
    (void)slot;
    const qdp_widen_args *args = context;
    for (int64_t i = piece * PIECE; i < qdp_least(args->count, (piece + 1) * PIECE); i++)
        args->total[i] = (args->add ? args->total[i] : 0) + args->part[i];
}

void qdp_cpu_widen(const void *packed) {
    qdp_widen_args args = *(const qdp_widen_args *)packed;
    qdp_parallel_for((args.count + PIECE - 1) / PIECE, widen_piece, &args);
}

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

/* qdp_overlap_at for a run of columns, with the loops interchanged so that they vectorise. */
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

/* qdp_projected_at in the same way. */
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

/* It works on one square block at a time, so that the mirror's writes stay in the cache. */
static void square_block(void *context, int64_t block, int slot) {
    (void)slot;
    const qdp_square_args *args = context;
    const int64_t across = (args->columns + BLOCK - 1) / BLOCK;
    const int64_t top = block / across * BLOCK, left = block % across * BLOCK;
    const int64_t count = qdp_least(BLOCK, args->columns - left);
    if (args->triangle && left < top) return;
    const bool in_runs = args->form == QDP_FROM_BLOCH || args->form == QDP_FROM_DISTANCES;
    for (int64_t i = top; i < qdp_least(args->rows, top + BLOCK); i++) {
        double overlaps[BLOCK];
        if (args->form == QDP_FROM_BLOCH) bloch_run(args, i, left, count, overlaps);
        if (args->form == QDP_FROM_DISTANCES) distance_run(args, i, left, count, overlaps);
        for (int64_t k = args->triangle && i > left ? i - left : 0; k < count; k++) {
            const int64_t j = left + k;
            if (!in_runs) overlaps[k] = qdp_overlap_at(args, i, j);
            const double overlap = qdp_snap_overlap(args, i, j, overlaps[k]);
            qdp_store_overlap(args, &args->direct, i, j, overlap);
            qdp_store_overlap(args, &args->mirror, i, j, overlap);
        }
    }
}

void qdp_cpu_square(const void *packed) {
    qdp_square_args args = *(const qdp_square_args *)packed;
    qdp_parallel_for((args.rows + BLOCK - 1) / BLOCK * ((args.columns + BLOCK - 1) / BLOCK),
                     square_block, &args);
}
