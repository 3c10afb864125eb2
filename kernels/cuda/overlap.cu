#include "kernels/overlap.h"

#include <cuda_fp16.h>

#include "kernels/cuda/each.cuh"

namespace {

using qdp::for_each;
using qdp::grid_for_each;

constexpr int kSide = 32, kSideThreads = 8;

__device__ void store_pair(const qdp_pack_args &args, int64_t row, int k, float2 pair) {
    const __half2 high = __float22half2_rn(pair);
    const float2 rounded = __half22float2(high);
    auto *to = static_cast<__half2 *>(args.out) + row * args.depth;
    to[k] = high;
    to[args.depth / 2 + k] = __floats2half2_rn(pair.x - rounded.x, pair.y - rounded.y);
}

__device__ void store_pair(const qdp_pack_args &args, int64_t row, int k, double2 pair) {
    static_cast<double2 *>(args.out)[row * (args.depth / 2) + k] = pair;
}

// A block a row, and a thread two numbers: one amplitude, or the real parts of two.
template <typename Complex>
__global__ void pack_kernel(const __grid_constant__ qdp_pack_args args) {
    using Real = decltype(Complex::x);
    const int64_t row = blockIdx.x;
    const double lift = args.out_dtype == QDP_FLOAT16 ? QDP_HALF_SCALE : 1;
    const auto scale = static_cast<Real>(ldexp(lift, -qdp_row_exponent(args.norms, row)));
    const Complex *from = static_cast<const Complex *>(args.states) + row * args.pitch + args.first;
    const auto load = [&](int k) { return k < args.count ? from[k] : Complex{0, 0}; };
#pragma unroll 4
    for (int k = static_cast<int>(threadIdx.x); k < args.depth / 2; k += qdp::kEachThreads) {
        if (args.parts == 1) {
            store_pair(args, row, k, Complex{load(2 * k).x * scale, load(2 * k + 1).x * scale});
        } else {
            const Complex value = load(k);
            store_pair(args, 2 * row, k, Complex{value.x * scale, value.y * scale});
            store_pair(args, 2 * row + 1, k, Complex{-value.y * scale, value.x * scale});
        }
    }
}

__global__ void widen_kernel(const __grid_constant__ qdp_widen_args args) {
    for_each(args.count,
             [&](int64_t i) { args.total[i] = (args.add ? args.total[i] : 0) + args.part[i]; });
}

__global__ void summarise_kernel(const __grid_constant__ qdp_summarise_args args) {
    for_each(args.in.rows, [&](int64_t row) { qdp_summarise_row(&args, row); });
}

// The mirror goes through shared memory, so that its writes are coalesced too. The projected kernel
// is compiled apart, since its exponential would cost the overlaps registers.
template <bool Projected>
__global__ void square_kernel(const __grid_constant__ qdp_square_args args) {
    __shared__ double square[kSide][kSide + 1];
    const int64_t top = int64_t{blockIdx.y} * kSide, left = int64_t{blockIdx.x} * kSide;
    if (args.triangle && left < top) return;
    for (unsigned k = threadIdx.y; k < kSide; k += kSideThreads) {
        const int64_t i = top + k, j = left + threadIdx.x;
        const bool inside = i < args.rows && j < args.columns;
        const auto entry = [&] {
            return Projected ? qdp_projected_at(&args, i, j) : qdp_overlap_at(&args, i, j);
        };
        const double overlap = inside ? qdp_snap_overlap(&args, i, j, entry()) : 0;
        square[k][threadIdx.x] = overlap;
        if (inside) qdp_store_overlap(&args, &args.direct, i, j, overlap);
    }
    __syncthreads();
    for (unsigned k = threadIdx.y; k < kSide; k += kSideThreads) {
        const int64_t i = top + threadIdx.x, j = left + k;
        if (i < args.rows && j < args.columns)
            qdp_store_overlap(&args, &args.mirror, i, j, square[threadIdx.x][k]);
    }
}

} // namespace

qdp_status qdp_cuda_pack(const void *packed, qdp_gpu_queue queue, qdp_error *err) {
    const auto &args = *static_cast<const qdp_pack_args *>(packed);
    const qdp::Grid grid{qdp::blocks_for(args.rows, 1), qdp::kEachThreads};
    return args.dtype == QDP_COMPLEX64 ? qdp::launch<pack_kernel<float2>>(queue, grid, err, args)
                                       : qdp::launch<pack_kernel<double2>>(queue, grid, err, args);
}

qdp_status qdp_cuda_widen(const void *packed, qdp_gpu_queue queue, qdp_error *err) {
    const auto &args = *static_cast<const qdp_widen_args *>(packed);
    return qdp::launch<widen_kernel>(queue, grid_for_each(args.count, 4), err, args);
}

qdp_status qdp_cuda_summarise(const void *packed, qdp_gpu_queue queue, qdp_error *err) {
    const auto &args = *static_cast<const qdp_summarise_args *>(packed);
    return qdp::launch<summarise_kernel>(queue, grid_for_each(args.in.rows), err, args);
}

qdp_status qdp_cuda_square(const void *packed, qdp_gpu_queue queue, qdp_error *err) {
    const auto &args = *static_cast<const qdp_square_args *>(packed);
    const dim3 blocks(qdp::blocks_for(args.columns, kSide), qdp::blocks_for(args.rows, kSide));
    const qdp::Grid grid{blocks, dim3(kSide, kSideThreads)};
    return args.form == QDP_FROM_DISTANCES
               ? qdp::launch<square_kernel<true>>(queue, grid, err, args)
               : qdp::launch<square_kernel<false>>(queue, grid, err, args);
}
