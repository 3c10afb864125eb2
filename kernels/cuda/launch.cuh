// Launches kernels, and keeps a list of every kernel that a launch<> names. When a device opens, it
// loads them all, because CUDA's lazy loading may synchronise. It also allows each of them all of
// the device's shared memory.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>

#include "kernels/kernel.h"

namespace qdp {

// Turns a CUDA result into a status. `what` names the operation in the message.
qdp_status check(cudaError_t result, const char *what, qdp_error *err);

struct KernelEntry {
    KernelEntry(const void *kernel, int needed) noexcept
        : function(kernel), capability(needed), next(first) {
        first = this;
    }
    const void *function;
    int capability; // the only one that it is compiled for, or 0
    const KernelEntry *next;
    static inline const KernelEntry *first = nullptr;
};

template <auto Kernel, int Capability>
inline const KernelEntry kernel_entry{reinterpret_cast<const void *>(Kernel), Capability};

struct Grid {
    dim3 blocks;
    dim3 threads;
    size_t shared_bytes = 0;
    unsigned cluster = 1; // thread blocks in a cluster, along x; at most traits->cluster_blocks
};

template <auto Kernel, int Capability = 0, typename... Args>
qdp_status launch(qdp_gpu_queue queue, Grid grid, qdp_error *err, const Args &...args) {
    static_cast<void>(&kernel_entry<Kernel, Capability>);
    cudaLaunchAttribute cluster{};
    cluster.id = cudaLaunchAttributeClusterDimension;
    cluster.val.clusterDim = {grid.cluster, 1, 1};
    const cudaLaunchConfig_t config{grid.blocks,       grid.threads,
                                    grid.shared_bytes, static_cast<cudaStream_t>(queue.stream),
                                    &cluster,          grid.cluster > 1 ? 1U : 0U};
    return check(cudaLaunchKernelEx(&config, Kernel, args...), "a kernel launch", err);
}

// Enough thread blocks for `items`, up to the most that a grid holds. Kernels stride over the rest.
inline unsigned blocks_for(int64_t items, int64_t per_block) {
    return static_cast<unsigned>(std::min<int64_t>((items + per_block - 1) / per_block, INT32_MAX));
}

} // namespace qdp
