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
