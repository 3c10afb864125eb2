// The matrix product that gives the adjoint states of a Gram matrix's rows. A block takes 64 rows
// and 64 amplitudes, and a thread 16 of those entries. Each entry adds its products in the order of
// the states, so its bits do not depend on how those are cut into tiles.
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/registers.cuh"
#include "kernels/cuda/tensor_ops.cuh"
#include "kernels/gram_gradient.h"

namespace {

constexpr int kSide = 64, kDepth = 16, kOwn = 16, kThreads = kSide * kSide / kOwn;
constexpr int kLoads = kSide * kDepth / kThreads;

// The padding spreads what is read together over the banks.
template <typename C>
struct Stage {
    C factors[kDepth][kSide + (sizeof(C) == 8 ? 1 : 4)];
    C states[kDepth][kSide + (sizeof(C) == 8 ? 0 : 4)];
};

// Where a thread's entry k lies in its block, and how it gets the products of a stage.
template <typename C>
struct Entries;

template <>
struct Entries<float2> {
    static __device__ __forceinline__ unsigned row(int k) { return threadIdx.x / 16 + k / 4 * 16; }
    static __device__ __forceinline__ unsigned column(int k) {
        return threadIdx.x % 16 + k % 4 * 16;
    }

    static __device__ __forceinline__ void add(const Stage<float2> &stage, int depth,
                                               float2 (&sums)[kOwn]) {
#pragma unroll 4
        for (int d = 0; d < depth; d++) {
#pragma unroll
            for (int k = 0; k < kOwn; k++) {
                const float2 a = stage.factors[d][row(k)], b = stage.states[d][column(k)];
                sums[k] = {fma(-a.y, b.y, fma(a.x, b.x, sums[k].x)),
                           fma(a.y, b.x, fma(a.x, b.y, sums[k].y))};
            }
        }
    }
};

// A warp takes 32 rows and 16 amplitudes on tensor cores. The four terms of one product are the
// real and imaginary parts of two states.
template <>
struct Entries<double2> {
    static __device__ __forceinline__ unsigned row(int k) {
        return threadIdx.x / 128 * 32 + k / 8 * 16 + k % 4 / 2 * 8 + threadIdx.x % 32 / 4;
    }
    static __device__ __forceinline__ unsigned left(int k) {
        return threadIdx.x / 32 % 4 * 16 + k / 4 % 2 * 8;
    }
    static __device__ __forceinline__ unsigned column(int k) {
        return left(k) + threadIdx.x % 4 * 2 + k % 2;
    }

    static __device__ __forceinline__ void add(const Stage<double2> &stage, int depth,
                                               double2 (&sums)[kOwn]) {
        const bool second = threadIdx.x % 2;
        const auto part = [](const double2 &z, bool imaginary) {
            return reinterpret_cast<const double *>(&z)[imaginary];
        };
#pragma unroll 2
        for (int first = 0; first < depth; first += 2) {
            const unsigned d = first + threadIdx.x % 4 / 2;
#pragma unroll
            for (int k = 0; k < kOwn; k += 4) {
                const double upper = part(stage.factors[d][row(k)], second);
                const double lower = part(stage.factors[d][row(k + 2)], second);
                const double2 &b = stage.states[d][left(k) + threadIdx.x % 32 / 4];
                double2 *s = sums + k;
                const qdp::Doubles re =
                    qdp::multiply_add(upper, lower, second ? -part(b, second) : part(b, second),
                                      {s[0].x, s[1].x, s[2].x, s[3].x});
                const qdp::Doubles im = qdp::multiply_add(upper, lower, part(b, !second),
                                                          {s[0].y, s[1].y, s[2].y, s[3].y});
                s[0] = {re.x, im.x}, s[1] = {re.y, im.y}, s[2] = {re.z, im.z}, s[3] = {re.w, im.w};
            }
        }
    }
};

template <typename C>
__global__ void __launch_bounds__(kThreads, 2)
    combine_kernel(const __grid_constant__ qdp_combine_args args, unsigned down) {
    __shared__ Stage<C> stage;
    const int64_t top = int64_t{blockIdx.x % down} * kSide,
                  left = int64_t{blockIdx.x / down} * kSide;
    const int thread = static_cast<int>(threadIdx.x);
    const auto each_entry = [&](auto body) {
#pragma unroll
        for (int k = 0; k < kOwn; k++) {
            const int64_t row = top + Entries<C>::row(k), at = left + Entries<C>::column(k);
            if (row < args.rows && at < args.length)
                body(k, static_cast<C *>(args.out)[row * args.length + at]);
        }
    };
    C sums[kOwn] = {}, factors[kLoads], states[kLoads];
    if (!args.starts) each_entry([&](int k, const C &entry) { sums[k] = entry; });

    // The next stage is on its way while this one is multiplied.
    const auto load = [&](int64_t first) {
#pragma unroll
        for (int i = 0, at = thread; i < kLoads; i++, at += kThreads) {
            const int64_t row = top + at / kDepth, column = first + at % kDepth;
            const int64_t state = first + at / kSide, amplitude = left + at % kSide;
            factors[i] = row < args.rows && column < args.columns
                             ? static_cast<const C *>(args.factors)[row * args.columns + column]
                             : C{};
            states[i] = state < args.columns && amplitude < args.length
                            ? static_cast<const C *>(args.states)[state * args.length + amplitude]
                            : C{};
        }
    };
    load(0);
    for (int64_t first = 0; first < args.columns; first += kDepth) {
        __syncthreads();
#pragma unroll
        for (int i = 0, at = thread; i < kLoads; i++, at += kThreads) {
            stage.factors[at % kDepth][at / kDepth] = factors[i];
            stage.states[at / kSide][at % kSide] = states[i];
        }
        __syncthreads();
        load(first + kDepth);
        Entries<C>::add(stage, static_cast<int>(min(args.columns - first, int64_t{kDepth})), sums);
    }
    each_entry([&](int k, C &entry) { entry = sums[k]; });
}

} // namespace

qdp_status qdp_cuda_combine(const void *packed, qdp_gpu_queue queue, qdp_error *err) {
    const auto &args = *static_cast<const qdp_combine_args *>(packed);
    const unsigned down = qdp::blocks_for(args.rows, kSide);
    const qdp::Grid grid{down * qdp::blocks_for(args.length, kSide), kThreads};
    return args.dtype == QDP_COMPLEX64
               ? qdp::launch<combine_kernel<float2>>(queue, grid, err, args, down)
               : qdp::launch<combine_kernel<double2>>(queue, grid, err, args, down);
}
