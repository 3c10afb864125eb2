#include "kernels/chain_rule.h"

#include "kernels/cpu/each.h"

static int64_t qdp_chain_rule_rows_items(const qdp_chain_rule_rows_args *args) {
    return args->weights.chain.in.rows;
}

static void qdp_chain_rule_rows_item(const qdp_chain_rule_rows_args *args, int64_t row) {
    QDP_UNROLL_LOOP
    for (int stage = 0; stage < QDP_STAGE_COUNT; stage++)
        for (int32_t item = 0, count = qdp_stage_items(args, stage); item < count; item++)
            qdp_stage_item(args, stage, row, item);
}

QDP_CPU_EACH(chain_rule_rows, 1 + 8 * args->weights.chain.pitch)
QDP_CPU_EACH(chain_rule_weights, 4 + 4 * args->chain.in.rows / args->lanes)
