// One tile's way through a pass on a GPU: its start, the rounds of its body, and its end.
#pragma once

#include "kernels/cuda/dense_fill.cuh"
#include "kernels/cuda/dense_steps.cuh"
#include "kernels/cuda/dense_tile.cuh"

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
        const uint64_t count = tile.amplitudes();
        tile.template each_index<uint64_t>(round, [&](int i, uint64_t index) {
            if (index < count) to[index] = x.at[i];
        });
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
