// Measurements of product states on a GPU.
#include "kernels/closed_form.h"

#include "kernels/cuda/each.cuh"

namespace {

__global__ void closed_form_kernel(const __grid_constant__ qdp_closed_form_args args) {
    qdp::for_each(args.draws.rows * qdp_closed_items_a_row(&args),
                  [&](int64_t item) { qdp_closed_item(&args, item); });
}

} // namespace

qdp_status qdp_cuda_closed_form(const void *packed, qdp_gpu_queue queue, qdp_error *err) {
    const auto &args = *static_cast<const qdp_closed_form_args *>(packed);
    const qdp::Grid grid = qdp::grid_for_each(args.draws.rows * qdp_closed_items_a_row(&args));
    return qdp::launch<closed_form_kernel>(queue, grid, err, args);
}
