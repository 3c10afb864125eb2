/* The last step of a result: shot noise on exact values, and weighted sums of Pauli words. */
#pragma once

#include "kernels/binomial.h"
#include "kernels/overlap.h"

QDP_BEGIN_C

/* Turns the expectations of words into those of sums. With shots, each word is first measured that
 * many times. */
typedef struct {
    const void *words; /* [draws.rows, word_count], of `dtype` like `out` */
    int64_t word_count, columns;
    const int64_t *sum_starts; /* column c adds the words from sum_starts[c] to sum_starts[c + 1] */
    const double *weights;     /* one for each word */
    qdp_draws draws;
    void *out; /* [draws.rows, columns] */
    qdp_dtype dtype;
} qdp_weigh_args;

/* Replaces each entry of a tile that `square` has written by the share of shots that succeed. */
typedef struct {
    qdp_square_args tile;
    int64_t top, left; /* the tile's place in the whole matrix */
    bool same_set;     /* an entry and its mirror image get the same draw */
    int64_t shots;
    uint64_t seed;
} qdp_shoot_args;

QDP_DECLARE_KERNEL(weigh);
QDP_DECLARE_KERNEL(shoot);

QDP_SHARED void qdp_weigh_entry(const qdp_weigh_args *args, int64_t entry) {
    const int64_t row = entry / args->columns, column = entry % args->columns;
    const int64_t first = args->sum_starts[column];
    const double shots = (double)args->draws.shots;
    double sum = 0;
    for (int64_t word = first; word < args->sum_starts[column + 1]; word++) {
        double value = qdp_load_real(args->words, args->dtype, row * args->word_count + word);
        if (shots > 0) {
            const uint64_t key = qdp_subkey(qdp_row_key(&args->draws, row), column);
            const double ones = qdp_binomial(qdp_subkey(key, word - first), shots, (1 + value) / 2);
            value = (2 * ones - shots) / shots;
        }
        sum += args->weights[word] * value;
    }
    qdp_store(args->out, args->dtype, entry, sum, 0);
}

QDP_SHARED void qdp_shoot_entry(const qdp_shoot_args *args, int64_t entry) {
    const qdp_square_args *tile = &args->tile;
    const int64_t i = entry / tile->columns, j = entry % tile->columns;
    if (tile->triangle && j < i) return;
    const int64_t row = args->top + i, column = args->left + j;
    const bool swap = args->same_set && column < row;
    const uint64_t key =
        qdp_subkey(qdp_subkey(args->seed, swap ? column : row), swap ? row : column);
    const double exact =
        qdp_load_real(tile->direct.data, tile->out_dtype,
                      i * tile->direct.row_stride + j * tile->direct.column_stride);
    const double share = qdp_binomial(key, (double)args->shots, exact) / (double)args->shots;
    qdp_store_overlap(tile, &tile->direct, i, j, share);
    qdp_store_overlap(tile, &tile->mirror, i, j, share);
}

QDP_END_C
