// A thread block's share of the inner products: one part of the states of a block of the matrix.
// This holds its sums and writes them. The kernels for tensor cores add the products.
#pragma once

#include "kernels/cuda/inner_formats.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/memory_ops.cuh"
#include "kernels/cuda/overlap_block.cuh"
#include "kernels/cuda/registers.cuh"

namespace qdp::inner {

// A block of the matrix, which Down x Across warps share. Shared memory holds some stages of its
// states, each of `Lines` lines of a state. `Resident` such blocks fit a multiprocessor.
template <int Rows, int Columns, int Down, int Across, int Lines, int Stages, int Resident>
struct Shape {
    static constexpr int rows = Rows, columns = Columns, down = Down, across = Across;
    static constexpr int lines = Lines, stages = Stages, resident = Resident;
    static constexpr int threads = 32 * Down * Across, states = Rows + Columns;
    static constexpr int warp_rows = Rows / Down, warp_columns = Columns / Across;
    static constexpr int stage_bytes = states * Lines * QDP_LINE_BYTES;
};

// `height` and `width` are those of all the tile's blocks. The last ones may be smaller.
struct Place {
    int64_t top, left, part;
    int height, width;
};

template <typename Format, typename S>
struct Block {
    using Layout = S;
    using Real = typename Format::Real;
    using C = Complex<Real>;
    static constexpr bool narrows = Format::narrows;
    // Memory bounds such a block. Only these take a plan that is `striped`.
    static constexpr bool few_columns = narrows && S::columns <= QDP_FEW_COLUMNS;
    static constexpr int M = S::warp_rows / 16, N = S::warp_columns / 8;
    static constexpr int stage_length = S::lines * QDP_LINE_BYTES / Format::amplitude_bytes;
    // A stretch is the amplitudes whose products are added up in registers.
    static constexpr int stretch = sizeof(Real) == sizeof(double) ? 4096 : 1024;
    static constexpr int stretch_stages = stretch / stage_length;

    struct Shared {
        union {
            alignas(16) char stages[S::stages][S::stage_bytes];
            OverlapBlock<Real, S::rows, S::columns, S::threads> squares;
        };
        Real lifts[S::states];
    };

    const qdp_square_args &square;
    const qdp_inner_plan &plan;
    Shared &memory;
    int64_t top, left, part;
    int rows, columns, length; // those of the block that exist
    int width;
    int warp_top, warp_left; // of its first 16 rows and 8 columns
    typename Format::Sums sums[M][N];

    __device__ __forceinline__ Block(const qdp_inner_args &args, Shared &shared, const Place &place)
        : square(args.square), plan(args.plan), memory(shared), top(place.top), left(place.left),
          part(place.part), rows(static_cast<int>(min(square.rows - top, int64_t{place.height}))),
          columns(static_cast<int>(min(square.columns - left, int64_t{place.width}))),
          length(static_cast<int>(length_of_part())), width(place.width),
          warp_top(thread() / 32 / S::across * 16), warp_left(thread() / 32 % S::across * 8) {
        for (int i = thread(); i < S::states; i += S::threads)
            memory.lifts[i] = Format::lift(i < S::rows ? square.a : square.b, state_of(i));
    }

    static __device__ __forceinline__ int thread() { return static_cast<int>(threadIdx.x); }
    // The warps' rows and columns are interleaved, so a half-empty block halves every warp's work.
    __device__ __forceinline__ int top_of(int m) const { return warp_top + 16 * S::down * m; }
    __device__ __forceinline__ int left_of(int n) const { return warp_left + 8 * S::across * n; }
    __device__ __forceinline__ bool is_striped() const { return few_columns && plan.striped; }
    __device__ __forceinline__ int stages() const {
        return (length + stage_length - 1) / stage_length;
    }
    __device__ __forceinline__ int64_t pitch() const {
        return square.states.pitch * Format::amplitude_bytes;
    }

