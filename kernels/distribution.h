/* Marginal probabilities and sampling. An amplitude's weight is its squared magnitude. The order of
 * every sum depends only on the qubits, so a row gives the same result in any batch. */
#pragma once

#include "kernels/random.h"
#include "kernels/rounding.h"
#include "kernels/span.h"

QDP_BEGIN_C

enum {
    QDP_SUM_LANE_BITS = 5, /* a warp reads 32 adjacent amplitudes, which may span several rows */
    QDP_SERIAL_BITS = 8,   /* the most index bits that one thread sums over */
    QDP_LEAF_BITS = 6,     /* a leaf is 2^6 adjacent amplitudes: see qdp_draw */
};

/* A marginal sums over the index bits that are not kept. Those in the mask `lanes` are summed
 * across a warp, and those in `serial` within a thread. Those in `split` are left as partial sums,
 * which the sum_parts kernel adds. An index runs over the whole batch, so its bits above `qubits`
 * are the row. */
typedef struct {
    const void *states; /* compact */
    qdp_dtype dtype;
    int64_t rows;
    int qubits, kept_count, split_count;
    uint8_t kept[64]; /* for each bit of a result's column, the index bit that it comes from */
    uint64_t lanes, serial, split;
    void *out; /* [rows, 2^kept_count, 2^split_count] */
    qdp_dtype out_dtype;
} qdp_marginal_args;

typedef struct {
    const double *parts; /* [count, each] */
    int64_t count, each;
    void *out;
    qdp_dtype out_dtype;
} qdp_sum_parts_args;

typedef struct {
    const void *states;
    qdp_dtype dtype;
    int qubits, leaf_bits;
    double *leaves; /* [rows, 2^(qubits - leaf_bits)]: weights, which become running sums */
    qdp_draws draws;
    int64_t *out;
} qdp_sample_args;

QDP_DECLARE_KERNEL(marginal);
QDP_DECLARE_KERNEL(sum_parts);
QDP_DECLARE_KERNEL(sample);

QDP_SHARED double qdp_weight(const void *states, qdp_dtype dtype, int64_t i) {
    const bool single = dtype == QDP_COMPLEX64;
    const double re = single ? ((const float *)states)[2 * i] : ((const double *)states)[2 * i];
    const double im =
        single ? ((const float *)states)[2 * i + 1] : ((const double *)states)[2 * i + 1];
    return re * re + im * im;
}

/* The place in `out` of the sum that amplitude `index` belongs to. */
QDP_SHARED int64_t qdp_marginal_place(const qdp_marginal_args *args, uint64_t index) {
    uint64_t place = index >> args->qubits;
    for (int k = args->kept_count - 1; k >= 0; k--)
        place = place << 1 | (index >> args->kept[k] & 1);
    uint64_t part = 0;
    for (uint64_t rest = args->split; rest; rest &= rest - 1)
        part = part << 1 | ((index & rest & (0 - rest)) != 0);
    return (int64_t)(place << args->split_count | part);
}

/* The total weight of the amplitudes whose index is `first` with any subset of `mask` set. */
QDP_SHARED double qdp_weight_over(const qdp_marginal_args *args, uint64_t first, uint64_t mask) {
    double sum = 0;
    uint64_t bits = 0;
    do {
        sum += qdp_weight(args->states, args->dtype, (int64_t)(first | bits));
        bits = (bits - mask) & mask; /* the next subset of the mask */
    } while (bits);
    return sum;
}

/* Draws shot `i` of the batch. It finds a leaf by bisecting the running sums, and then walks
 * through that leaf's amplitudes. A bad row gives -1. */
QDP_SHARED void qdp_draw(const qdp_sample_args *args, int64_t i) {
    const int64_t row = i / args->draws.shots,
                  count = (int64_t)1 << (args->qubits - args->leaf_bits);
    const double *running = args->leaves + row * count, total = running[count - 1];
    args->out[i] = -1;
    if (!(total > 0 && total < (double)INFINITY)) return;
    double target = total * qdp_uniform(qdp_row_key(&args->draws, row),
                                        (uint64_t)(i - row * args->draws.shots));
    int64_t leaf = 0; /* the first whose running sum is above the target */
    for (int64_t step = count / 2; step; step /= 2)
        if (running[leaf + step - 1] <= target) leaf += step;
    if (leaf) target -= running[leaf - 1];
    /* If rounding leaves some of the target over, the last amplitude with any weight is drawn. */
    for (int64_t j = leaf << args->leaf_bits; j < (leaf + 1) << args->leaf_bits && target >= 0;
         j++) {
        const double weight = qdp_weight(args->states, args->dtype, (row << args->qubits) + j);
        if (weight > 0) args->out[i] = j;
        target -= weight;
    }
}

QDP_END_C
