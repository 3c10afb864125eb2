// A block whose states are copied to shared memory as they are, some stages ahead of the products.
#pragma once

#include "kernels/cuda/inner_block.cuh"

namespace qdp::inner {

template <typename Format, typename S>
class StagedBlock : public Block<Format, S> {
    using B = Block<Format, S>;

  public:
    static constexpr unsigned alignment = QDP_LINE_BYTES;
    using B::B;

  protected:
    static constexpr int pieces = 8 * S::lines;       // of 16 bytes, of one state in a stage
    static constexpr int apart = S::threads / pieces; // the states that one thread copies

    // A thread's next piece of its first row and column, and the amplitudes from there on.
    struct Source {
        const char *row, *column;
        int left;
    };

    __device__ __forceinline__ Source first_source() const {
        const int own = B::thread() / pieces, piece = B::thread() % pieces;
        return {this->part_of(false, own) + 16 * piece, this->part_of(true, own) + 16 * piece,
                this->length - piece * 16 / Format::amplitude_bytes};
    }

    // The place of a piece in its line. The states that are read together use different banks.
    static __device__ __forceinline__ int swizzled(int state, int piece) {
        static_assert(apart % Format::read_together == 0);
        return piece ^ state % Format::read_together * (8 / Format::read_together);
    }

    // The bytes to a state's next stage. At a stripe's end, that skips the other parts' stripes.
    __device__ __forceinline__ int step_after(const Source &source) const {
        static_assert(QDP_STRIPE % B::stage_length == 0);
        const unsigned in_stripe = static_cast<unsigned>(this->length - source.left) % QDP_STRIPE;
        const bool skips = this->is_striped() && in_stripe >= QDP_STRIPE - B::stage_length;
        const int others = skips ? static_cast<int>(this->plan.parts) - 1 : 0;
        return 16 * pieces + others * QDP_STRIPE * Format::amplitude_bytes;
    }

    // The lines of states that do not exist are still multiplied. Zeros there draw less power than
    // what an earlier kernel left, and a long run's clock depends on that.
    __device__ __forceinline__ void clear_stages() const {
        auto *all = reinterpret_cast<uint4 *>(this->memory.stages);
        for (int i = B::thread(); i < S::stages * S::stage_bytes / 16; i += S::threads) all[i] = {};
        __syncthreads();
    }

    // A stage is [lines, states, QDP_LINE_BYTES], with zeros for whatever does not exist. A block
    // of few columns leaves out the states that do not exist, whose sums are never written.
    __device__ __forceinline__ void load(Source &source, int slot, bool wanted) const {
        const int own = B::thread() / pieces, piece = B::thread() % pieces;
        const unsigned to = shared_address(this->memory.stages[slot] +
                                           (piece / 8 * S::states + own) * QDP_LINE_BYTES) ^
                            16 * swizzled(own, piece % 8);
        const auto copy = [&](const char *from, int first, int count, int existing,
                              CachePolicy policy) {
            const bool ended = source.left <= 0;
            if (!B::few_columns && ended) existing = 0;
#pragma unroll
            for (int i = 0; i < count; i += apart, from += apart * this->pitch()) {
                const unsigned line = to + (first + i) * QDP_LINE_BYTES;
                if (!B::few_columns) start_copy(line, from, own + i < existing, policy);
                else if (own + i < existing) start_copy(line, from, !ended, policy);
            }
        };
        if (wanted) {
            copy(source.row, 0, S::rows, this->rows,
                 CachePolicy(this->square.columns <= this->width));
            copy(source.column, S::rows, S::columns, this->columns,
                 CachePolicy(this->square.rows <= S::rows));
        }
        group_copies();
        const int step = step_after(source);
        source = {source.row + step, source.column + step, source.left - B::stage_length};
    }
};

} // namespace qdp::inner
