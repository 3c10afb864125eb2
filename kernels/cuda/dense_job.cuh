// What the parts of the dense kernel share: its arguments, and how they read a program.
#pragma once

#include "kernels/cuda/registers.cuh"
#include "kernels/dense.h"
#include "kernels/reading.h"

namespace qdp::dense {

struct Pass {
    uint64_t pivots;
    const qdp_indices *indices;
    const qdp_round *rounds;
    const qdp_step *steps;
    int round_count, step_count;
    uint8_t start, end; // a qdp_dense_start and a qdp_dense_end
};

struct Job {
    qdp_dense_program program;
    qdp_rows in;
    void *out;
    qdp_row_report report;
    int qubits;
    int row_bits;      // a block holds 2^row_bits rows,
    int number_bits;   // or a row has 2^number_bits tiles
    int twin_bits;     // 1 where a register holds a real amplitude of two rows, the twins
    int thread_bits;   // 2^thread_bits threads share a row or a tile
    int record_stride; // in words
    int block_record_bytes, pass_bytes, held_pass_bytes;
    int element_bytes; // of the input
    bool bits, rough_phases;
    unsigned first_tile, tiles; // those of this launch, counting a block's rows as one
    // Null unless they are filled ahead. They are then [passes, tiles, twins], or for short states
    // [fills, tiles, rows].
    uint4 *records;
    // With counters, the launch also runs the second pass, `lag` tiles behind the first.
    Pass passes[2];
    unsigned *counters; // the tickets drawn, then each group's finished tiles
    unsigned lag;
    int group_bits;      // a group of 2^group_bits tiles holds the same amplitudes in both passes
    qdp_reading reading; // for a launch that reads the states, and does not store them

    __device__ __forceinline__ int64_t first_row_of(unsigned tile) const {
        return int64_t{tile >> number_bits} << (row_bits + twin_bits);
    }

    __device__ __forceinline__ uint64_t origin_of(unsigned tile, const Pass &pass) const {
        return number_bits ? qdp_tile_origin(tile % (1U << number_bits), pass.pivots) : 0;
    }
};

// The kernel with 16 amplitudes of complex64 to a thread serves only states of a few qubits.
template <typename Real, int R>
constexpr bool has_long_states = sizeof(Real) << R > 64;

// What a step reads besides the amplitudes.
struct StepInputs {
    const void *record; // of this thread's row
    int twin_words;     // from there to the record of its twin, or 0
    const qdp_item *items;
    void *workspace;
    int thread_bits; // those that are coordinates within a row
    bool rough_phases;
};

// Each part of the product can take the register of the same part of `a`.
template <typename C>
__device__ __forceinline__ C times(C a, C b) {
    return {fma(a.x, b.x, -a.y * b.y), fma(a.y, b.x, a.x * b.y)};
}

template <typename Real>
using Word = std::conditional_t<sizeof(Real) == 4, unsigned, unsigned long long>;

// Four words of a record, read at once.
template <typename T>
struct alignas(16) Quad {
    T at[4];
};

template <typename T>
__device__ __forceinline__ Quad<T> read_quad(const void *record, int word) {
    return *reinterpret_cast<const Quad<T> *>(static_cast<const T *>(record) + word);
}

// Copies part of the program in 16-byte loads, all issued at once. The compiler drops unused ones.
template <typename T>
__device__ __forceinline__ T read_whole(const T &stored) {
    uint4 parts[sizeof(T) / 16];
#pragma unroll
    for (size_t i = 0; i < sizeof(T) / 16; i++)
        parts[i] = __ldg(reinterpret_cast<const uint4 *>(&stored) + i);
    T copy;
    memcpy(&copy, parts, sizeof copy);
    return copy;
}

} // namespace qdp::dense
