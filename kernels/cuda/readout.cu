// Shot noise and weighted sums on a GPU, a thread for each entry of the result.
#include "kernels/readout.h"

#include "kernels/cuda/each.cuh"

namespace {

__global__ void weigh_kernel(const __grid_constant__ qdp_weigh_args args) {
    qdp::for_each(args.draws.rows * args.columns, [&](int64_t i) { qdp_weigh_entry(&args, i); });
}

__global__ void shoot_kernel(const __grid_constant__ qdp_shoot_args args) {
    qdp::for_each(args.tile.rows * args.tile.columns,
                  [&](int64_t i) { qdp_shoot_entry(&args, i); });
}

} // namespace

qdp_status qdp_cuda_weigh(const void *packed, qdp_gpu_queue queue, qdp_error *err) {
    const auto &args = *static_cast<const qdp_weigh_args *>(packed);
    const qdp::Grid grid = qdp::grid_for_each(args.draws.rows * args.columns);
    return qdp::launch<weigh_kernel>(queue, grid, err, args);
}

qdp_status qdp_cuda_shoot(const void *packed, qdp_gpu_queue queue, qdp_error *err) {
    const auto &args = *static_cast<const qdp_shoot_args *>(packed);
    const qdp::Grid grid = qdp::grid_for_each(args.tile.rows * args.tile.columns);
    return qdp::launch<shoot_kernel>(queue, grid, err, args);
}
