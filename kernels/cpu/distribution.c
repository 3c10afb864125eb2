/* Marginal probabilities and sampling on the CPU. */
#include "kernels/distribution.h"

#include "kernels/cpu/each.h"

enum { RUN_BITS = 8 };

/* The sums go in runs. Both the first index of a sum and its place are the OR of those of its run
 * and of its position in the run, so the positions are worked out once. */
typedef struct {
    const qdp_marginal_args *args;
    uint64_t summed;
    int64_t count, run_length;
    uint64_t firsts[1 << RUN_BITS];
    int64_t places[1 << RUN_BITS];
} marginal_runs;

static void sum_run(const void *context, int64_t run) {
    const marginal_runs *runs = context;
    const qdp_marginal_args *args = runs->args;
    const int64_t start = run * runs->run_length;
    const uint64_t first = qdp_deposit_bits((uint64_t)start, ~runs->summed);
    const int64_t place = qdp_marginal_place(args, first);
    for (int64_t i = 0; i < qdp_least(runs->run_length, runs->count - start); i++)
        qdp_store_within_one(args->out, args->out_dtype, place | runs->places[i],
                             qdp_weight_over(args, first | runs->firsts[i], runs->summed));
}

void qdp_cpu_marginal(const void *packed) {
    const qdp_marginal_args *args = packed;
    const int kept = args->kept_count + args->split_count, summed_bits = args->qubits - kept;
    marginal_runs runs = {args, args->lanes | args->serial, args->rows << kept, .run_length = 1};
    /* Long sums get short runs, so that threads can share them. */
    for (int64_t *length = &runs.run_length; *length << summed_bits < 1 << RUN_BITS; *length *= 2) {
        const uint64_t first = qdp_deposit_bits((uint64_t)*length, ~runs.summed);
        const int64_t place = qdp_marginal_place(args, first);
        for (int64_t i = 0; i < *length; i++) {
            runs.firsts[*length + i] = runs.firsts[i] | first;
            runs.places[*length + i] = runs.places[i] | place;
        }
    }
    qdp_for_each((runs.count + runs.run_length - 1) / runs.run_length,
                 runs.run_length << summed_bits, sum_run, &runs);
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

static void draw(const void *packed, int64_t item) {
    const qdp_sample_args *args = packed;
    const int64_t row = item / args->draws.shots;
    args->out[item] = qdp_draw(args, row, qdp_row_key(&args->draws, row), item % args->draws.shots);
}

void qdp_cpu_sample(const void *packed) {
    const qdp_sample_args *args = packed;
    qdp_for_each(args->draws.rows * args->draws.shots, 1 << QDP_MOST_LEAF_BITS, draw, args);
}
