// What cuBLAS and cuSOLVER have in common: where they are found, and one handle for each device.
#pragma once

#include <mutex>

#include "kernels/cuda/launch.cuh"
#include "kernels/libraries.h"

#define QDP_QUOTED(text) #text
#define QDP_TEXT_OF(macro) QDP_QUOTED(macro)

// From CUDA 13 on, NVIDIA's pip packages share one folder, and their names have no suffix.
#if __CUDACC_VER_MAJOR__ >= 13
#define QDP_PIP_FOLDER(name) "cu" QDP_TEXT_OF(__CUDACC_VER_MAJOR__) "/lib"
#define QDP_PIP_PACKAGE(name, major) "'nvidia-" name "==" QDP_TEXT_OF(major) ".*'"
#else
#define QDP_PIP_FOLDER(name) name "/lib"
#define QDP_PIP_PACKAGE(name, major) "nvidia-" name "-cu12"
#endif

#define QDP_CUDA_LIBRARY_FILES(name, major) {"lib" name ".so." QDP_TEXT_OF(major), nullptr}
#define QDP_CUDA_LIBRARY_ADVICE(name, major)                                                       \
    "run `pip install " QDP_PIP_PACKAGE(                                                           \
        name, major) "`, or set CUDA_HOME to a toolkit of CUDA " QDP_TEXT_OF(__CUDACC_VER_MAJOR__)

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
