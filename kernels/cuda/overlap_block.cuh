// Writes a block of a Gram matrix from shared memory, so that both it and its mirror image are
// written along their rows.
#pragma once

#include <cuda_runtime.h>

#include "kernels/overlap.h"

namespace qdp {

template <typename Real, int Rows, int Columns, int Threads>
struct OverlapBlock {
    Real at[Rows][Columns + 1];

    // The largest overlap that `set` takes for 1.
    static __device__ __forceinline__ Real most(const qdp_square_args &args) {
        return static_cast<Real>(1 + args.slack);
    }

    __device__ __forceinline__ void set(int i, int j, Real overlap, Real largest) {
        at[i][j] = overlap <= largest ? fmin(overlap, Real{1}) : overlap;
    }

    // Called by the whole thread block, once it has set its entries. With `set`, it does what
    // qdp_snap_overlap does. The block's corner is entry (top, left) of the tile, and it writes
    // that many `columns`.
    __device__ __forceinline__ void store(const qdp_square_args &args, int64_t top, int64_t left,
                                          int columns) {
        __syncthreads();
        const int64_t diagonal = top + args.diagonal - left;
        if (diagonal > -Rows && diagonal < Columns) {
            const int i = static_cast<int>(threadIdx.x), j = i + static_cast<int>(diagonal);
            if (i < Rows && j >= 0 && j < Columns && fabs(at[i][j] - 1) < args.diagonal_slack)
                at[i][j] = 1;
            __syncthreads();
        }
#pragma unroll 1
        for (int mirrored = 0; mirrored < (args.mirror.data ? 2 : 1); mirrored++) {
            const qdp_overlap_target &target = mirrored ? args.mirror : args.direct;
            const bool down = target.row_stride == 1 && target.column_stride != 1;
            if (args.out_dtype == QDP_FLOAT32) sweep<float>(args, target, top, left, columns, down);
            else sweep<double>(args, target, top, left, columns, down);
        }
    }

  private:
    // Each thread takes lines of one row if `down`, and else of one column.
    template <typename Out>
    __device__ __forceinline__ void sweep(const qdp_square_args &args,
                                          const qdp_overlap_target &target, int64_t top,
                                          int64_t left, int columns, bool down) const {
        const auto rows = static_cast<int>(min(args.rows - top, int64_t{Rows}));
        const int thread = static_cast<int>(threadIdx.x);
        const int own = down ? thread % Rows : thread % Columns;
        const int step = down ? Threads / Rows : Threads / Columns;
        const int first = down ? thread / Rows : thread / Columns;
        if (own >= (down ? rows : columns) || first >= step) return;
        // In a triangle, row i of the block is needed from column i - shift on.
        const int shift = args.triangle ? static_cast<int>(min(left - top, int64_t{Rows})) : Rows;
        const int begin = down ? own - shift : 0, end = down ? columns : min(rows, own + shift + 1);
        const int i = down ? own : first, j = down ? first : own;
        const Real *from = &at[i][j];
        Out *to = static_cast<Out *>(target.data) + (top + i) * target.row_stride +
                  (left + j) * target.column_stride;
        const int from_step = down ? step : step * (Columns + 1);
        const int64_t to_step = step * (down ? target.column_stride : target.row_stride);
#pragma unroll 8
        for (int line = first; line < end; line += step, from += from_step, to += to_step) {
            const auto overlap = static_cast<Out>(*from);
            if (line >= begin) *to = overlap;
        }
    }
};

} // namespace qdp
