// Summaries of rows, and Gram matrices in closed form from them, on a GPU.
#include "kernels/overlap.h"

#include "kernels/cuda/each.cuh"
#include "kernels/cuda/overlap_block.cuh"

namespace {

using qdp::for_each;
using qdp::grid_for_each;

// A thread computes kEach x kEach entries, so that it uses each number that it loads several times.
constexpr int kSide = 64, kEach = 4, kApart = kSide / kEach, kThreads = kApart * kApart;

__global__ void summarise_kernel(const __grid_constant__ qdp_summarise_args args) {
    for_each(args.in.rows, [&](int64_t row) { qdp_summarise_row(&args, row); });
}

// The summaries of a thread's rows or columns. Those past the end repeat the last one.
struct Summaries {
    const double *of[kEach];

    __device__ Summaries(const double *all, int64_t first, int64_t count) {
#pragma unroll
        for (int k = 0; k < kEach; k++) of[k] = all + min(first + int64_t{k} * kApart, count - 1);
    }
};

template <typename Body>
__device__ __forceinline__ void each_entry(Body body) {
#pragma unroll
    for (int k = 0; k < kEach * kEach; k++) body(k / kEach, k % kEach);
}

template <qdp_overlap_form Form>
__device__ __forceinline__ void compute(const qdp_square_args &args, const Summaries &rows,
                                        const Summaries &columns, double (&entries)[kEach][kEach]) {
    const int64_t pitch = args.pitch, end = 3 * pitch * args.fold_count;
    if constexpr (Form == QDP_FROM_DISTANCES) {
        each_entry([&](int i, int j) { entries[i][j] = 0; });
        for (int64_t at = 0; at < end; at += pitch)
            each_entry([&](int i, int j) {
                const double apart = rows.of[i][at] - columns.of[j][at];
                entries[i][j] += apart * apart;
            });
        each_entry([&](int i, int j) { entries[i][j] = exp(-args.gamma * entries[i][j]); });
    } else if constexpr (Form == QDP_FROM_INDICES) {
        each_entry([&](int i, int j) {
            entries[i][j] = qdp_index_overlap(rows.of[i], columns.of[j], pitch);
        });
    } else {
        each_entry([&](int i, int j) { entries[i][j] = *rows.of[i] * *columns.of[j]; });
        for (int64_t at = pitch; at < end; at += 3 * pitch)
            each_entry([&](int i, int j) {
                const double *a = rows.of[i] + at, *b = columns.of[j] + at;
                entries[i][j] *=
                    qdp_qubit_overlap(*a, a[pitch], a[2 * pitch], *b, b[pitch], b[2 * pitch]);
            });
    }
}

template <qdp_overlap_form Form, typename Real>
__global__ void __launch_bounds__(kThreads)
    square_kernel(const __grid_constant__ qdp_square_args args) {
    __shared__ qdp::OverlapBlock<Real, kSide, kSide, kThreads> block;
    const int64_t top = int64_t{blockIdx.y} * kSide, left = int64_t{blockIdx.x} * kSide;
    if (args.triangle && left < top) return;
    const int row = static_cast<int>(threadIdx.x) / kApart;
    const int column = static_cast<int>(threadIdx.x) % kApart;
    if (top + row < args.rows && left + column < args.columns) {
        double entries[kEach][kEach];
        compute<Form>(args, {args.a, top + row, args.rows}, {args.b, left + column, args.columns},
                      entries);
        const Real most = block.most(args);
        each_entry([&](int i, int j) {
            block.set(row + i * kApart, column + j * kApart, static_cast<Real>(entries[i][j]),
                      most);
        });
    }
    block.store(args, top, left, static_cast<int>(min(args.columns - left, int64_t{kSide})));
}

template <qdp_overlap_form Form>
qdp_status square(const qdp_square_args &args, qdp_gpu_queue queue, qdp_error *err) {
    const dim3 blocks(qdp::blocks_for(args.columns, kSide), qdp::blocks_for(args.rows, kSide));
    const qdp::Grid grid{blocks, kThreads};
    return args.out_dtype == QDP_FLOAT32
               ? qdp::launch<square_kernel<Form, float>>(queue, grid, err, args)
               : qdp::launch<square_kernel<Form, double>>(queue, grid, err, args);
}

} // namespace

qdp_status qdp_cuda_summarise(const void *packed, qdp_gpu_queue queue, qdp_error *err) {
    const auto &args = *static_cast<const qdp_summarise_args *>(packed);
    return qdp::launch<summarise_kernel>(queue, grid_for_each(args.in.rows), err, args);
}

qdp_status qdp_cuda_square(const void *packed, qdp_gpu_queue queue, qdp_error *err) {
    const auto &args = *static_cast<const qdp_square_args *>(packed);
    if (args.form == QDP_FROM_DISTANCES) return square<QDP_FROM_DISTANCES>(args, queue, err);
    if (args.form == QDP_FROM_INDICES) return square<QDP_FROM_INDICES>(args, queue, err);
    return square<QDP_FROM_BLOCH>(args, queue, err);
}
