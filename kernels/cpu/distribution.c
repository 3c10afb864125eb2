/* Marginal probabilities and sampling on the CPU. */
#include "kernels/distribution.h"

#include "base/threads.h"

enum { TASK_SIZE = 1 << 14 }; /* roughly the numbers that a thread reads at a time */

typedef void item_body(const void *args, int64_t item);

typedef struct {
    item_body *body;
    const void *args;
    int64_t count, a_task;
} items;

static void run_items(void *context, int64_t task, int slot) {
    (void)slot;
    const items *all = context;
    for (int64_t i = task * all->a_task; i < (task + 1) * all->a_task && i < all->count; i++)
        all->body(all->args, i);
}

static void for_each(int64_t count, int64_t item_size, item_body *body, const void *args) {
    items all = {body, args, count, item_size < TASK_SIZE ? TASK_SIZE / item_size : 1};
    qdp_parallel_for((count + all.a_task - 1) / all.a_task, run_items, &all);
}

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
    for_each(args->rows << kept, (int64_t)1 << (args->qubits - kept), sum_weights, args);
}

static void add_parts(const void *packed, int64_t item) {
    const qdp_sum_parts_args *args = packed;
    double sum = 0;
    for (int64_t i = 0; i < args->each; i++) sum += args->parts[item * args->each + i];
    qdp_store_within_one(args->out, args->out_dtype, item, sum);
}

void qdp_cpu_sum_parts(const void *packed) {
    const qdp_sum_parts_args *args = packed;
    for_each(args->count, args->each, add_parts, args);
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
    for_each(args->rows, (int64_t)1 << (args->qubits - args->leaf_bits), accumulate_leaves, args);
    for_each(args->rows * args->shots, 1 << QDP_LEAF_BITS, draw, args);
}
