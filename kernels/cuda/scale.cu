// Scaling columns on a GPU.
#include "kernels/cuda/each.cuh"
#include "kernels/scale.h"

namespace {

__global__ void scale_kernel(const qdp_scale_args args) {
    qdp::for_each(args.in.rows * args.in.width, [&](int64_t i) {
        qdp_scale_element(&args, i / args.in.width, i % args.in.width);
    });
}

} // namespace

extern "C" qdp_status qdp_cuda_scale(const void *untyped, qdp_gpu_queue queue, qdp_error *err) {
    const auto &args = *static_cast<const qdp_scale_args *>(untyped);
    const qdp::Grid grid = qdp::grid_for_each(args.in.rows * args.in.width);
    return qdp::launch<scale_kernel>(queue, grid, err, args);
}
