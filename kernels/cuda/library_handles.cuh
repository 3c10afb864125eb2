// What cuBLAS and cuSOLVER have in common: where they are found, and one handle for each device.
#pragma once

#include <mutex>

#include "base/library.h"
#include "kernels/cuda/launch.cuh"

#define QDP_QUOTED(text) #text
#define QDP_SONAME(name, major) "lib" name ".so." QDP_QUOTED(major)
// The loader's own search comes first, then the usual toolkit, then the one that built qdp.
#define QDP_CUDA_LIBRARY_FILES(name, major)                                                        \
    {QDP_SONAME(name, major), "/usr/local/cuda/lib64/" QDP_SONAME(name, major),                    \
     QDP_CUDA_LIBRARY_DIR "/" QDP_SONAME(name, major), nullptr}

namespace qdp {

// A handle is bound to one stream at a time, so a call holds the lock from then until it returns.
template <typename Handle>
struct LibraryHandle {
    std::mutex lock;
    Handle handle = nullptr;

    static LibraryHandle &of(qdp_gpu_queue queue) {
        static LibraryHandle all[QDP_MAX_GPUS];
        return all[queue.traits->ordinal];
    }
};

} // namespace qdp
