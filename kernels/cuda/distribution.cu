// Marginal probabilities and sampling on a GPU.
#include "kernels/distribution.h"

#include "kernels/cuda/each.cuh"

namespace {

using qdp::for_each;
using qdp::grid_for_each;

constexpr int kWarp = 1 << QDP_SUM_LANE_BITS, kScanThreads = 256;

// The count is rounded up to whole warps, since every lane must take part in the shuffles.
__host__ __device__ int64_t marginal_threads(const qdp_marginal_args &args) {
    int64_t count = args.rows << args.qubits;
    for (uint64_t rest = args.serial; rest; rest &= rest - 1) count /= 2;
    return (count + kWarp - 1) / kWarp * kWarp;
}

__global__ void marginal_kernel(const __grid_constant__ qdp_marginal_args args) {
    for_each(marginal_threads(args), [&](int64_t thread) {
        uint64_t first = thread;
        for (uint64_t rest = args.serial; rest; rest &= rest - 1)
            first += first & ~((rest & (0 - rest)) - 1);
        const bool inside = first < static_cast<uint64_t>(args.rows) << args.qubits;
        double sum = inside ? qdp_weight_over(&args, first, args.serial) : 0;
        for (int step = 1; step < kWarp; step *= 2)
            if (args.lanes & step) sum += __shfl_xor_sync(~0U, sum, step);
        if (inside && !(first & args.lanes))
            qdp_store_within_one(args.out, args.out_dtype, qdp_marginal_place(&args, first), sum);
    });
}

__global__ void sum_parts_kernel(const __grid_constant__ qdp_sum_parts_args args) {
    for_each(args.count * kWarp, [&](int64_t thread) {
        const int64_t item = thread / kWarp;
        double sum = 0;
        for (int64_t i = thread % kWarp; i < args.each; i += kWarp)
            sum += args.parts[item * args.each + i];
        for (int step = 1; step < kWarp; step *= 2) sum += __shfl_xor_sync(~0U, sum, step);
        if (thread % kWarp == 0) qdp_store_within_one(args.out, args.out_dtype, item, sum);
    });
}

// Turns a row's leaf weights into running sums, with one thread block for each row. Each thread's
// run starts from exactly the sum at which the run before it ends. So the sums never decrease, and
// a leaf of zero weight is never drawn.
__global__ void accumulate_kernel(const __grid_constant__ qdp_sample_args args) {
    __shared__ double starts[kScanThreads];
    const int64_t count = int64_t{1} << (args.qubits - args.leaf_bits), run = count / blockDim.x;
    for (int64_t row = blockIdx.x; row < args.draws.rows; row += gridDim.x) {
        double *leaves = args.leaves + row * count + threadIdx.x * run, sum = 0;
        for (int64_t i = 0; i < run; i++) leaves[i] = sum += leaves[i];
        starts[threadIdx.x] = sum;
        __syncthreads();
        if (threadIdx.x == 0)
            for (unsigned i = 1; i < blockDim.x; i++) starts[i] += starts[i - 1];
        __syncthreads();
        for (int64_t i = 0; i < run && threadIdx.x; i++) leaves[i] += starts[threadIdx.x - 1];
        __syncthreads();
    }
}

__global__ void draw_kernel(const __grid_constant__ qdp_sample_args args) {
    for_each(args.draws.rows * args.draws.shots, [&](int64_t i) { qdp_draw(&args, i); });
}

} // namespace

qdp_status qdp_cuda_marginal(const void *packed, qdp_gpu_queue queue, qdp_error *err) {
    const auto &args = *static_cast<const qdp_marginal_args *>(packed);
    return qdp::launch<marginal_kernel>(queue, grid_for_each(marginal_threads(args)), err, args);
}

qdp_status qdp_cuda_sum_parts(const void *packed, qdp_gpu_queue queue, qdp_error *err) {
    const auto &args = *static_cast<const qdp_sum_parts_args *>(packed);
    return qdp::launch<sum_parts_kernel>(queue, grid_for_each(args.count * kWarp), err, args);
}

qdp_status qdp_cuda_sample(const void *packed, qdp_gpu_queue queue, qdp_error *err) {
    const auto &args = *static_cast<const qdp_sample_args *>(packed);
    const int64_t leaves = int64_t{1} << (args.qubits - args.leaf_bits);
    const auto threads = static_cast<unsigned>(std::min<int64_t>(leaves, kScanThreads));
    if (leaves > 1)
        QDP_TRY(qdp::launch<accumulate_kernel>(
            queue, {qdp::blocks_for(args.draws.rows, 1), threads}, err, args));
    return qdp::launch<draw_kernel>(queue, grid_for_each(args.draws.rows * args.draws.shots), err,
                                    args);
}
