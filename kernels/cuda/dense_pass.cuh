// One tile's way through a pass on a GPU: its start, the rounds of its body, and its end.
#pragma once

#include "kernels/cuda/dense_fill.cuh"
#include "kernels/cuda/dense_steps.cuh"
#include "kernels/cuda/dense_tile.cuh"
#include "kernels/cuda/reading.cuh"

namespace qdp::dense {

// QDP_START_LOAD. The loads bypass L1, which does not see what other multiprocessors wrote.
template <typename Real, int R>
__device__ __forceinline__ void load(const Tile<Real, R> &tile, const qdp_round &round,
                                     Registers<Real, R> &x) {
    const auto *from = tile.memory();
    const auto last = static_cast<uint32_t>(tile.amplitudes() - 1); // keeps padding in bounds
    if (tile.job.qubits <= 32)
        tile.template each_index<uint32_t>(
            round, [&](int i, uint32_t index) { x.at[i] = __ldcg(from + min(index, last)); });
    else
        tile.template each_index<uint64_t>(
            round, [&](int i, uint64_t index) { x.at[i] = __ldcg(from + index); });
}

// QDP_END_CARRY and QDP_END_STORE. An end is a type, and the kernel is compiled for each, so that
// one end's registers cost the others nothing.
struct Store {
    // A result is marked to leave L2 first, which keeps there what a later pass must still read.
    template <typename Real, int R>
    static __device__ __forceinline__ void end(const Tile<Real, R> &tile, const qdp_round &round,
                                               const Registers<Real, R> &x) {
        auto *to = tile.memory();
        const Job &job = tile.job;
        if (job.qubits >= R && job.qubits <= 32 && tile.rows() == int64_t{1} << job.row_bits) {
            if (tile.pass.end == QDP_END_STORE)
                tile.template each_index<uint32_t>(
                    round, [&](int i, uint32_t index) { __stcs(to + index, x.at[i]); });
            else
                tile.template each_index<uint32_t>(
                    round, [&](int i, uint32_t index) { to[index] = x.at[i]; });
            return;
        }
        // In complex64 only short states have four register bits, and their indices fit 32 bits.
        using Index = std::conditional_t<sizeof(Real) << R == 64, uint32_t, uint64_t>;
        const auto count = static_cast<Index>(tile.amplitudes());
        tile.template each_index<Index>(round, [&](int i, Index index) {
            if (index < count) to[index] = x.at[i];
        });
    }
};

// In place of storing whole states, runs the job's reading on them in shared memory.
struct Read {
    template <typename Real, int R>
    static __device__ __forceinline__ void end(const Tile<Real, R> &tile, const qdp_round &round,
                                               const Registers<Real, R> &x) {
        using C = Complex<Real>;
        const Job &job = tile.job;
        const auto first = static_cast<uint32_t>(tile.first_index(round));
        __syncthreads(); // the last round had another layout
        if (job.qubits >= QDP_SLICE_BITS) {
            uint32_t steps[R];
#pragma unroll
            for (int j = 0; j < R; j++)
                steps[j] = qdp_reading_place(static_cast<uint32_t>(round.index[j]));
            walk<R, sizeof(C) == 8 ? 3 : 4>(
                qdp_reading_place(first), steps, [&](int i, uint32_t offset) {
                    *reinterpret_cast<C *>(tile.shared + offset) = x.at[i];
                });
        } else if constexpr (R == QDP_SLICE_BITS) {
            // A block's padding lies above its rows, and a reading wants it within each state.
            walk<R>(first, round.index, [&](int i, uint32_t index) {
                const uint32_t higher = index >> job.qubits, padding = higher >> job.row_bits;
                const uint32_t padded = higher % (1U << job.row_bits) << R | padding << job.qubits |
                                        index % (1U << job.qubits);
                reinterpret_cast<C *>(tile.shared)[qdp_reading_place(padded)] =
                    padding ? C{} : x.at[i];
            });
        }
        __syncthreads();
        const int block_bits = R + job.thread_bits + job.row_bits;
        char *sums = tile.shared + (sizeof(C) << block_bits) +
                     (job.record_stride * sizeof(Real) << job.row_bits);
        const HeldStates held{tile.shared, sums, block_bits, tile.first_row,
                              static_cast<int>(tile.rows())};
        run_reading<Real>(job.reading, held);
    }
};

// Each round and step is read ahead of time, so that its load does not queue behind the amplitudes.
template <typename End, typename Real, int R>
__device__ __forceinline__ void run_pass(const Tile<Real, R> &tile) {
    using C = Complex<Real>;
    using W = Word<Real>;
    const Job &job = tile.job;
    const qdp_round *round = tile.pass.rounds;
    const qdp_step *step = tile.pass.steps;
    auto places = tile.places_of(*round);
    qdp_step next = read_whole(*step);
    for (bool first = true;; first = false) {
        W *records = reinterpret_cast<W *>(tile.shared + (size_t{blockDim.x} * sizeof(C) << R));
        if (places.head().flags & QDP_ROUND_FILLS)
            Filler<Real>(job, records, tile.first_row, tile.origin).fill(read_whole(round->fill));
        const W *record = records + (thread_index() >> job.thread_bits) * job.record_stride;
        const StepInputs inputs{record, job.program.items, job.thread_bits, job.rough_phases};
        const qdp_step *end = step + places.head().step_count;
        Registers<Real, R> x;
        if (!first) {
            tile.each_place(places, [&](int i, const C &slot) { x.at[i] = slot; });
        } else if (tile.pass.start == QDP_START_LOAD) {
            load(tile, *round, x);
        } else {
            x.start(read_whole(*step), inputs);
            next = read_whole(*++step);
        }
        for (; step < end; next = read_whole(*++step)) x.apply(next, *step, inputs);
        // A bad row becomes NaN here. Later steps spread the NaN, and never lose it.
        if (places.head().flags & QDP_ROUND_FILLS && record[0]) x.rescale(static_cast<Real>(NAN));
        if (places.head().flags & QDP_ROUND_LAST) {
            End::end(tile, *round, x);
            return;
        }
        const auto following = tile.places_of(*++round);
        tile.each_place(places, [&](int i, C &slot) { slot = x.at[i]; });
        __syncthreads();
        places = following;
    }
}

} // namespace qdp::dense
