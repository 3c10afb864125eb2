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
                 CachePolicy(this->square.columns <= this->width));
            copy(source.column, S::rows, S::columns, this->columns,
                 CachePolicy(this->square.rows <= S::rows));
        }
        group_copies();
        source = {source.row + 16 * pieces, source.column + 16 * pieces,
                  source.left - B::stage_length};
    }
};

} // namespace qdp::inner
