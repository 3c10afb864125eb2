/* Marginal probabilities and sampling on the CPU. */
#include "kernels/distribution.h"

#include "kernels/cpu/each.h"

static void sum_weights(const void *packed, int64_t item) {
    const qdp_marginal_args *args = packed;
    const uint64_t summed = args->lanes | args->serial;
    const uint64_t first = qdp_deposit_bits((uint64_t)item, ~summed);
    qdp_store_within_one(args->out, args->out_dtype, qdp_marginal_place(args, first),
                         qdp_weight_over(args, first, summed));
}

void qdp_cpu_marginal(const void *packed) {
    const qdp_marginal_args *args = packed;
    const int kept = args->kept_count + args->split_count;
    qdp_for_each(args->rows << kept, (int64_t)1 << (args->qubits - kept), sum_weights, args);
}

static void add_parts(const void *packed, int64_t item) {
    const qdp_sum_parts_args *args = packed;
    double sum = 0;
    for (int64_t i = 0; i < args->each; i++) sum += args->parts[item * args->each + i];
    qdp_store_within_one(args->out, args->out_dtype, item, sum);
}

void qdp_cpu_sum_parts(const void *packed) {
    const qdp_sum_parts_args *args = packed;
    qdp_for_each(args->count, args->each, add_parts, args);
}

static void accumulate_leaves(const void *packed, int64_t row) {
    const qdp_sample_args *args = packed;
    const int64_t count = (int64_t)1 << (args->qubits - args->leaf_bits);
    double *leaves = args->leaves + row * count;
    for (int64_t i = 1; i < count; i++) leaves[i] += leaves[i - 1];
}

static void draw(const void *args, int64_t item) { qdp_draw(args, item); }

void qdp_cpu_sample(const void *packed) {
    const qdp_sample_args *args = packed;
    qdp_for_each(args->draws.rows, (int64_t)1 << (args->qubits - args->leaf_bits),
                 accumulate_leaves, args);
    qdp_for_each(args->draws.rows * args->draws.shots, 1 << QDP_LEAF_BITS, draw, args);
}
