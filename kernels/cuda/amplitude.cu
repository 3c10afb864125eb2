// Amplitude states on a GPU. A row that fits the registers of a block, or of a cluster of blocks,
// stays there while its norm is summed, and is read once. A longer one takes two passes.
#include "kernels/amplitude.h"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/slice.cuh"

namespace qdp {
namespace {

constexpr int WARP_BITS = 5, WARP = 1 << WARP_BITS;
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

struct Rows {
    qdp_rows in;
    void *out;
    int qubits;
    double pad;
    qdp_squares padding;
    qdp_row_report report;
};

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

// Sums over each group of `lanes` threads in a warp. Addition commutes, so every thread of a group
// gets the same bits.
__device__ qdp_squares add_across_lanes(qdp_squares mine, int lanes) {
    for (int distance = 1; distance < lanes; distance *= 2)
        mine = qdp_add_squares(mine, {__shfl_xor_sync(~0U, mine.sum, distance),
                                      __shfl_xor_sync(~0U, mine.exponent, distance)});
    return mine;
}

// The same for groups up to the size of a block. A kernel may call it only once, since it does not
// wait before it writes its shared memory.
__device__ qdp_squares add_across_block(qdp_squares mine, int lanes) {
    __shared__ qdp_squares of_warp[WARP];
    mine = add_across_lanes(mine, min(lanes, WARP));
    if (lanes <= WARP) return mine;
    const unsigned warp = threadIdx.x / WARP, warps = lanes / WARP;
    if (threadIdx.x % WARP == 0) of_warp[warp] = mine;
    __syncthreads();
    return add_across_lanes(of_warp[(warp & -warps) | (threadIdx.x & (warps - 1))],
                            static_cast<int>(warps));
}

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

// Adds the padding to the squares of a row's values. One of the row's threads reports a bad row.
__device__ qdp_normaliser close_row(const Rows &rows, int64_t row, qdp_squares values,
                                    bool reports) {
    const qdp_squares all = qdp_add_squares(values, rows.padding);
    const qdp_row_fault fault = qdp_squares_fault(all);
    if (fault != QDP_ROW_FINE && reports) qdp_report_row(&rows.report, row, fault);
    return qdp_normaliser_for(all);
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
__global__ void __launch_bounds__(BLOCK, 4) sum_spans(qdp_rows in, Spans spans) {
    constexpr int slots = MANY_SLOTS<Value>;
    const int64_t row = blockIdx.x / spans.count, first = blockIdx.x % spans.count * spans.length;
    const int64_t end = min(first + spans.length, in.width);
    qdp_squares squares = qdp_plain_squares(0);
    for (int64_t column = first; column < end; column += int64_t{BLOCK} * slots) {
        const Slice<Value, double2, slots> slice(in, row, column, end,
                                                 static_cast<int>(threadIdx.x), BLOCK_BITS);
        squares = qdp_add_squares(squares, slice.squares());
    }
    squares = add_across_block(squares, BLOCK);
    if (threadIdx.x == 0) spans.sums[blockIdx.x] = squares;
}

// The second pass. It runs backwards, so that it starts with what the first pass left in L2.
template <typename Value, typename Out>
__global__ void __launch_bounds__(BLOCK, 4) write_long_rows(Rows rows, Spans spans) {
    constexpr int slots = WRITE_SLOTS<Value>;
    const int64_t start = int64_t{gridDim.x - 1 - blockIdx.x} * BLOCK * slots;
    const int64_t row = start >> rows.qubits, first = start - (row << rows.qubits);
    const int lane = static_cast<int>(threadIdx.x);
    const Slice<Value, Out, slots> slice(rows.in, row, first, rows.in.width, lane, BLOCK_BITS);
    qdp_squares squares = qdp_plain_squares(0);
#pragma unroll
    for (int i = 0; i < MOST_SPANS; i += BLOCK)
        if (i + lane < spans.count)
            squares = qdp_add_squares(squares, spans.sums[row * spans.count + i + lane]);
    const qdp_normaliser by =
        close_row(rows, row, add_across_block(squares, BLOCK), first + lane == 0);
    slice.store(static_cast<Out *>(rows.out) + (row << rows.qubits), slots, by, rows.pad);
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
    QDP_TRY(launch<sum_spans<Value>>(queue, {blocks_for(rows.in.rows * spans.count, 1), BLOCK}, err,
                                     rows.in, spans));
    const unsigned blocks =
        blocks_for(rows.in.rows << rows.qubits, int64_t{BLOCK} * WRITE_SLOTS<Value>);
    return launch<write_long_rows<Value, Out>>(queue, {blocks, BLOCK}, err, rows, spans);
}

template <typename Value, typename Out>
qdp_status encode(const qdp_encode_args &args, qdp_gpu_queue queue, qdp_error *err) {
    const int qubits = args.qubits;
    const Rows rows{args.in, args.out, qubits, args.pad, qdp_padding_squares(&args), args.report};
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
               sizeof(qdp_squares);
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
