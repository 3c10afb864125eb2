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
    static constexpr unsigned alignment = QDP_LINE_BYTES;
    using B::B;

    __device__ __forceinline__ void run() {
        const int own = B::thread() / pieces, piece = B::thread() % pieces;
        Source source{this->part_of(false, own) + 16 * piece, this->part_of(true, own) + 16 * piece,
                      this->length - piece * 16 / Format::amplitude_bytes};
        const int count = this->stages();
#pragma unroll
        for (int stage = 0; stage < S::stages - 1; stage++) load(source, stage, stage < count);
        int slot = 0;
        const auto add_part = [&](int first, int end, [[maybe_unused]] auto part) {
            B::each_stage(first, end, [&](int stage) {
                wait_for_copies<S::stages - 2>();
                __syncthreads();
                const int freed = slot ? slot - 1 : S::stages - 1;
                if constexpr (Format::mixes) {
                    multiply_and_mix(this->memory.stages[slot], part,
                                     [&] { load(source, freed, true); });
                } else {
                    load(source, freed, stage + S::stages - 1 < count);
                    multiply(this->memory.stages[slot]);
                }
                slot = slot + 1 < S::stages ? slot + 1 : 0;
            });
        };
        this->add_stretches([&](int first, int end) {
            // In double precision, a large block leaves out a half that does not exist.
            if constexpr (Format::mixes && B::M > 1) {
                if (this->rows <= S::rows / 2) return add_part(first, end, Part<B::M / 2, B::N>{});
                if (this->columns <= S::columns / 2)
                    return add_part(first, end, Part<B::M, B::N / 2>{});
            }
            add_part(first, end, Part<B::M, B::N>{});
        });
    }

  private:
    // The first 16 * M of a warp's rows, and 8 * N of its columns.
    template <int M, int N>
    struct Part {};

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
        const unsigned to = shared_address(this->memory.stages[slot] +
                                           (piece / 8 * S::states + own) * QDP_LINE_BYTES) ^
                            16 * swizzled(own, piece % 8);
        const auto copy = [&](const char *from, int first, int count, int existing,
                              CachePolicy policy) {
            if (source.left <= 0) existing = 0;
#pragma unroll
            for (int i = 0; i < count; i += apart, from += apart * this->pitch())
                start_copy(to + (first + i) * QDP_LINE_BYTES, from, own + i < existing, policy);
        };
        if (wanted) {
            copy(source.row, 0, S::rows, this->rows,
                 CachePolicy(this->square.columns <= S::columns));
            copy(source.column, S::rows, S::columns, this->columns,
                 CachePolicy(this->square.rows <= S::rows));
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
                b[n] = read<false>(stage, first, S::rows + this->left_of(n));
#pragma unroll
            for (int m = 0; m < B::M; m++) {
                const auto upper = read<true>(stage, first, this->top_of(m));
                const auto lower = read<true>(stage, first, this->top_of(m) + 8);
#pragma unroll
                for (int n = 0; n < B::N; n++) Format::add(upper, lower, b[n], this->sums[m][n]);
            }
        }
    }

    // The quarters of one step, for a Part.
    template <int M, int N>
    struct Step {
        typename Format::Quarter a[2 * M], b[N];

        __device__ __forceinline__ void mix() {
#pragma unroll
            for (auto &row : a) Format::template mix<true>(row);
#pragma unroll
            for (auto &column : b) Format::template mix<false>(column);
        }
    };

    template <bool Mixed, int M, int N>
    __device__ __forceinline__ void add(const Step<M, N> &step) {
#pragma unroll
        for (int k = 0; k < M * N; k++) {
            const int m = k / N, n = k % N;
            auto &sums = this->sums[m][n];
            if (Mixed) Format::add_mixed(step.a[2 * m], step.a[2 * m + 1], step.b[n], sums);
            else Format::add(step.a[2 * m], step.a[2 * m + 1], step.b[n], sums);
        }
    }

    // Additions of doubles share a pipeline with the tensor cores, and switching between the two is
    // slow, so the additions run in batches. Each batch is in a loop that runs once (gridDim.y is
    // 1), which keeps the compiler from spreading it among the products. `load_later` starts the
    // copies of a later stage while the first products run.
    template <int M, int N, typename Load>
    __device__ __forceinline__ void multiply_and_mix(const char *stage, Part<M, N> /*part*/,
                                                     Load load_later) {
        constexpr int together = 8 / (2 * M + N);
#pragma unroll
        for (int first = 0; first < pieces; first += 4 * together) {
            Step<M, N> steps[together];
#pragma unroll
            for (int s = 0; s < together; s++) {
#pragma unroll
                for (int n = 0; n < N; n++)
                    steps[s].b[n] = read<false>(stage, first + 4 * s, S::rows + this->left_of(n));
#pragma unroll
                for (int m = 0; m < 2 * M; m++)
                    steps[s].a[m] =
                        read<true>(stage, first + 4 * s, this->top_of(m / 2) + m % 2 * 8);
                add<false>(steps[s]);
                if (first == 0 && s == 0) load_later();
            }
            unsigned turn = 0;
#pragma unroll 1
            do {
#pragma unroll
                for (auto &step : steps) step.mix();
            } while (++turn < gridDim.y);
#pragma unroll
            for (const auto &step : steps) add<true>(step);
        }
    }
};

} // namespace qdp::inner
