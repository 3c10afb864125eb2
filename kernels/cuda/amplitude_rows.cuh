// The norms of rows, which the amplitude engine's kernels share.
#pragma once

#include "kernels/amplitude.h"
#include "kernels/cuda/slice.cuh"

namespace qdp {

constexpr int WARP = 32;

struct Rows {
    qdp_rows in;
    void *out;
    int qubits;
    double pad;
    qdp_squares padding;
    qdp_row_report report;
};

inline Rows rows_of(const qdp_encode_args &args) {
    return {args.in, args.out, args.qubits, args.pad, qdp_padding_squares(&args), args.report};
}

// Sums over each group of `lanes` threads in a warp. Addition commutes, so every thread of a group
// gets the same bits.
__device__ inline qdp_squares add_across_lanes(qdp_squares mine, int lanes) {
    for (int distance = 1; distance < lanes; distance *= 2)
        mine = qdp_add_squares(mine, {__shfl_xor_sync(~0U, mine.sum, distance),
                                      __shfl_xor_sync(~0U, mine.exponent, distance)});
    return mine;
}

// The same for groups up to the size of a block. A kernel may call it only once, since it does not
// wait before it writes its shared memory.
__device__ inline qdp_squares add_across_block(qdp_squares mine, int lanes) {
    __shared__ qdp_squares of_warp[WARP];
    mine = add_across_lanes(mine, min(lanes, WARP));
    if (lanes <= WARP) return mine;
    const unsigned warp = threadIdx.x / WARP, warps = lanes / WARP;
    if (threadIdx.x % WARP == 0) of_warp[warp] = mine;
    __syncthreads();
    return add_across_lanes(of_warp[(warp & -warps) | (threadIdx.x & (warps - 1))],
                            static_cast<int>(warps));
}

// Adds the padding to the squares of a row's values. One of the row's threads reports a bad row.
__device__ inline qdp_normaliser close_row(const Rows &rows, int64_t row, qdp_squares values,
                                           bool reports) {
    const qdp_squares all = qdp_add_squares(values, rows.padding);
    const qdp_row_fault fault = qdp_squares_fault(all);
    if (fault != QDP_ROW_FINE && reports) qdp_report_row(&rows.report, row, fault);
    return qdp_normaliser_for(all);
}

} // namespace qdp
