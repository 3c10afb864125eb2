// The dense engine on a GPU. A block takes a tile, or several short rows, through one pass:
// it works out the row's record in shared memory, then runs the pass's rounds in registers.
#include "kernels/cuda/dense_pass.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/memory_ops.cuh"
#include "kernels/dense.h"
#include "kernels/span.h"

namespace qdp::dense {
namespace {

// Without tickets, each block takes tiles at a fixed stride. The grid holds several waves of
// blocks, so that the multiprocessors finish at about the same time.
constexpr unsigned waves = 16;

// Asks L2 for the features of the tile that this block takes next.
__device__ __forceinline__ void prefetch_features(const Job &job, unsigned number) {
    const int64_t row = (int64_t{number} << job.row_bits) + (thread_index() >> job.thread_bits);
    const int64_t column = int64_t{thread_index() % (1U << job.thread_bits)} * 8;
    if (row < job.in.rows && column < job.in.width)
        prefetch(static_cast<const char *>(job.in.data) +
                 (row * job.in.row_stride + column * job.in.column_stride) * job.element_bytes);
}

struct Turn {
    unsigned tile;
    bool second; // the later of the launch's two passes
};

// The first pass runs `lag` tiles ahead; then the two alternate until it is done.
__device__ __forceinline__ Turn turn_of(const Job &job, unsigned ticket) {
    if (!job.counters || ticket < job.lag) return {ticket, false};
    const unsigned rest = ticket - job.lag;
    if (rest >= 2 * (job.tiles - job.lag)) return {ticket - job.tiles, true};
    return rest % 2 ? Turn{rest / 2, true} : Turn{job.lag + rest / 2, false};
}

// Amplitudes take 64 of a thread's 128 registers. Short states in complex64 have half as many, in
// the smallest blocks; 96 registers are then the fewest that spill next to nothing.
template <typename Real, int R>
struct Occupancy {
    static constexpr bool small = sizeof(Real) << R == 64;
    static constexpr int block_threads = 1 << (small ? QDP_MIN_THREAD_BITS : QDP_MAX_THREAD_BITS);
    static constexpr int blocks = small ? 10 : 1;
};

// With two passes, blocks draw tickets. A tile waits only for tiles with earlier tickets, whose
// blocks are already running, so the launch ends however few blocks the device holds at once.
template <typename End, typename Real, int R>
__global__ void __launch_bounds__((Occupancy<Real, R>::block_threads), (Occupancy<Real, R>::blocks))
    dense_kernel(const __grid_constant__ Job job) {
    extern __shared__ __attribute__((aligned(16))) char shared[];
    __shared__ unsigned drawn[2]; // the two slots alternate, so that one barrier a tile is enough
    unsigned *finished = job.counters + 1;
    // The barrier also keeps the next tile out of shared memory until every thread has left it.
    const auto next_ticket = [&](unsigned undrawn, unsigned slot) {
        if (job.counters && thread_index() == 0) drawn[slot] = atomicInc(job.counters, UINT32_MAX);
        __syncthreads();
        return job.counters ? drawn[slot] : undrawn;
    };
    unsigned ticket = next_ticket(blockIdx.x, 1);
    for (unsigned slot = 0; ticket < (job.counters ? 2 * job.tiles : job.tiles); slot ^= 1) {
        const Turn turn = turn_of(job, ticket);
        if (!job.number_bits) prefetch_features(job, ticket + gridDim.x);
        if (turn.second) {
            if (thread_index() == 0)
                wait_for_count(finished + (turn.tile >> job.group_bits), 1U << job.group_bits);
            __syncthreads();
        }
        run_pass<End>(Tile<Real, R>(job, shared, job.passes[turn.second], turn.tile));
        ticket = next_ticket(turn.tile + gridDim.x, slot);
        if (job.counters && !turn.second && thread_index() == blockDim.x - 1)
            count_up(finished + (turn.tile >> job.group_bits));
    }
}

Pass pass_of(const qdp_encode_args &args, const qdp_dense_program &on_device, int number) {
    const auto *header = static_cast<const qdp_dense_header *>(args.program);
    const qdp_pass &pass = qdp_dense_locate(header, header).passes[number];
    return {pass.pivots, on_device.rounds + pass.first_round, on_device.steps + pass.steps.first,
            pass.start, pass.end};
}

Job job_of(const qdp_encode_args &args) {
    const auto &header = *static_cast<const qdp_dense_header *>(args.program);
    Job job{};
    job.program = qdp_dense_locate(&header, args.device_program);
    job.in = args.in;
    job.out = args.out;
    job.report = args.report;
    job.qubits = args.qubits;
    job.row_bits = header.row_bits;
    job.number_bits = std::max(args.qubits - header.tile_bits, 0);
    job.thread_bits = header.tile_bits - header.register_bits;
    job.record_stride = qdp_record_stride(&header);
    job.element_bytes = static_cast<int>(qdp_dtype_size(args.in.dtype));
    job.bits = header.bits;
    job.rough_phases = header.rough_phases;
    job.tiles = blocks_for(args.in.rows, int64_t{1} << job.row_bits) << job.number_bits;
    return job;
}

template <typename End, typename Real, int R>
qdp_status run_passes(const qdp_encode_args &args, const qdp_reading &reading, qdp_gpu_queue queue,
                      qdp_error *err) {
    const auto &header = *static_cast<const qdp_dense_header *>(args.program);
    Job job = job_of(args);
    job.reading = reading;
    const unsigned threads = 1U << (job.thread_bits + job.row_bits);
    const size_t shared_bytes = qdp_dense_shared_bytes(&header, args.dtype, reading.kind);
    // The blocks that the device holds at once. The second pass of a launch stays that far behind
    // the end of a group in the first, so that it seldom waits.
    const unsigned resident = queue.traits->processors * Occupancy<Real, R>::blocks *
                              Occupancy<Real, R>::block_threads / threads;
    for (int pass = 0; pass < header.pass_count; pass += job.counters ? 2 : 1) {
        bool paired = pass + 1 < header.pass_count;
        for (int i = 0; i <= paired; i++) job.passes[i] = pass_of(args, job.program, pass + i);
        if (paired) {
            // Neither pass mixes amplitudes that differ above its highest pivot.
            const uint64_t pivots = job.passes[0].pivots | job.passes[1].pivots;
            job.group_bits = qdp_highest_bit(pivots) + 1 - header.tile_bits;
            job.lag = (1U << job.group_bits) + resident;
            paired = job.lag < job.tiles;
        }
        job.counters = paired ? static_cast<unsigned *>(args.scratch) : nullptr;
        if (paired)
            QDP_TRY(check(cudaMemsetAsync(job.counters, 0,
                                          ((job.tiles >> job.group_bits) + 1) * sizeof(unsigned),
                                          static_cast<cudaStream_t>(queue.stream)),
                          "clearing a launch's counters", err));
        const Grid grid{std::min(job.tiles, paired ? resident : waves * resident), threads,
                        shared_bytes};
        QDP_TRY((launch<dense_kernel<End, Real, R>>(queue, grid, err, job)));
    }
    return QDP_OK;
}

template <typename End>
qdp_status run(const qdp_encode_args &args, const qdp_reading &reading, qdp_gpu_queue queue,
               qdp_error *err) {
    if (args.dtype == QDP_COMPLEX128) return run_passes<End, double, 4>(args, reading, queue, err);
    if (static_cast<const qdp_dense_header *>(args.program)->register_bits == 4)
        return run_passes<End, float, 4>(args, reading, queue, err);
    return run_passes<End, float, 5>(args, reading, queue, err);
}

} // namespace
} // namespace qdp::dense

qdp_status qdp_cuda_dense(const void *arguments, qdp_gpu_queue queue, qdp_error *err) {
    const auto &args = *static_cast<const qdp_encode_args *>(arguments);
    return qdp::dense::run<qdp::dense::Store>(args, {}, queue, err);
}

qdp_status qdp_cuda_read_dense(const void *arguments, qdp_gpu_queue queue, qdp_error *err) {
    const auto &args = *static_cast<const qdp_read_rows_args *>(arguments);
    return qdp::dense::run<qdp::dense::Read>(args.encode, args.reading, queue, err);
}
