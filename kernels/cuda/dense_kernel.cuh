// The dense engine's kernels. A block takes a tile, or several short rows, through one pass: it
// gets the tile's record into shared memory, and then runs the pass's rounds in registers.
#pragma once

#include "kernels/cuda/dense_pass.cuh"
#include "kernels/cuda/l1_prefetch.cuh"
#include "kernels/cuda/memory_ops.cuh"

namespace qdp::dense {

// With two passes, blocks draw tickets. The first pass runs `lag` tiles ahead; then the two
// alternate until it is done. A tile waits only for tiles with earlier tickets, whose blocks are
// already running, so the launch ends however few blocks the device holds at once.
__device__ __forceinline__ Turn place_of(const Job &job, unsigned ticket) {
    if (!job.counters || ticket < job.lag) return {0, ticket, false};
    const unsigned rest = ticket - job.lag;
    if (rest >= 2 * (job.tiles - job.lag)) return {0, ticket - job.tiles, true};
    return rest % 2 ? Turn{0, rest / 2, true} : Turn{0, job.lag + rest / 2, false};
}

__device__ __forceinline__ Turn turn_of(const Job &job, unsigned ticket) {
    Turn turn = place_of(job, ticket);
    turn.origin = job.origin_of(job.first_tile + turn.tile, job.passes[turn.second]);
    return turn;
}

// The counter of this turn's group. It counts the group's finished tiles of the first pass.
__device__ __forceinline__ unsigned *counter_of(const Job &job, const Turn &turn) {
    return job.counters + 1 + (turn.tile >> job.group_bits);
}

__device__ __forceinline__ void wait_for_first_pass(const Job &job, const Turn &turn) {
    if (!turn.second) return;
    if (thread_index() == 0) wait_for_count(counter_of(job, turn), 1U << job.group_bits);
    __syncthreads();
}

// Called after a barrier that follows the turn's stores.
__device__ __forceinline__ void count_finished(const Job &job, const Turn &turn) {
    if (job.counters && !turn.second && thread_index() == blockDim.x - 1)
        count_up(counter_of(job, turn));
}

// Asks L2 for the features of a tile's rows.
__device__ __forceinline__ void prefetch_features(const Job &job, unsigned tile) {
    const int64_t row = job.first_row_of(tile) + (thread_index() >> job.thread_bits);
    const int64_t column = int64_t{thread_index() % (1U << job.thread_bits)} * 8;
    if (row < job.in.rows && column < job.in.width)
        prefetch(static_cast<const char *>(job.in.data) +
                 (row * job.in.row_stride + column * job.in.column_stride) * job.element_bytes);
}

// One warp finds the block's next turn while the present one runs, and starts to copy its record.
// A launch with no counters draws no tickets, and takes `undrawn` as the next one.
template <typename Real>
__device__ __forceinline__ void look_ahead(const Job &job, unsigned undrawn, Turn *next,
                                           void *record) {
    // The shuffle shows the compiler that a warp stays together, which lets it use uniform
    // registers.
    if (__shfl_sync(~0U, thread_index() / 32, 0) != 1) return;
    const unsigned lane = thread_index() % 32;
    unsigned ticket = undrawn;
    if (job.counters) {
        if (lane == 0) ticket = atomicInc(job.counters, UINT32_MAX);
        ticket = __shfl_sync(~0U, ticket, 0);
    }
    const Turn turn = turn_of(job, ticket);
    if (lane == 0) *next = turn;
    if (turn.tile >= job.tiles) return;
    const unsigned pieces = (job.record_stride << job.twin_bits) * sizeof(Real) / sizeof(uint4);
    const unsigned first = (turn.second * job.tiles + turn.tile) * pieces;
    const uint4 *from = job.records + first;
#pragma unroll 1
    for (unsigned i = lane; i < pieces; i += 32)
        start_copy(static_cast<uint4 *>(record) + i, from + i, true);
    group_copies();
}

// The block starts to copy a pass to shared memory.
__device__ __forceinline__ void hold_pass(const Pass &pass, char *to) {
    const auto copy = [&to](const auto *from, int count) {
        const unsigned bytes = count * unsigned{sizeof *from};
#pragma unroll 1
        for (unsigned i = 16 * thread_index(); i < bytes; i += 16 * blockDim.x)
            start_copy(to + i, reinterpret_cast<const char *>(from) + i, true);
        to += bytes;
    };
    copy(pass.indices, 2);
    copy(pass.rounds, pass.round_count);
    copy(pass.steps, pass.step_count);
    group_copies();
}

// Amplitudes take 64 of a thread's 128 registers. Short states in complex64 have half as many, in
// the smallest blocks; 96 registers are then the fewest that spill next to nothing.
template <typename Real, int R>
struct Occupancy {
    static constexpr bool small = !has_long_states<Real, R>;
    static constexpr int block_threads = 1 << (small ? QDP_MIN_THREAD_BITS : QDP_MAX_THREAD_BITS);
    static constexpr int blocks = small ? 10 : 1;
};

// Each block fills its own records.
template <typename End, typename Real, int R>
__global__ void __launch_bounds__((Occupancy<Real, R>::block_threads), (Occupancy<Real, R>::blocks))
    dense_kernel(const __grid_constant__ Job job) {
    extern __shared__ __attribute__((aligned(16))) char shared[];
    __shared__ unsigned drawn[2]; // the two slots alternate, so that one barrier a tile is enough
    // The barrier also keeps the next tile out of shared memory until every thread has left it.
    const auto next_ticket = [&](unsigned undrawn, unsigned slot) {
        if (job.counters && thread_index() == 0) drawn[slot] = atomicInc(job.counters, UINT32_MAX);
        __syncthreads();
        return job.counters ? drawn[slot] : undrawn;
    };
    if (job.records) { // a small batch; the amplitudes' shared memory is still free
        L1Prefetch prefetch(reinterpret_cast<unsigned *>(shared), blockDim.x << R);
        prefetch.table(job.passes[0].rounds, job.passes[0].round_count);
        prefetch.table(job.passes[0].steps, job.passes[0].step_count);
        prefetch.table(job.passes[0].indices, 2);
    }
    unsigned ticket = next_ticket(blockIdx.x, 1);
    for (unsigned slot = 0; ticket < (job.counters ? 2 * job.tiles : job.tiles); slot ^= 1) {
        const Turn turn = turn_of(job, ticket);
        if (!job.number_bits) prefetch_features(job, ticket + gridDim.x);
        wait_for_first_pass(job, turn);
        run_pass<End>(Tile<Real, R, false>{job, shared, turn, 0});
        ticket = next_ticket(turn.tile + gridDim.x, slot);
        count_finished(job, turn);
    }
}

// An earlier launch has filled the records. A tile's record is copied while the one before runs.
template <typename End, typename Real, int R>
__global__ void __launch_bounds__((Occupancy<Real, R>::block_threads), (Occupancy<Real, R>::blocks))
    prefilled_kernel(const __grid_constant__ Job job) {
    using T = Tile<Real, R, true>;
    extern __shared__ __attribute__((aligned(16))) char shared[];
    __shared__ Turn turns[2];
    const auto wait_for_next_turn = [] {
        wait_for_copies<0>();
        __syncthreads();
    };
    hold_pass(job.passes[0], T::held_pass(job, shared, false));
    if (job.counters) hold_pass(job.passes[1], T::held_pass(job, shared, true));
    look_ahead<Real>(job, blockIdx.x, &turns[0], T::records(job, shared, 0));
    wait_for_next_turn();
    for (unsigned slot = 0; turns[slot].tile < job.tiles; slot ^= 1) {
        const Turn &turn = turns[slot];
        look_ahead<Real>(job, turn.tile + gridDim.x, &turns[slot ^ 1],
                         T::records(job, shared, slot ^ 1));
        wait_for_first_pass(job, turn);
        run_pass<End>(T{job, shared, turn, slot});
        const Turn finished = turn; // a copy, since the slot is reused after the barrier
        wait_for_next_turn();
        count_finished(job, finished);
    }
}

} // namespace qdp::dense
