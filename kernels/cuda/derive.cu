// Derived features on a GPU, a thread for each row.
#include "kernels/cuda/each.cuh"
#include "kernels/derive.h"

namespace {

__global__ void derive_kernel(const qdp_derive_args args) {
    qdp::for_each(args.in.rows, [&](int64_t row) { qdp_derive_row(&args, row); });
}

} // namespace

extern "C" qdp_status qdp_cuda_derive(const void *untyped, qdp_gpu_queue queue, qdp_error *err) {
    const auto &args = *static_cast<const qdp_derive_args *>(untyped);
    return qdp::launch<derive_kernel>(queue, qdp::grid_for_each(args.in.rows), err, args);
}
