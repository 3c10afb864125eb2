#include "kernels/state_gradient.h"

#include "kernels/cuda/each.cuh"
#include "kernels/cuda/l1_prefetch.cuh"

namespace {

template <void Item(const qdp_seed_args *, int64_t)>
__global__ void __launch_bounds__(qdp::kEachThreads)
    seed_kernel(const __grid_constant__ qdp_seed_args args, int64_t items) {
    __shared__ unsigned unread[qdp::kEachThreads];
    qdp::L1Prefetch prefetch(unread, sizeof unread / sizeof *unread);
    prefetch.table(args.words, args.word_count);
    qdp::for_each(items, [&](int64_t item) { Item(&args, item); });
}

} // namespace

qdp_status qdp_cuda_seed(const void *packed, qdp_gpu_queue queue, qdp_error *err) {
    const auto &args = *static_cast<const qdp_seed_args *>(packed);
    const int64_t items = qdp_seed_items(&args);
    const qdp::Grid grid = qdp::grid_for_each(items);
    return args.kind == QDP_SEED_DIAGONAL
               ? qdp::launch<seed_kernel<qdp_seed_diagonal_item>>(queue, grid, err, args, items)
               : qdp::launch<seed_kernel<qdp_seed_item>>(queue, grid, err, args, items);
}

QDP_CUDA_EACH(project)
QDP_CUDA_EACH(unnormalise)
