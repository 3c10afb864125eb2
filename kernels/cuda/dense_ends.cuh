// What a pass does with a tile when its steps have run. An end is a type, and the kernel is
// compiled for each, so that one end's registers cost the others nothing.
#pragma once

#include "kernels/cuda/dense_steps.cuh"
#include "kernels/cuda/dense_tile.cuh"
#include "kernels/cuda/reading.cuh"

namespace qdp::dense {

// QDP_END_CARRY and QDP_END_STORE. A result is marked to leave L2 first, which keeps there what a
// later pass must still read.
struct Store {
    static constexpr bool takes_twins = true;

    template <typename Real, int R, bool Ahead>
    static __device__ __forceinline__ void
    end(const Tile<Real, R, Ahead> &tile, const qdp_round &round, const Registers<Real, R> &x) {
        auto *to = tile.memory();
        if (!tile.is_plain()) {
            // In complex64 only short states have four register bits, and their indices fit 32
            // bits.
            using Index = std::conditional_t<sizeof(Real) << R == 64, uint32_t, uint64_t>;
            const auto count = static_cast<Index>(tile.amplitudes());
            tile.template each_index<Index>(round, [&](int i, Index index) {
                if (index < count) to[index] = x.at[i];
            });
        } else if (tile.pass().end == QDP_END_CARRY) {
            tile.template each_index<uint32_t>(round,
                                               [&](int i, uint32_t index) { to[index] = x.at[i]; });
        } else if (tile.twin_bits()) {
            store_twins(tile, round, x);
        } else {
            tile.template each_index<uint32_t>(
                round, [&](int i, uint32_t index) { __stcs(to + index, x.at[i]); });
        }
    }

  private:
    // The imaginary part of a real amplitude: a positive zero, or NaN in a bad row.
    template <typename Real>
    static __device__ __forceinline__ Real zero_or_nan(Real x) {
        return fma(Real{0}, x, Real{0});
    }

    template <typename Real, int R, bool Ahead>
    static __device__ __forceinline__ void store_twins(const Tile<Real, R, Ahead> &tile,
                                                       const qdp_round &round,
                                                       const Registers<Real, R> &x) {
        auto *first = tile.memory(), *second = tile.memory(1);
        const bool both = tile.has_twin();
        tile.template each_index<uint32_t>(round, [&](int i, uint32_t index) {
            const auto [a, b] = x.at[i];
            __stcs(first + index, Complex<Real>{a, zero_or_nan(a)});
            if (both) __stcs(second + index, Complex<Real>{b, zero_or_nan(b)});
        });
    }
};

// In place of storing the states, gives each warp's part of their inner products with one other
// state. A block holds a tile of one row, or of twins.
struct Overlap {
    static constexpr bool takes_twins = true;

    template <typename Real, int R, bool Ahead>
    static __device__ __forceinline__ void
    end(const Tile<Real, R, Ahead> &tile, const qdp_round &round, const Registers<Real, R> &x) {
        using C = Complex<Real>;
        if (tile.pass().end == QDP_END_CARRY) {
            Store::end(tile, round, x);
            return;
        }
        const Job &job = tile.job;
        const C *other = static_cast<const C *>(job.reading.other);
        C sum{};
        if (tile.twin_bits()) { // the other state is real too, and each part of the sum is a twin's
            tile.template each_index<uint32_t>(round, [&](int i, uint32_t index) {
                const Real b = __ldg(&other[index].x);
                sum = {fma(x.at[i].x, b, sum.x), fma(x.at[i].y, b, sum.y)};
            });
        } else {
            tile.template each_index<uint32_t>(round, [&](int i, uint32_t index) {
                const C a = x.at[i], b = __ldg(other + index);
                sum = {fma(a.y, b.y, fma(a.x, b.x, sum.x)), fma(-a.x, b.y, fma(a.y, b.x, sum.y))};
            });
        }
#pragma unroll
        for (int step = 16; step; step /= 2)
            sum = {sum.x + __shfl_xor_sync(~0U, sum.x, step),
                   sum.y + __shfl_xor_sync(~0U, sum.y, step)};
        const unsigned thread = thread_index(), parts = job.reading.columns / 2;
        if (thread % 32) return;
        C *out = static_cast<C *>(job.reading.out) + tile.first_row() * parts +
                 (tile.number_in_row() << job.thread_bits | thread) / 32;
        *out = tile.twin_bits() ? C{sum.x, 0} : sum;
        if (tile.has_twin()) out[parts] = {sum.y, 0};
    }
};

// Runs the job's reading on whole states in shared memory. It stores them only if the job has
// `out`.
struct Read {
    static constexpr bool takes_twins = false;

    template <typename Real, int R, bool Ahead>
    static __device__ __forceinline__ void
    end(const Tile<Real, R, Ahead> &tile, const qdp_round &round, const Registers<Real, R> &x) {
        using C = Complex<Real>;
        const Job &job = tile.job;
        const auto first = static_cast<uint32_t>(tile.first_index(round));
        const uint64_t *of_register = tile.indices()[1].of_register;
        __syncthreads(); // the last round had another layout
        if (Ahead || job.qubits >= QDP_SLICE_BITS) {
            uint32_t steps[R];
#pragma unroll
            for (int j = 0; j < R; j++)
                steps[j] = qdp_reading_place(static_cast<uint32_t>(of_register[j]));
            walk<R, sizeof(C) == 8 ? 3 : 4>(
                qdp_reading_place(first), steps, [&](int i, uint32_t offset) {
                    *reinterpret_cast<C *>(tile.shared + offset) = x.at[i];
                });
        } else if constexpr (R == QDP_SLICE_BITS) {
            // A block's padding lies above its rows, and a reading wants it within each state.
            walk<R>(first, of_register, [&](int i, uint32_t index) {
                const uint32_t higher = index >> job.qubits, padding = higher >> job.row_bits;
                const uint32_t padded = higher % (1U << job.row_bits) << R | padding << job.qubits |
                                        index % (1U << job.qubits);
                reinterpret_cast<C *>(tile.shared)[qdp_reading_place(padded)] =
                    padding ? C{} : x.at[i];
            });
        }
        __syncthreads();
        if (job.out) keep(tile);
        const int block_bits = R + job.thread_bits + tile.row_bits();
        const HeldStates held{tile.shared, tile.workspace(), block_bits, tile.first_row(),
                              static_cast<int>(tile.rows())};
        run_reading<Real, R == QDP_SLICE_BITS + 1>(job.reading, held);
    }

  private:
    template <typename Real, int R, bool Ahead>
    static __device__ __forceinline__ void keep(const Tile<Real, R, Ahead> &tile) {
        const int qubits = tile.job.qubits;
        const auto *from = reinterpret_cast<const Complex<Real> *>(tile.shared);
        auto *to = tile.memory();
#pragma unroll 4
        for (uint32_t i = thread_index(); i < tile.amplitudes(); i += blockDim.x)
            to[i] = from[qdp_reading_place(i >> qubits << qdp_reading_bits(qubits) |
                                           i % (1U << qubits))];
        __syncthreads(); // a reading may overwrite them
    }
};

} // namespace qdp::dense
