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
    QDP_MOST_LEAF_BITS = 6,
    QDP_BRANCH_BITS = 3,
    QDP_MOST_LEVELS = 20,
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

/* A state's weights form a tree. A leaf is 2^leaf_bits adjacent amplitudes, and a node of each
 * higher level is the sum of 2^QDP_BRANCH_BITS nodes below it. The root may have fewer. */
typedef struct {
    const void *states;
    qdp_dtype dtype;
    int qubits, leaf_bits;
    int root;
    const double *levels[QDP_MOST_LEVELS]; /* each is [rows, nodes], and the leaves are first */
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

/* The weights of amplitudes i and i + 1, where i is even. A GPU takes them in one load. */
QDP_SHARED void qdp_two_weights(const void *states, qdp_dtype dtype, int64_t i, double out[2]) {
#ifdef __CUDA_ARCH__
    if (dtype == QDP_COMPLEX64) {
        const float4 both = __ldg((const float4 *)states + i / 2);
        out[0] = (double)both.x * both.x + (double)both.y * both.y;
        out[1] = (double)both.z * both.z + (double)both.w * both.w;
        return;
    }
#endif
    out[0] = qdp_weight(states, dtype, i);
    out[1] = qdp_weight(states, dtype, i + 1);
}

/* A search among the children of a node, for the one in whose weight `left` runs out. If rounding
 * leaves some over, it ends at the last child with any weight. One with none is never chosen. */
typedef struct {
    double left, within; /* `within` is what was left at the start of the chosen child */
    int child;
} qdp_search;

QDP_SHARED void qdp_pass_child(qdp_search *search, int child, double weight) {
    if (search->left >= 0 && weight > 0) search->child = child, search->within = search->left;
    search->left -= weight;
}

/* Draws one shot of a row by going down its tree. `key` is the row's. A bad row gives -1. */
QDP_SHARED int64_t qdp_draw(const qdp_sample_args *args, int64_t row, uint64_t key, int64_t shot) {
    const double total = args->levels[args->root][row];
    const double target = total * qdp_uniform(key, (uint64_t)shot);
    if (!(total > 0 && total < (double)INFINITY)) return -1;
    qdp_search search = {target, 0, 0};
    int64_t node = row; /* counted across the rows */
    int bits = args->qubits - args->leaf_bits - (args->root - 1) * QDP_BRANCH_BITS;
    QDP_KEEP_LOOP
    for (int level = args->root - 1; level >= 0; level--, bits = QDP_BRANCH_BITS) {
        const double *children = args->levels[level] + (node << bits);
        QDP_KEEP_LOOP
        for (int j = 0; j < 1 << bits; j += 2) {
            qdp_pass_child(&search, j, children[j]);
            qdp_pass_child(&search, j + 1, children[j + 1]);
        }
        node = node << bits | search.child;
        search.left = search.within;
    }
    const int64_t first = node << args->leaf_bits;
    QDP_KEEP_LOOP
    for (int j = 0; j < 1 << args->leaf_bits && search.left >= 0; j += 2) {
        double weights[2];
        qdp_two_weights(args->states, args->dtype, first + j, weights);
        qdp_pass_child(&search, j, weights[0]);
        qdp_pass_child(&search, j + 1, weights[1]);
    }
    return first + search.child - (row << args->qubits);
}

QDP_END_C
