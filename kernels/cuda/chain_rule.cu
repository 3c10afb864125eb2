// The chain rule on a GPU. A block takes a few rows through all of its stages.
#include "kernels/chain_rule.h"

#include "kernels/cuda/each.cuh"
#include "kernels/cuda/l1_prefetch.cuh"

namespace {

constexpr int kThreads = 128;

__global__ void __launch_bounds__(kThreads, 6)
    chain_rule_rows_kernel(const __grid_constant__ qdp_chain_rule_rows_args args,
                           unsigned a_block) {
    const int64_t first = int64_t{blockIdx.x} * a_block;
    const auto rows =
        static_cast<unsigned>(min(args.weights.chain.in.rows - first, int64_t{a_block}));
    const qdp_chain_rule &c = args.weights.chain;
    const int64_t nodes = int64_t{c.plan.angle_count} + c.plan.width + c.plan.weight_count;
    __shared__ unsigned unread[1024];
    qdp::L1Prefetch prefetch(unread, sizeof unread / sizeof *unread);
    prefetch.table(c.plan.folds, c.plan.fold_count);
    prefetch.table(c.plan.gates, c.plan.gate_count);
    prefetch.table(c.plan.angles, c.plan.angle_count);
    prefetch.table(c.tapes, c.plan.angle_count);
    prefetch.table(c.starts, nodes);
    prefetch.table(c.links, c.starts[nodes]);
#pragma unroll
    for (int stage = 0; stage < QDP_STAGE_COUNT; stage++) {
        const unsigned items = qdp_stage_items(&args, stage);
        for (unsigned i = threadIdx.x; i < rows * items; i += kThreads)
            qdp_stage_item(&args, stage, first + i / items, static_cast<int32_t>(i % items));
        __syncthreads();
    }
}

} // namespace

// A block takes enough rows to give each thread an item in every stage, if the batch has that many
// for each multiprocessor.
qdp_status qdp_cuda_chain_rule_rows(const void *packed, qdp_gpu_queue queue, qdp_error *err) {
    const auto &args = *static_cast<const qdp_chain_rule_rows_args *>(packed);
    const int64_t rows = args.weights.chain.in.rows;
    int32_t fewest = kThreads, most = 1;
    for (int stage = 0; stage < QDP_STAGE_COUNT; stage++) {
        const int32_t items = qdp_stage_items(&args, stage);
        if (items) fewest = std::min(fewest, items), most = std::max(most, items);
    }
    const unsigned a_block =
        std::min<unsigned>({unsigned(kThreads / fewest), unsigned(INT32_MAX / most),
                            qdp::blocks_for(rows, int64_t{4} * queue.traits->processors)});
    return qdp::launch<chain_rule_rows_kernel>(queue, {qdp::blocks_for(rows, a_block), kThreads},
                                               err, args, a_block);
}

QDP_CUDA_EACH(chain_rule_weights)