    // The start of the part in the state of one of the block's rows, or of one of its columns.
    __device__ __forceinline__ const char *part_of(bool column, int i) const {
        return static_cast<const char *>(column ? square.states.b : square.states.a) +
               ((column ? left : top) + i) * pitch() +
               part * (is_striped() ? QDP_STRIPE : plan.part_length) * Format::amplitude_bytes;
    }

    template <typename AddStage>
    static __device__ __forceinline__ void each_stage(int stage, int end, AddStage add_stage) {
#pragma unroll 1
        do add_stage(stage);
        while (++stage < end);
    }

    // Calls add_stretch(first, end) for the stages of each stretch, and then writes the block's
    // entries or its part of their sums. One long sum would drift, so each stretch's is set aside.
    template <typename AddStretch>
    __device__ __forceinline__ void add_stretches(AddStretch add_stretch) {
        // Where the registers are full, an index that the compiler cannot know keeps these in local
        // memory. Elsewhere they stay in registers, since even a few writes slow the reads down.
        constexpr bool has_room = few_columns && M * N <= 4 && S::threads * S::resident <= 256;
        C local[M * N * 4];
        C *earlier = local + (has_room ? 0 : blockIdx.y);
        const int count = stages();
#pragma unroll 1
        for (int stage = 0;;) {
            const int end = min(stage + stretch_stages, count);
#pragma unroll
            for (int k = 0; k < M * N; k++) sums[k / N][k % N] = {};
            add_stretch(stage, end);
            stage = end;
            if (stage == count) break;
            if (stage > stretch_stages) each_sum<true>(earlier, Keep{});
            else each_sum<false>(earlier, Keep{});
        }
        finish(earlier);
    }

    template <typename AddStage>
    __device__ __forceinline__ void add_stages(AddStage add_stage) {
        add_stretches([&](int first, int end) { each_stage(first, end, add_stage); });
    }

  private:
    // Only a part's last stripe can be short or missing.
    __device__ __forceinline__ int64_t length_of_part() const {
        if (!is_striped())
            return min(plan.part_length, square.states.length - part * plan.part_length);
        const int64_t before = plan.part_length - QDP_STRIPE;
        const int64_t rest = square.states.length - before * plan.parts - part * QDP_STRIPE;
        return before + max(int64_t{0}, min(rest, int64_t{QDP_STRIPE}));
    }

    __device__ __forceinline__ void finish(C *earlier) {
        wait_for_copies<0>();
        __syncthreads();
        for (int i = thread(); i < S::states; i += S::threads)
            memory.lifts[i] = Format::drop(i < S::rows ? square.a : square.b, state_of(i));
        __syncthreads();
        if (length > stretch) write<true>(earlier);
        else write<false>(earlier);
        if (!qdp_sums_in_scratch(&square, &plan)) memory.squares.store(square, top, left, columns);
    }

    struct Keep {
        __device__ __forceinline__ void operator()(int, int, C sum, C &place) const {
            if (Format::imaginary) place = sum;
            else place.x = sum.x;
        }
    };

    // The number in the tile of the block's state i, where rows come before columns.
    __device__ __forceinline__ int64_t state_of(int i) const {
        return i < S::rows ? top + min(i, rows - 1) : left + min(i - S::rows, columns - 1);
    }

    // Calls body(i, j, sum, place) for each of the thread's entries. With `Add`, the sum includes
    // the one at `place`.
    template <bool Add, typename Body>
    __device__ __forceinline__ void each_sum(C *earlier, Body body) const {
        const int lane = static_cast<int>(thread_index() % 32);
#pragma unroll
        for (int k = 0; k < M * N * 4; k++) {
            const int m = k / 4 / N, n = k / 4 % N;
            if (narrows && 8 * S::across * n >= width) continue;
            C sum = sums[m][n].at(k % 4);
            if (Add) sum = {sum.x + earlier[k].x, Format::imaginary ? sum.y + earlier[k].y : 0};
            body(top_of(m) + k % 4 / 2 * 8 + lane / 4, left_of(n) + lane % 4 * 2 + k % 2, sum,
                 earlier[k]);
        }
    }

