// Linear systems and eigenvalues on a GPU.
#include "kernels/solver.h"

#include <cusolverDn.h>

#include "kernels/cuda/library_handles.cuh"

namespace qdp {
namespace {

using Handle = cusolverDnHandle_t;

// The routines for float64 and for complex128 differ only in what their pointers point to.
struct Routines {
    cusolverStatus_t (*getrf_size)(Handle, int m, int n, void *a, int lda, int *size);
    cusolverStatus_t (*getrf)(Handle, int m, int n, void *a, int lda, void *work, int *pivots,
                              int *info);
    cusolverStatus_t (*getrs)(Handle, cublasOperation_t, int n, int nrhs, const void *a, int lda,
                              const int *pivots, void *b, int ldb, int *info);
    cusolverStatus_t (*syevd_size)(Handle, cusolverEigMode_t, cublasFillMode_t, int n,
                                   const void *a, int lda, const double *w, int *size);
    cusolverStatus_t (*syevd)(Handle, cusolverEigMode_t, cublasFillMode_t, int n, void *a, int lda,
                              double *w, void *work, int size, int *info);
};
struct {
    decltype(&cusolverDnCreate) create;
    decltype(&cusolverDnSetStream) set_stream;
    Routines routines[2];
} cusolver;

qdp_status check(cusolverStatus_t result, qdp_error *err) {
    if (result == CUSOLVER_STATUS_SUCCESS) return QDP_OK;
    return qdp_fail(err, result == CUSOLVER_STATUS_ALLOC_FAILED ? QDP_ENOMEM : QDP_EDEVICE,
                    "cuSOLVER failed with status %d", static_cast<int>(result));
}

// Calls `body` with the device's handle, bound to the queue. The handle has device memory of its
// own, so its uses on different streams are chained by an event.
template <typename Body>
qdp_status with_handle(qdp_gpu_queue queue, qdp_error *err, Body body) {
    static cudaEvent_t last_uses[QDP_MAX_GPUS];
    QDP_TRY(qdp_load_library(qdp_cusolver_library(), err));
    auto &shared = LibraryHandle<Handle>::of(queue);
    const std::scoped_lock held(shared.lock);
    auto *stream = static_cast<cudaStream_t>(queue.stream);
    cudaEvent_t &last_use = last_uses[queue.traits->ordinal];
    if (!shared.handle) QDP_TRY(check(cusolver.create(&shared.handle), err));
    if (!last_use)
        QDP_TRY(qdp::check(cudaEventCreateWithFlags(&last_use, cudaEventDisableTiming), "an event",
                           err));
    QDP_TRY(qdp::check(cudaStreamWaitEvent(stream, last_use), "a wait", err));
    QDP_TRY(check(cusolver.set_stream(shared.handle, stream), err));
    QDP_TRY(check(body(shared.handle), err));
    return qdp::check(cudaEventRecord(last_use, stream), "an event", err);
}

size_t item_bytes(const qdp_solver_args &args) { return sizeof(double) << args.is_complex; }

constexpr cusolverEigMode_t kVectors = CUSOLVER_EIG_MODE_VECTOR;
constexpr cublasFillMode_t kLower = CUBLAS_FILL_MODE_LOWER;

} // namespace
} // namespace qdp

qdp_status qdp_cuda_solver_workspace(const void *packed, qdp_gpu_queue queue, qdp_error *err) {
    using namespace qdp;
    const auto &query = *static_cast<const qdp_solver_workspace_args *>(packed);
    const qdp_solver_args &args = query.solver;
    const int n = args.n;
    int items = 0;
    QDP_TRY(with_handle(queue, err, [&](Handle handle) {
        const Routines &call = cusolver.routines[args.is_complex];
        return args.b
                   ? call.getrf_size(handle, n, n, args.a, n, &items)
                   : call.syevd_size(handle, kVectors, kLower, n, args.a, n, args.values, &items);
    }));
    *query.bytes = static_cast<size_t>(items) * item_bytes(args);
    return QDP_OK;
}

qdp_status qdp_cuda_solver(const void *packed, qdp_gpu_queue queue, qdp_error *err) {
    using namespace qdp;
    const auto &args = *static_cast<const qdp_solver_args *>(packed);
    const int n = args.n, items = static_cast<int>(args.workspace_bytes / item_bytes(args));
    return with_handle(queue, err, [&](Handle handle) {
        const Routines &call = cusolver.routines[args.is_complex];
        if (!args.b)
            return call.syevd(handle, kVectors, kLower, n, args.a, n, args.values, args.workspace,
                              items, args.info);
        const cusolverStatus_t factored =
            call.getrf(handle, n, n, args.a, n, args.workspace, args.pivots, args.info);
        if (factored != CUSOLVER_STATUS_SUCCESS) return factored;
        // The second code can only tell of a wrong argument, and must not replace the first.
        return call.getrs(handle, CUBLAS_OP_N, n, args.columns, args.a, n, args.pivots, args.b, n,
                          args.info + 1);
    });
}

qdp_library *qdp_cusolver_library(void) {
    static const char *const files[] = QDP_CUDA_LIBRARY_FILES("cusolver", CUSOLVER_VER_MAJOR);
    static const char *const symbols[] = {"cusolverDnCreate",
                                          "cusolverDnSetStream",
                                          "cusolverDnDgetrf_bufferSize",
                                          "cusolverDnDgetrf",
                                          "cusolverDnDgetrs",
                                          "cusolverDnDsyevd_bufferSize",
                                          "cusolverDnDsyevd",
                                          "cusolverDnZgetrf_bufferSize",
                                          "cusolverDnZgetrf",
                                          "cusolverDnZgetrs",
                                          "cusolverDnZheevd_bufferSize",
                                          "cusolverDnZheevd",
                                          nullptr};
    static qdp_library library{
        files,
        symbols,
        &qdp::cusolver,
        "solving on a GPU needs cuSOLVER: " QDP_CUDA_LIBRARY_ADVICE("cusolver", CUSOLVER_VER_MAJOR),
        nullptr,
        QDP_PIP_FOLDER("cusolver"),
        QDP_CUDA_LIBRARY_DIR,
        nullptr};
    return &library;
}
