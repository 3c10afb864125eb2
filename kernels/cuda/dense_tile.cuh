// Where the amplitudes of one tile lie: in global memory, and in shared memory between rounds.
#pragma once

#include "kernels/cuda/dense_job.cuh"

namespace qdp::dense {

template <typename Real, int R>
struct Tile {
    using C = Complex<Real>;

    __device__ __forceinline__ Tile(const Job &of, char *memory, const Pass &in, unsigned number)
        : job(of), shared(memory), pass(in),
          first_row(int64_t{number >> job.number_bits} << job.row_bits),
          origin(job.number_bits ? qdp_tile_origin(number % (1U << job.number_bits), pass.pivots)
                                 : 0) {}

    // What this tile's origin adds to a thread's first index or place.
    template <typename T>
    __device__ __forceinline__ T skew(const qdp_round &round, const T *steps) const {
        T sum = 0;
#pragma unroll 1
        for (int j = 0; j < R; j++)
            if (qdp_dot(origin, round.origin_mask[j])) sum ^= steps[j];
        return sum;
    }

    struct Places {
        uint4 packed_head;
        uint32_t first;

        // Unpacks at each use: unpacked once, the fields would each keep a register.
        __device__ __forceinline__ qdp_round_head head() const {
            const unsigned words[] = {opaque(packed_head.x), opaque(packed_head.y),
                                      opaque(packed_head.z), packed_head.w};
            qdp_round_head copy;
            memcpy(&copy, words, sizeof copy);
            return copy;
        }
    };

    __device__ __forceinline__ Places places_of(const qdp_round &round) const {
        const unsigned thread = thread_index();
        Places places{__ldg(reinterpret_cast<const uint4 *>(&round.head)),
                      static_cast<uint32_t>(__ldg(&round.lane_place[thread % 32]) ^
                                            __ldg(&round.warp_place[thread / 32]))};
        if (job.number_bits && places.head().flags & QDP_ROUND_SKEWED)
            places.first ^= skew(round, round.head.place);
        return places;
    }

    template <typename Body>
    __device__ __forceinline__ void each_place(const Places &places, Body body) const {
        walk<R, sizeof(C) == 8 ? 3 : 4>(
            places.first, places.head().place,
            [&](int i, uint32_t offset) { body(i, *reinterpret_cast<C *>(shared + offset)); });
    }

    __device__ __forceinline__ uint64_t first_index(const qdp_round &round) const {
        const unsigned thread = thread_index();
        const uint64_t first =
            origin ^ round.lane_index[thread % 32] ^ round.warp_index[thread / 32];
        return job.number_bits && round.head.flags & QDP_ROUND_SKEWED
                   ? first ^ skew(round, round.index)
                   : first;
    }

    template <typename Index, typename Body>
    __device__ __forceinline__ void each_index(const qdp_round &round, Body body) const {
        walk<R>(static_cast<Index>(first_index(round)), round.index, body);
    }

    __device__ __forceinline__ C *memory() const {
        C *first = static_cast<C *>(job.out) + (first_row << job.qubits);
        asm volatile(""
                     : "+l"(first)); // keeps the compiler from redoing that sum for each amplitude
        __builtin_assume(__isGlobal(first));
        return first;
    }

    __device__ __forceinline__ int64_t rows() const {
        return min(job.in.rows - first_row, int64_t{1} << job.row_bits);
    }

    // How many amplitudes the block's rows have. Larger indices are padding, or lie past the last
    // row.
    __device__ __forceinline__ uint64_t amplitudes() const { return rows() << job.qubits; }

    const Job &job;
    char *shared;
    const Pass &pass;
    int64_t first_row;
    uint64_t origin;
};

} // namespace qdp::dense
