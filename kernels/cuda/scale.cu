// Scaling columns on a GPU.
#include "kernels/cuda/each.cuh"
#include "kernels/scale.h"

namespace {

__device__ double projection(const qdp_scale_args &args, int64_t row, int64_t column) {
    double sum = 0;
    for (int64_t i = 0; i < args.in.width; i++)
        sum +=
            (qdp_scale_input(&args, row, i) - args.mean[i]) * args.axes[i * args.columns + column];
    return sum;
}

__global__ void scale_kernel(const __grid_constant__ qdp_scale_args args) {
    qdp::for_each(args.in.rows * args.columns, [&](int64_t i) {
        const int64_t row = i / args.columns, column = i % args.columns;
        const double x =
            args.axes ? projection(args, row, column) : qdp_scale_input(&args, row, column);
        args.out[i] = qdp_scaled(&args, x, column);
    });
}

} // namespace

extern "C" qdp_status qdp_cuda_scale(const void *untyped, qdp_gpu_queue queue, qdp_error *err) {
    const auto &args = *static_cast<const qdp_scale_args *>(untyped);
    const qdp::Grid grid = qdp::grid_for_each(args.in.rows * args.columns);
    return qdp::launch<scale_kernel>(queue, grid, err, args);
}
