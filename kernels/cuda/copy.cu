// Copies and fills on a GPU.
#include "kernels/copy.h"

#include "kernels/cuda/each.cuh"

namespace {

using qdp::for_each;

qdp::Grid grid_for(int64_t count) { return qdp::grid_for_each(count, 4); }

__global__ void copy_kernel(const __grid_constant__ qdp_copy_args args) {
    for_each(args.count, [&](int64_t i) {
        qdp_copy_element(&args, qdp_offset_of(&args.shape, &args.to, nullptr, i),
                         qdp_offset_of(&args.shape, &args.from, args.rows, i));
    });
}

__global__ void fill_kernel(const __grid_constant__ qdp_fill_args args) {
    for_each(args.count, [&](int64_t i) { qdp_fill_element(&args, i); });
}

} // namespace

qdp_status qdp_cuda_copy(const void *packed, qdp_gpu_queue queue, qdp_error *err) {
    const auto &args = *static_cast<const qdp_copy_args *>(packed);
    return qdp::launch<copy_kernel>(queue, grid_for(args.count), err, args);
}

qdp_status qdp_cuda_fill(const void *packed, qdp_gpu_queue queue, qdp_error *err) {
    const auto &args = *static_cast<const qdp_fill_args *>(packed);
    return qdp::launch<fill_kernel>(queue, grid_for(args.count), err, args);
}
