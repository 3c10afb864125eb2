// A grid-stride loop, for kernels whose threads each handle one item at a time.
#pragma once

#include "kernels/cuda/launch.cuh"

namespace qdp {

constexpr int kEachThreads = 256;

template <typename Body>
__device__ void for_each(int64_t count, Body body) {
    const int64_t step = int64_t{gridDim.x} * kEachThreads;
    for (int64_t i = int64_t{blockIdx.x} * kEachThreads + threadIdx.x; i < count; i += step)
        body(i);
}

inline Grid grid_for_each(int64_t count, int a_thread = 1) {
    return {blocks_for(count, int64_t{kEachThreads} * a_thread), kEachThreads};
}

} // namespace qdp

// Defines the GPU's version of a kernel whose header has qdp_NAME_args, qdp_NAME_items and
// qdp_NAME_item. `resident` is the second launch bound; 0 leaves it to the compiler.
#define QDP_CUDA_EACH(name) QDP_CUDA_EACH_WITH(name, 0)
#define QDP_CUDA_EACH_WITH(name, resident)                                                         \
    static __global__ void __launch_bounds__(qdp::kEachThreads, resident)                          \
        name##_kernel(const __grid_constant__ qdp_##name##_args args, int64_t items) {             \
        qdp::for_each(items, [&](int64_t item) { qdp_##name##_item(&args, item); });               \
    }                                                                                              \
    qdp_status qdp_cuda_##name(const void *packed, qdp_gpu_queue queue, qdp_error *err) {          \
        const auto &args = *static_cast<const qdp_##name##_args *>(packed);                        \
        const int64_t items = qdp_##name##_items(&args);                                           \
        if (!items) return QDP_OK;                                                                 \
        return qdp::launch<name##_kernel>(queue, qdp::grid_for_each(items), err, args, items);     \
    }
