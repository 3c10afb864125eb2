// Where the amplitudes of one tile lie: in global memory, and in shared memory between rounds.
#pragma once

#include "kernels/cuda/dense_reader.cuh"

namespace qdp::dense {

// A block's work on one tile.
struct alignas(16) Turn {
    uint64_t origin;
    unsigned tile; // of the launch; past the last where the block has no more work
    bool second;   // the later of the launch's two passes
};

// With `Ahead`, an earlier launch has filled the records, and a block holds one row or twins.
template <typename Real, int R, bool Ahead>
struct Tile {
    using C = Complex<Real>;

    // Shared memory holds the amplitudes, the records, the passes and a workspace. Records that are
    // filled ahead have two slots, so that the next tile's can arrive while this one runs.
    static __device__ __forceinline__ Word<Real> *records(const Job &job, char *shared,
                                                          unsigned slot) {
        const unsigned skipped = Ahead && slot ? job.block_record_bytes / 2 : 0;
        return reinterpret_cast<Word<Real> *>(shared + (blockDim.x * unsigned{sizeof(C)} << R) +
                                              skipped);
    }

    __device__ __forceinline__ Word<Real> *records() const { return records(job, shared, slot); }

    // A pass's indices, then its rounds, then its steps.
    static __device__ __forceinline__ char *held_pass(const Job &job, char *shared, bool second) {
        return reinterpret_cast<char *>(records(job, shared, 0)) + job.block_record_bytes +
               (second ? job.pass_bytes : 0);
    }

    __device__ __forceinline__ char *workspace() const {
        return held_pass(job, shared, false) + job.held_pass_bytes;
    }

    __device__ __forceinline__ const qdp_indices *indices() const {
        return Ahead ? reinterpret_cast<const qdp_indices *>(held_pass(job, shared, turn.second))
                     : pass().indices;
    }
    __device__ __forceinline__ const qdp_round *rounds() const {
        return Ahead ? reinterpret_cast<const qdp_round *>(indices() + 2) : pass().rounds;
    }
    __device__ __forceinline__ const qdp_step *steps() const {
        return Ahead ? reinterpret_cast<const qdp_step *>(rounds() + pass().round_count)
                     : pass().steps;
    }

    __device__ __forceinline__ const Pass &pass() const { return job.passes[turn.second]; }
    __device__ __forceinline__ unsigned number() const { return job.first_tile + turn.tile; }
    __device__ __forceinline__ int row_bits() const { return Ahead ? 0 : job.row_bits; }
    __device__ __forceinline__ int twin_bits() const { return Ahead ? job.twin_bits : 0; }
    __device__ __forceinline__ int64_t first_row() const {
        return int64_t{number() >> job.number_bits} << (row_bits() + twin_bits());
    }
    __device__ __forceinline__ unsigned number_in_row() const {
        return number() % (1U << job.number_bits);
    }
    __device__ __forceinline__ bool has_twin() const {
        return twin_bits() && first_row() + 1 < job.in.rows;
    }

    // What this tile's origin adds to a thread's first index or place.
    template <typename T>
    __device__ __forceinline__ T skew(const qdp_round &round, const T *steps) const {
        T sum = 0;
#pragma unroll 1
        for (int j = 0; j < R; j++)
            if (qdp_dot(turn.origin, round.origin_mask[j])) sum ^= steps[j];
        return sum;
    }

    __device__ __forceinline__ Places<Ahead> places_of(const qdp_round &round) const {
        Places<Ahead> places(round);
        if (job.number_bits && places.head().flags & QDP_ROUND_SKEWED)
            places.first ^= skew(round, round.head.place);
        return places;
    }

    template <typename Body>
    __device__ __forceinline__ void each_place(const Places<Ahead> &places, Body body) const {
        walk<R, sizeof(C) == 8 ? 3 : 4>(
            places.first, places.head().place,
            [&](int i, uint32_t offset) { body(i, *reinterpret_cast<C *>(shared + offset)); });
    }

    // `round` is the pass's last one, or with `Last` false its first.
    template <bool Last = true>
    __device__ __forceinline__ uint64_t first_index(const qdp_round &round) const {
        const unsigned thread = thread_index();
        const qdp_indices &index = indices()[Last];
        const uint64_t first =
            turn.origin ^ index.of_lane[thread % 32] ^ index.of_warp[thread / 32];
        return job.number_bits && round.head.flags & QDP_ROUND_SKEWED
                   ? first ^ skew(round, index.of_register)
                   : first;
    }

    template <typename Index, bool Last = true, typename Body>
    __device__ __forceinline__ void each_index(const qdp_round &round, Body body) const {
        walk<R>(static_cast<Index>(first_index<Last>(round)), indices()[Last].of_register, body);
    }

    // Between passes, twins lie together in the memory of the first.
    __device__ __forceinline__ C *memory(int twin = 0) const {
        C *first = static_cast<C *>(job.out) + ((first_row() + twin) << job.qubits);
        asm volatile(""
                     : "+l"(first)); // keeps the compiler from redoing that sum for each amplitude
        __builtin_assume(__isGlobal(first));
        return first;
    }

    __device__ __forceinline__ int64_t rows() const {
        return Ahead ? 1 : min(job.in.rows - first_row(), int64_t{1} << job.row_bits);
    }

    // How many amplitudes the block's rows have. Larger indices are padding, or lie past the last
    // row.
    __device__ __forceinline__ uint64_t amplitudes() const { return rows() << job.qubits; }

    // Whether every index is that of an amplitude, and fits 32 bits.
    __device__ __forceinline__ bool is_plain() const {
        return Ahead ||
               (job.qubits >= R && job.qubits <= 32 && rows() == int64_t{1} << job.row_bits);
    }

    const Job &job;
    char *shared;
    std::conditional_t<Ahead, const Turn &, Turn> turn; // in shared memory, or in registers
    unsigned slot;
};

} // namespace qdp::dense
