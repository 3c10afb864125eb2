#include "kernels/state_gradient.h"

#include "kernels/cpu/each.h"

static void seed_item(const void *args, int64_t item) { qdp_seed_item(args, item); }
static void diagonal_item(const void *args, int64_t item) { qdp_seed_diagonal_item(args, item); }

void qdp_cpu_seed(const void *packed) {
    const qdp_seed_args *args = packed;
    qdp_for_each(qdp_seed_items(args), (4 << args->both.runs.bits) + 8 * args->word_count,
                 args->kind == QDP_SEED_DIAGONAL ? diagonal_item : seed_item, args);
}

QDP_CPU_EACH(project, 4 << QDP_PROJECTION_BITS)
QDP_CPU_EACH(unnormalise, 4 << QDP_PROJECTION_BITS)
