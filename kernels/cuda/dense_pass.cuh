// One tile's way through a pass on a GPU: its start, the rounds of its body, and its end.
#pragma once

#include "kernels/cuda/dense_ends.cuh"
#include "kernels/cuda/dense_fill.cuh"
#include "kernels/cuda/memory_ops.cuh"

namespace qdp::dense {

// QDP_START_LOAD. The loads bypass L1, which does not see what other multiprocessors wrote.
template <typename Real, int R, bool Ahead>
__device__ __forceinline__ void load(const Tile<Real, R, Ahead> &tile, const qdp_round &round,
                                     Registers<Real, R> &x) {
    const auto *from = tile.memory();
    if (has_long_states<Real, R> && tile.is_plain()) {
        tile.template each_index<uint32_t, false>(
            round, [&](int i, uint32_t index) { x.at[i] = __ldcg(from + index); });
        return;
    }
    const uint64_t last = tile.amplitudes() - 1; // keeps padding in bounds
    tile.template each_index<uint64_t, false>(
        round, [&](int i, uint64_t index) { x.at[i] = __ldcg(from + min(index, last)); });
}

// Gives the block the records of a round that fills. Those of short states may be waiting in
// memory.
template <typename Real, int R, bool Ahead>
__device__ __forceinline__ void get_records(const Tile<Real, R, Ahead> &tile,
                                            const qdp_fill &fill) {
    const Job &job = tile.job;
    if (!job.records) {
        Filler<Real>::of_rows(job, tile.records(), tile.first_row(), tile.turn.origin)
            .template fill<false>(read_whole(fill));
        return;
    }
    const unsigned pieces = job.block_record_bytes / sizeof(uint4);
    const uint4 *from = job.records + (__ldg(&fill.number) * job.tiles + tile.turn.tile) * pieces;
#pragma unroll 1
    for (unsigned i = thread_index(); i < pieces; i += blockDim.x)
        start_copy(reinterpret_cast<uint4 *>(tile.records()) + i, from + i, true);
    group_copies();
    wait_for_copies<0>();
    __syncthreads();
}

template <typename End, typename Real, int R, bool Ahead>
__device__ __forceinline__ void run_pass(const Tile<Real, R, Ahead> &tile) {
    using C = Complex<Real>;
    const Job &job = tile.job;
    const qdp_round *round = tile.rounds();
    auto places = tile.places_of(*round);
    Steps<Ahead> steps{tile.steps()};
    for (bool first = true;; first = false) {
        if (!Ahead && places.head().flags & QDP_ROUND_FILLS) get_records(tile, round->fill);
        const Word<Real> *record =
            tile.records() + (Ahead ? 0 : (thread_index() >> job.thread_bits) * job.record_stride);
        const int twin_words = tile.twin_bits() * job.record_stride;
        const StepInputs inputs{record,           twin_words,      job.program.items,
                                tile.workspace(), job.thread_bits, job.rough_phases};
        const qdp_step *end = steps.at + places.head().step_count;
        Registers<Real, R> x;
        if (!first) {
            tile.each_place(places, [&](int i, const C &slot) { x.at[i] = slot; });
        } else if (tile.pass().start == QDP_START_LOAD) {
            load(tile, *round, x);
        } else {
            x.start(steps.whole(), inputs);
            steps.advance();
        }
        for (; steps.at < end; steps.advance()) x.apply(steps.present(), *steps.at, inputs);
        // A bad row becomes NaN here. Later steps spread the NaN, and never lose it.
        if (places.head().flags & QDP_ROUND_FILLS && record[0] | record[twin_words])
            x.rescale(record[0] ? NAN : 1, record[twin_words] ? NAN : 1);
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
