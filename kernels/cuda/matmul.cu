// Matrix products on a GPU.
#include "kernels/matmul.h"

#include <cublas_v2.h>

#include "kernels/cuda/library_handles.cuh"

namespace qdp {
namespace {

using Gemm = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int m, int n,
                            int k, const void *alpha, const void *a, int lda, const void *b,
                            int ldb, const void *beta, void *c, int ldc);
struct {
    decltype(&cublasCreate_v2) create;
    decltype(&cublasSetStream_v2) set_stream;
    decltype(&cublasSetWorkspace_v2) set_workspace;
    decltype(&cublasGetStatusString) describe;
    Gemm *gemm[4]; // for float32, float64, complex64 and complex128
} cublas;

qdp_status check(cublasStatus_t result, qdp_error *err) {
    if (result == CUBLAS_STATUS_SUCCESS) return QDP_OK;
    return qdp_fail(err, result == CUBLAS_STATUS_ALLOC_FAILED ? QDP_ENOMEM : QDP_EDEVICE,
                    "cuBLAS failed: %s", cublas.describe(result));
}

cublasOperation_t operation_on(const qdp_blas_matrix &matrix) {
    return matrix.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

qdp_status multiply(const qdp_matmul_args &args, qdp_gpu_queue queue, qdp_error *err) {
    alignas(16) static const float narrow_one[2] = {1, 0};
    alignas(16) static const double wide_one[2] = {1, 0};
    alignas(16) static const double zero[2] = {0, 0};
    QDP_TRY(qdp_load_library(qdp_cublas_library(), err));
    auto &shared = LibraryHandle<cublasHandle_t>::of(queue);
    const std::scoped_lock held(shared.lock);
    if (!shared.handle) QDP_TRY(check(cublas.create(&shared.handle), err));
    QDP_TRY(check(cublas.set_stream(shared.handle, static_cast<cudaStream_t>(queue.stream)), err));
    // With a workspace of the call's own, the bits do not depend on what other streams are doing.
    QDP_TRY(check(cublas.set_workspace(shared.handle, args.workspace, QDP_CUBLAS_WORKSPACE), err));
    const bool narrow = args.dtype == QDP_FLOAT32 || args.dtype == QDP_COMPLEX64;
    const void *one = narrow ? static_cast<const void *>(narrow_one) : wide_one;
    return check(cublas.gemm[args.dtype - QDP_FLOAT32](shared.handle, operation_on(args.a),
                                                       operation_on(args.b), args.m, args.n, args.k,
                                                       one, args.a.data, args.a.pitch, args.b.data,
                                                       args.b.pitch, zero, args.c, args.m),
                 err);
}

} // namespace
} // namespace qdp

qdp_status qdp_cuda_matmul(const void *packed, qdp_gpu_queue queue, qdp_error *err) {
    return qdp::multiply(*static_cast<const qdp_matmul_args *>(packed), queue, err);
}

qdp_library *qdp_cublas_library(void) {
    static const char *const files[] = QDP_CUDA_LIBRARY_FILES("cublas", CUBLAS_VER_MAJOR);
    static const char *const symbols[] = {
        "cublasCreate_v2",       "cublasSetStream_v2", "cublasSetWorkspace_v2",
        "cublasGetStatusString", "cublasSgemm_v2",     "cublasDgemm_v2",
        "cublasCgemm_v2",        "cublasZgemm_v2",     nullptr};
    static qdp_library library{files,
                               symbols,
                               &qdp::cublas,
                               "a matrix product on a GPU needs cuBLAS: " QDP_CUDA_LIBRARY_ADVICE(
                                   "cublas", CUBLAS_VER_MAJOR),
                               nullptr,
                               QDP_PIP_FOLDER("cublas"),
                               QDP_CUDA_LIBRARY_DIR,
                               nullptr};
    return &library;
}
