#include "kernels/matmul.h"

#include <cublas_v2.h>
#include <dlfcn.h>

#include <map>
#include <mutex>
#include <string>

namespace {

using GemmEx = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                              const void *, const void *, cudaDataType, int, const void *,
                              cudaDataType, int, const void *, void *, cudaDataType, int,
                              cublasComputeType_t, cublasGemmAlgo_t);

struct Cublas {
    decltype(&cublasCreate) create = nullptr;
    decltype(&cublasSetStream) set_stream = nullptr;
    decltype(&cublasSetWorkspace) set_workspace = nullptr;
    decltype(&cublasGetStatusString) describe = nullptr;
    GemmEx *gemm = nullptr;
    std::map<int, cublasHandle_t> handles; // by GPU
    std::mutex lock;                       // a handle has one stream at a time
};

template <typename Function>
bool find(void *library, const char *name, Function *&function) {
    function = reinterpret_cast<Function *>(dlsym(library, name));
    return function != nullptr;
}

qdp_status load(Cublas &cublas, qdp_error *err) {
    const std::string name = "libcublas.so." + std::to_string(CUBLAS_VER_MAJOR);
    void *library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!library)
        library = dlopen(("/usr/local/cuda/lib64/" + name).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library && find(library, "cublasCreate_v2", cublas.create) &&
        find(library, "cublasSetStream_v2", cublas.set_stream) &&
        find(library, "cublasSetWorkspace_v2", cublas.set_workspace) &&
        find(library, "cublasGetStatusString", cublas.describe) &&
        find(library, "cublasGemmEx", cublas.gemm))
        return QDP_OK;
    return qdp_fail(
        err, QDP_EDEVICE,
        "overlaps on a GPU need %s: put the CUDA toolkit's lib64 on LD_LIBRARY_PATH (%s)",
        name.c_str(), dlerror());
}

qdp_status check(const Cublas &cublas, cublasStatus_t result, qdp_error *err) {
    if (result == CUBLAS_STATUS_SUCCESS) return QDP_OK;
    return qdp_fail(err, result == CUBLAS_STATUS_ALLOC_FAILED ? QDP_ENOMEM : QDP_EDEVICE,
                    "cuBLAS failed: %s", cublas.describe(result));
}

// cuBLAS is column-major, where the same memory reads c^T = b a^T.
template <typename Sum>
cublasStatus_t multiply(const Cublas &cublas, cublasHandle_t handle, const qdp_matmul_args &g,
                        cudaDataType operands) {
    constexpr bool kDouble = sizeof(Sum) == sizeof(double);
    const Sum one = 1, kept = g.add ? 1 : 0;
    return cublas.gemm(handle, CUBLAS_OP_T, CUBLAS_OP_N, g.columns, g.rows, g.depth, &one, g.b,
                       operands, g.b_pitch, g.a, operands, g.a_pitch, &kept, g.c,
                       kDouble ? CUDA_R_64F : CUDA_R_32F, g.c_pitch,
                       kDouble ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
}

} // namespace

qdp_status qdp_cuda_matmul(const void *packed, qdp_gpu_queue queue, qdp_error *err) {
    static Cublas &cublas = *new Cublas; // never destroyed: another thread may outlive main
    const auto &g = *static_cast<const qdp_matmul_args *>(packed);
    const std::scoped_lock held(cublas.lock);
    if (!cublas.gemm) QDP_TRY(load(cublas, err));
    cublasHandle_t &handle = cublas.handles[queue.traits->ordinal];
    if (!handle) QDP_TRY(check(cublas, cublas.create(&handle), err));
    QDP_TRY(check(cublas, cublas.set_stream(handle, static_cast<cudaStream_t>(queue.stream)), err));
    QDP_TRY(check(cublas, cublas.set_workspace(handle, g.workspace, QDP_MATMUL_WORKSPACE), err));
    if (g.dtype == QDP_FLOAT64)
        return check(cublas, multiply<double>(cublas, handle, g, CUDA_R_64F), err);
    return check(
        cublas,
        multiply<float>(cublas, handle, g, g.dtype == QDP_FLOAT16 ? CUDA_R_16F : CUDA_R_32F), err);
}