    template <bool Add>
    __device__ __forceinline__ void write(C *earlier) {
        const auto dropped = [this](int i, int j, C sum) {
            const Real of_row = memory.lifts[i], of_column = memory.lifts[S::rows + j];
            return C{sum.x * of_row * of_column, plan.paired ? 0 : sum.y * of_row * of_column};
        };
        if (!qdp_sums_in_scratch(&square, &plan)) {
            const Real most = memory.squares.most(square);
            each_sum<Add>(earlier, [&](int i, int j, C sum, C &) {
                const C product = dropped(i, j, sum);
                memory.squares.set(i, j, fma(product.x, product.x, product.y * product.y), most);
            });
            return;
        }
        C *corner = static_cast<C *>(square.states.scratch) +
                    (part * square.rows + top) * square.columns + left;
        each_sum<Add>(earlier, [&](int i, int j, C sum, C &) {
            if (i < rows && j < columns) corner[i * square.columns + j] = dropped(i, j, sum);
        });
    }
};

struct Cuts {
    unsigned down, across;
    int height, width;
};

template <typename Products>
__device__ __forceinline__ void run_block(const qdp_inner_args &args, const Cuts &cuts,
                                          unsigned number) {
    extern __shared__ __attribute__((aligned(16))) char shared[];
    const unsigned blocks = cuts.down * cuts.across, block = number % blocks;
    const int height = Products::few_columns ? cuts.height : Products::Layout::rows;
    const Place place{int64_t{block / cuts.across} * height,
                      int64_t{block % cuts.across} * cuts.width, number / blocks, height,
                      cuts.width};
    if (args.square.triangle && place.top >= place.left + place.width) return;
    char *aligned = shared + (0 - shared_address(shared)) % Products::alignment;
    Products(args, *reinterpret_cast<typename Products::Shared *>(aligned), place).run();
}

// Thread blocks that run together take the same part, and so share their states in L2. `Products`
// is a Block with a method `run`, and the alignment that it needs of its shared memory. With
// `Strides`, the grid may be smaller than the work.
template <typename Products, bool Strides>
__global__ void __launch_bounds__(Products::Layout::threads, Products::Layout::resident)
    block_kernel(const __grid_constant__ qdp_inner_args args, const Cuts cuts) {
    for (unsigned number = blockIdx.x;; number += gridDim.x) {
        run_block<Products>(args, cuts, number);
        if (!Strides || number + gridDim.x >= args.plan.parts * cuts.down * cuts.across) return;
        __syncthreads();
    }
}

template <typename Products>
constexpr size_t shared_bytes = sizeof(typename Products::Shared) + Products::alignment - 16;

template <typename Products>
bool fits(qdp_gpu_queue queue) {
    return Products::Layout::resident * shared_bytes<Products> <= queue.traits->shared_bytes;
}

template <typename Products, int Capability = 0, bool Strides = false>
qdp_status run_blocks(const qdp_inner_args &args, qdp_gpu_queue queue, qdp_error *err,
                      unsigned most_blocks = UINT32_MAX) {
    using S = typename Products::Layout;
    const auto needed =
        static_cast<int>(std::min<int64_t>(args.block.columns, args.square.columns));
    const int width = Products::narrows ? std::min(needed, S::columns) : S::columns;
    const int height = args.plan.striped ? std::min(args.block.rows, S::rows) : S::rows;
    const Cuts cuts{blocks_for(args.square.rows, height), blocks_for(args.square.columns, width),
                    height, width};
    const unsigned blocks = blocks_for(args.plan.parts * cuts.down * cuts.across, 1);
    const Grid grid{std::min(blocks, most_blocks), S::threads, shared_bytes<Products>};
    return launch<block_kernel<Products, Strides>, Capability>(queue, grid, err, args, cuts);
}

// Runs the products of complex128 states.
qdp_status run_doubles(const qdp_inner_args &args, qdp_gpu_queue queue, qdp_error *err);
// Runs the products of a plan with `warpgroups`.
qdp_status run_warpgroups(const qdp_inner_args &args, qdp_gpu_queue queue, qdp_error *err);

} // namespace qdp::inner
