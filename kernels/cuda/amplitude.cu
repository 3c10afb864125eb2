// Amplitude states on a GPU. A row that fits the registers of a block, or of a cluster of blocks,
// stays there while its norm is summed, and is read once. A longer one takes two passes.
#include "kernels/cuda/amplitude_rows.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/memory_ops.cuh"

namespace qdp {
namespace {

constexpr int BLOCK_BITS = 8, BLOCK = 1 << BLOCK_BITS;
constexpr int MOST_BLOCK_BITS = 10, MOST_CLUSTER_BITS = 3;

// A slot holds one value in a thread's registers. Short rows get few slots, so that enough lanes
// share a row to store whole cache lines. Other rows get enough to fill half of a thread's 64
// registers.
constexpr int FEW_SLOTS = 4;
template <typename Value>
constexpr int MANY_SLOTS = 128 / Value::bytes;
template <typename Value>
constexpr int WRITE_SLOTS = MANY_SLOTS<Value> / 2; // the second pass gains from more blocks
template <typename Out>
constexpr int MOST_SHORT_QUBITS = sizeof(Out) == sizeof(float2) ? 7 : 8;

// The most partial sums that a row is cut into. It is large enough that one row fills the card, and
// small enough that every block of the second pass can add them up for itself.
constexpr int MOST_SPANS = 2 * BLOCK;

// The threads that hold a row: 2^lane_bits in each of 2^cluster_bits blocks.
struct Team {
    int lane_bits, cluster_bits;
};

// The first pass cuts a row into `count` spans of `length` values, and gives each to one block.
struct Spans {
    int count;
    int64_t length;
    qdp_squares *sums; // [rows, count]
};

// Tells the cluster that this block has started, so that others may write to its shared memory.
__device__ void join_cluster() {
#if __CUDA_ARCH__ >= 900
    __cluster_barrier_arrive_relaxed();
#else
    __trap();
#endif
}

// Each block writes its total into the others' shared memory, and reads only its own. So a block
// may exit without waiting for the others to finish reading.
__device__ qdp_squares add_across_cluster(qdp_squares of_this_block, [[maybe_unused]] int blocks) {
#if __CUDA_ARCH__ >= 900
    __shared__ qdp_squares of_block[1 << MOST_CLUSTER_BITS];
    __cluster_barrier_wait();
    if (threadIdx.x < blocks)
        static_cast<qdp_squares *>(__cluster_map_shared_rank(
            of_block, threadIdx.x))[__clusterRelativeBlockRank()] = of_this_block;
    __cluster_barrier_arrive();
    __cluster_barrier_wait();
    return add_across_lanes(of_block[threadIdx.x & (blocks - 1)], blocks);
#else
    return of_this_block;
#endif
}

template <typename Value, typename Out, int Slots>
__global__ void __launch_bounds__(1 << MOST_BLOCK_BITS) encode_held_rows(Rows rows, Team team) {
    const bool clustered = Slots > FEW_SLOTS && team.cluster_bits > 0;
    if (clustered) join_cluster();
    const int lanes = 1 << team.lane_bits, lane = static_cast<int>(threadIdx.x) & (lanes - 1);
    const int64_t row =
        (int64_t{blockIdx.x} * blockDim.x + threadIdx.x) >> (team.lane_bits + team.cluster_bits);
    const int share = 1 << (rows.qubits - team.cluster_bits); // each block's columns
    const int first = (static_cast<int>(blockIdx.x) & ((1 << team.cluster_bits) - 1)) * share;
    const bool exists = row < rows.in.rows; // the last block's spare threads still join the sums

    const Slice<Value, Out, Slots> slice(rows.in, row, first, exists ? rows.in.width : 0, lane,
                                         team.lane_bits);
    qdp_squares squares = add_across_block(slice.squares(), lanes);
    if (clustered) squares = add_across_cluster(squares, 1 << team.cluster_bits);
    if (!exists) return;
    const qdp_normaliser by = close_row(rows, row, squares, first + lane == 0);
    slice.store(static_cast<Out *>(rows.out) + (row << rows.qubits), share >> team.lane_bits, by,
                rows.pad);
}

template <typename Value>
__device__ __forceinline__ void sum_span(const qdp_rows &in, const Spans &spans, unsigned span) {
    constexpr int slots = MANY_SLOTS<Value>;
    const int64_t row = span / spans.count, first = span % spans.count * spans.length;
    const int64_t end = min(first + spans.length, in.width);
    qdp_squares squares = qdp_plain_squares(0);
    for (int64_t column = first; column < end; column += int64_t{BLOCK} * slots) {
        const Slice<Value, double2, slots> slice(in, row, column, end,
                                                 static_cast<int>(threadIdx.x), BLOCK_BITS);
        squares = qdp_add_squares(squares, slice.squares());
    }
    squares = add_across_block(squares, BLOCK);
    if (threadIdx.x == 0) spans.sums[span] = squares;
}

// Writes a block's amplitudes from column `first` on. `ready` returns once the row's sums are.
template <typename Value, typename Out, bool LastUse, typename Ready>
__device__ __forceinline__ void write_piece(const Rows &rows, const Spans &spans, int64_t row,
                                            int64_t first, Ready ready) {
    constexpr int slots = WRITE_SLOTS<Value>;
    const int lane = static_cast<int>(threadIdx.x);
    const Slice<Value, Out, slots, LastUse> slice(rows.in, row, first, rows.in.width, lane,
                                                  BLOCK_BITS);
    ready();
    qdp_squares squares = qdp_plain_squares(0);
#pragma unroll
    for (int i = 0; i < MOST_SPANS; i += BLOCK)
        if (i + lane < spans.count)
            squares = qdp_add_squares(squares, spans.sums[row * spans.count + i + lane]);
    const qdp_normaliser by =
        close_row(rows, row, add_across_block(squares, BLOCK), first + lane == 0);
    slice.store(static_cast<Out *>(rows.out) + (row << rows.qubits), slots, by, rows.pad);
}

template <typename Value>
__global__ void __launch_bounds__(BLOCK, 4) sum_spans(qdp_rows in, Spans spans) {
    sum_span<Value>(in, spans, blockIdx.x);
}

// The second pass. It runs backwards, so that it starts with what the first pass left in L2.
template <typename Value, typename Out>
__global__ void __launch_bounds__(BLOCK, 4) write_long_rows(Rows rows, Spans spans) {
    const int64_t start = int64_t{gridDim.x - 1 - blockIdx.x} * BLOCK * WRITE_SLOTS<Value>;
    const int64_t row = start >> rows.qubits;
    write_piece<Value, Out, false>(rows, spans, row, start - (row << rows.qubits), [] {});
}

// Each step of the shared launch sums one span, and writes the `pieces` of the span `lag` before
// it.
struct Steps {
    unsigned pieces, lag;
    unsigned *counters; // the tickets drawn, then each row's finished spans
};

// Both passes in one launch, so that the second finds a row in L2. Blocks draw tickets, and wait
// only for those with earlier ones, which are running already.
template <typename Value, typename Out>
__global__ void __launch_bounds__(BLOCK, 4) sum_and_write(Rows rows, Spans spans, Steps steps) {
    __shared__ unsigned ticket;
    if (threadIdx.x == 0) ticket = atomicInc(steps.counters, UINT32_MAX);
    __syncthreads();
    const unsigned step = ticket / (steps.pieces + 1), piece = ticket % (steps.pieces + 1);
    unsigned *finished = steps.counters + 1;
    if (piece == steps.pieces) {
        if (step >= rows.in.rows * spans.count) return;
        sum_span<Value>(rows.in, spans, step);
        if (threadIdx.x == 0) count_up(finished + step / spans.count);
        return;
    }
    if (step < steps.lag) return;
    const unsigned row = (step - steps.lag) / spans.count, span = (step - steps.lag) % spans.count;
    const int64_t first = int64_t{span * steps.pieces + piece} * BLOCK * WRITE_SLOTS<Value>;
    if (first >> rows.qubits) return;
    write_piece<Value, Out, true>(rows, spans, row, first, [&] {
        if (threadIdx.x == 0) wait_for_count(finished + row, spans.count);
        __syncthreads();
    });
}

// log2, rounded down.
constexpr int bits_of(int count) { return count <= 1 ? 0 : 1 + bits_of(count / 2); }

// log2 of the number of threads that it takes to hold a row.
template <typename Value>
int thread_bits(int qubits) {
    return qubits - bits_of(MANY_SLOTS<Value>);
}

int most_cluster_bits(const qdp_traits &traits) {
    return std::min(bits_of(traits.cluster_blocks), MOST_CLUSTER_BITS);
}

// A block of the largest size has a multiprocessor to itself, which leaves memory idle while the
// block sums. For values of one or two bytes, that costs more than reading the row twice.
template <typename Value>
bool fits_registers(const qdp_encode_args &args, const qdp_traits &traits) {
    const int block_bits = MOST_BLOCK_BITS - (qdp_dtype_size(args.in.dtype) <= 2 ? 1 : 0);
    return thread_bits<Value>(args.qubits) <= block_bits + most_cluster_bits(traits);
}

// Prefers a cluster of small blocks, so that one block can load while another on the same
// multiprocessor stores.
Team team_of(int thread_bits, const qdp_traits &traits) {
    const int cluster_bits = std::clamp(thread_bits - BLOCK_BITS, 0, most_cluster_bits(traits));
    return {thread_bits - cluster_bits, cluster_bits};
}

template <typename Value>
Spans spans_of(int64_t width, void *scratch) {
    constexpr int64_t tile = int64_t{BLOCK} * MANY_SLOTS<Value>;
    const int64_t length = (width + tile * MOST_SPANS - 1) / (tile * MOST_SPANS) * tile;
    return {static_cast<int>((width + length - 1) / length), length,
            static_cast<qdp_squares *>(scratch)};
}

template <typename Value, typename Out, int Slots>
qdp_status encode_in_one_pass(const Rows &rows, Team team, qdp_gpu_queue queue, qdp_error *err) {
    const unsigned threads = 1U << std::max(team.lane_bits, BLOCK_BITS);
    const unsigned blocks =
        blocks_for(rows.in.rows << (team.lane_bits + team.cluster_bits), threads);
    return launch<encode_held_rows<Value, Out, Slots>>(
        queue, {blocks, threads, 0, 1U << team.cluster_bits}, err, rows, team);
}

template <typename Value, typename Out>
qdp_status encode_in_two_passes(const Rows &rows, void *scratch, qdp_gpu_queue queue,
                                qdp_error *err) {
    const Spans spans = spans_of<Value>(rows.in.width, scratch);
    const unsigned pieces =
        blocks_for(int64_t{1} << rows.qubits, int64_t{BLOCK} * WRITE_SLOTS<Value> * spans.count);
    // The writing stays a row behind, and as many blocks again as the device holds at once.
    const unsigned lag = spans.count + 4 * queue.traits->processors / (pieces + 1);
    const int64_t all_spans = rows.in.rows * spans.count;
    // Sharing a launch pays where the second read is much of the traffic, and where the rows that
    // wait for it take little of L2, through which the states pass too.
    const size_t value_bytes = qdp_dtype_size(rows.in.dtype);
    const bool pays = 4 * value_bytes * rows.in.width >= sizeof(Out) << rows.qubits &&
                      3 * value_bytes * lag * spans.length <= queue.traits->cache_bytes;
    if (pays && all_spans > int64_t{2} * lag) {
        const Steps steps{pieces, lag, reinterpret_cast<unsigned *>(spans.sums + all_spans)};
        QDP_TRY(check(cudaMemsetAsync(steps.counters, 0, (rows.in.rows + 1) * sizeof(unsigned),
                                      static_cast<cudaStream_t>(queue.stream)),
                      "clearing a launch's counters", err));
        const Grid grid{blocks_for((all_spans + lag) * (pieces + 1), 1), BLOCK};
        return launch<sum_and_write<Value, Out>>(queue, grid, err, rows, spans, steps);
    }
    QDP_TRY(launch<sum_spans<Value>>(queue, {blocks_for(rows.in.rows * spans.count, 1), BLOCK}, err,
                                     rows.in, spans));
    const unsigned blocks =
        blocks_for(rows.in.rows << rows.qubits, int64_t{BLOCK} * WRITE_SLOTS<Value>);
    return launch<write_long_rows<Value, Out>>(queue, {blocks, BLOCK}, err, rows, spans);
}

template <typename Value, typename Out>
qdp_status encode(const qdp_encode_args &args, qdp_gpu_queue queue, qdp_error *err) {
    const int qubits = args.qubits;
    const Rows rows = rows_of(args);
    if (qubits <= MOST_SHORT_QUBITS<Out>) {
        // Use at least two lanes if the row allows, so that each store fills a 32-byte sector.
        const int run_bits = bits_of(Slice<Value, Out, FEW_SLOTS>::run);
        const Team team{std::max(qubits - bits_of(FEW_SLOTS), std::min(qubits - run_bits, 1)), 0};
        return encode_in_one_pass<Value, Out, FEW_SLOTS>(rows, team, queue, err);
    }
    if (!fits_registers<Value>(args, *queue.traits))
        return encode_in_two_passes<Value, Out>(rows, args.scratch, queue, err);
    const Team team = team_of(thread_bits<Value>(qubits), *queue.traits);
    return encode_in_one_pass<Value, Out, MANY_SLOTS<Value>>(rows, team, queue, err);
}

} // namespace
} // namespace qdp

size_t qdp_cuda_amplitude_scratch(const qdp_encode_args *args, const qdp_traits *traits) {
    return qdp::with_held(args->in.dtype, [&](auto value) -> size_t {
        using Value = decltype(value);
        if (qdp::fits_registers<Value>(*args, *traits)) return 0;
        return args->in.rows * qdp::spans_of<Value>(args->in.width, nullptr).count *
                   sizeof(qdp_squares) +
               (args->in.rows + 1) * sizeof(unsigned);
    });
}

qdp_status qdp_cuda_amplitude(const void *arguments, qdp_gpu_queue queue, qdp_error *err) {
    const auto &args = *static_cast<const qdp_encode_args *>(arguments);
    return qdp::with_held(args.in.dtype, [&](auto value) {
        using Value = decltype(value);
        return args.dtype == QDP_COMPLEX64 ? qdp::encode<Value, float2>(args, queue, err)
                                           : qdp::encode<Value, double2>(args, queue, err);
    });
}
