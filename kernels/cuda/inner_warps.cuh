// Inner products on the tensor cores of any card, where each warp multiplies by itself. The states
// are copied to shared memory as they are, some stages ahead of the products.
#pragma once

#include "kernels/cuda/inner_block.cuh"

namespace qdp::inner {

template <typename Format, typename S>
class WarpProducts : public Block<Format, S> {
    using B = Block<Format, S>;
    static constexpr int pieces = 8 * S::lines;       // of one state in a stage
    static constexpr int apart = S::threads / pieces; // the states that one thread copies

  public:
    static constexpr unsigned alignment = 16;
    using B::B;

    __device__ __forceinline__ void run() {
        const int own = B::thread() / pieces, piece = B::thread() % pieces;
        Source source{this->part_of(false, own) + 16 * piece, this->part_of(true, own) + 16 * piece,
                      this->length - piece * 16 / Format::amplitude_bytes};
        const int count = this->stages();
#pragma unroll
        for (int stage = 0; stage < S::stages - 1; stage++) load(source, stage, stage < count);
        int slot = 0;
        this->add_stages([&](int stage) {
            wait_for_copies<S::stages - 2>();
            __syncthreads();
            load(source, slot ? slot - 1 : S::stages - 1, stage + S::stages - 1 < count);
            multiply(this->memory.stages[slot]);
            slot = slot + 1 < S::stages ? slot + 1 : 0;
        });
    }

  private:
    // A thread's next piece of its first row and column, and the amplitudes from there on.
    struct Source {
        const char *row, *column;
        int left;
    };

    // Odd states swap the halves of their lines, so that two neighbours use all the banks.
    static __device__ __forceinline__ int swizzled(int state, int piece) {
        return piece ^ (state & 1) * 4;
    }

    // A stage is [lines, states, QDP_LINE_BYTES], with zeros for whatever does not exist.
    __device__ __forceinline__ void load(Source &source, int slot, bool wanted) const {
        const int own = B::thread() / pieces, piece = B::thread() % pieces;
        char *to = this->memory.stages[slot] + (piece / 8 * S::states + own) * QDP_LINE_BYTES +
                   16 * swizzled(own, piece % 8);
        const auto copy = [&](const char *from, int first, int count, int existing) {
            if (source.left <= 0) existing = 0;
#pragma unroll
            for (int i = 0; i < count; i += apart, from += apart * this->pitch())
                start_copy(to + int64_t{first + i} * QDP_LINE_BYTES, from, own + i < existing);
        };
        if (wanted) {
            copy(source.row, 0, S::rows, this->rows);
            copy(source.column, S::rows, S::columns, this->columns);
        }
        group_copies();
        source = {source.row + 16 * pieces, source.column + 16 * pieces,
                  source.left - B::stage_length};
    }

    // This lane's quarter of one of the eight states from `state` on, in the step from piece
    // `first`.
    template <bool OfRow>
    __device__ __forceinline__ auto read(const char *stage, int first, int state) const {
        const int group = B::thread() % 32 / 4;
        return Format::template read<OfRow>(
            stage + (first / 8 * S::states + state + group) * QDP_LINE_BYTES,
            swizzled(group, first % 8 + B::thread() % 4), this->memory.lifts[state + group]);
    }

    __device__ __forceinline__ void multiply(const char *stage) {
#pragma unroll
        for (int first = 0; first < pieces; first += 4 * Format::pieces) {
            typename Format::Quarter b[B::N];
#pragma unroll
            for (int n = 0; n < B::N; n++)
                b[n] = read<false>(stage, first, S::rows + this->warp_left + 8 * n);
#pragma unroll
            for (int m = 0; m < B::M; m++) {
                const auto upper = read<true>(stage, first, this->warp_top + 16 * m);
                const auto lower = read<true>(stage, first, this->warp_top + 16 * m + 8);
#pragma unroll
                for (int n = 0; n < B::N; n++) Format::add(upper, lower, b[n], this->sums[m][n]);
            }
        }
    }
};

} // namespace qdp::inner
