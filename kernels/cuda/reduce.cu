// Reductions on a GPU. A block's threads are laid out as `inner` neighbouring results, then `along`
// lanes that share each result's values, then further results. So a warp reads neighbouring values
// whichever axis is reduced. The order of a sum depends on the shape alone.
#include "kernels/reduce.h"

#include <climits>

#include "kernels/cuda/walk.cuh"

namespace qdp {
namespace {

constexpr int kThreads = 256;
constexpr int kResults = 2; // of a thread

struct Lanes {
    qdp_walk_axis inner, along; // as divisors
    uint32_t results;           // that the block's threads take at once
    uint32_t half;              // the least power of two that is at least half of `along`
};

// The cheapest type that holds every value of a dtype.
template <qdp_dtype Dtype>
using Number = std::conditional_t<
    Dtype == QDP_BOOL || Dtype == QDP_INT8 || Dtype == QDP_UINT8 || Dtype == QDP_INT16 ||
        Dtype == QDP_UINT16,
    int,
    std::conditional_t<Dtype == QDP_FLOAT16 || Dtype == QDP_BFLOAT16 || Dtype == QDP_FLOAT32, float,
                       double>>;

// The sum or the best value so far. Without pairs its place is the number of its step.
template <qdp_fold Fold, typename Loaded, bool Pairs>
struct Kept {
    // A part has at most 2^15 values, so an int holds the sum of 16-bit ones.
    using Value = std::conditional_t<Fold == QDP_FOLD_SUM && std::is_same_v<Loaded, float>, double, Loaded>;
    Value value;
    std::conditional_t<Pairs, double, uint32_t> place;

    static __device__ Loaded neutral() {
        const Loaded largest = std::is_same_v<Loaded, int> ? Loaded(INT_MAX) : Loaded(INFINITY);
        return Fold == QDP_FOLD_SUM ? 0 : Fold == QDP_FOLD_MIN ? largest : -largest;
    }

    // A NaN beats every number.
    static __device__ bool beats(Value next, Value earlier) {
        return !(Fold == QDP_FOLD_MIN ? next >= earlier : next <= earlier) & (earlier == earlier);
    }

    // Of equal values the lowest place wins. With `rising`, that is known to be the kept one.
    __device__ void fold_in(Kept next, bool rising) {
        bool wins = beats(next.value, value);
        if (Fold == QDP_FOLD_ARGMAX && !rising) wins |= !beats(value, next.value) & (next.place < place);
        if (Fold == QDP_FOLD_ARGMAX) place = wins ? next.place : place;
        value = Fold == QDP_FOLD_SUM ? value + next.value : wins ? next.value : value;
    }
};

// Loads Steps values of each result, all before it uses any. With Checked, some may be past the end.
template <qdp_dtype Dtype, bool Pairs, int Steps, bool Checked, typename Folded>
__device__ __forceinline__ void fold_steps(const qdp_reduce_args &args, uint32_t lanes,
                                           uint32_t step, const char *(&next)[kResults], int64_t jump,
                                           Folded (&kept)[kResults]) {
    Number<Dtype> values[kResults][Steps];
    double positions[kResults][Steps];
#pragma unroll
    for (int s = 0; s < Steps; s++) {
        const bool inside = !Checked || step + s * lanes < args.length;
#pragma unroll
        for (int r = 0; r < kResults; r++) {
            values[r][s] = inside ? load_as<Number<Dtype>, Dtype>(next[r], 0) : Folded::neutral();
            if constexpr (Pairs) positions[r][s] = inside ? load_as<double, Dtype>(next[r], 1) : INFINITY;
            next[r] += jump;
        }
    }
#pragma unroll
    for (int s = 0; s < Steps; s++) {
#pragma unroll
        for (int r = 0; r < kResults; r++) {
            if constexpr (Pairs) kept[r].fold_in({values[r][s], positions[r][s]}, false);
            else kept[r].fold_in({values[r][s], step + s * lanes}, true);
        }
    }
}

// In each round the upper lanes that are left hand their results to the lower ones.
template <typename Folded>
__device__ __forceinline__ void fold_lanes(const Lanes &lanes, uint32_t lane, Folded (&kept)[kResults]) {
    __shared__ Folded handed[kResults][kThreads];
    for (uint32_t half = lanes.half; half > 0; half /= 2) {
        if (lane >= half && lane < 2 * half) {
#pragma unroll
            for (int r = 0; r < kResults; r++) handed[r][threadIdx.x] = kept[r];
        }
        __syncthreads();
        if (lane < half && lane + half < lanes.along.length) {
#pragma unroll
            for (int r = 0; r < kResults; r++)
                kept[r].fold_in(handed[r][threadIdx.x + half * lanes.inner.length], false);
        }
    }
}

template <qdp_fold Fold, qdp_dtype Dtype, bool Pairs>
__global__ void __launch_bounds__(kThreads)
    reduce_kernel(const __grid_constant__ qdp_reduce_args args, const Lanes lanes, const int size) {
    using Folded = Kept<Fold, Number<Dtype>, Pairs>;
    constexpr int kSteps = sizeof(Number<Dtype>) == 4 ? 8 : 4, kLastSteps = 4;
    const uint32_t thread = threadIdx.x, inner = lanes.inner.length, along = lanes.along.length;
    const uint32_t group = qdp_walk_quotient(&lanes.inner, thread);
    const uint32_t outer = qdp_walk_quotient(&lanes.along, group), lane = group - outer * along;
    const uint32_t first =
        blockIdx.x * kResults * lanes.results + outer * inner + (thread - group * inner);
    uint32_t items[kResults];
#pragma unroll
    for (int r = 0; r < kResults; r++) items[r] = min(first + r * lanes.results, args.count - 1);
    int64_t at[kResults];
    offsets_of(args.in, items, at);

    const char *next[kResults];
    Folded kept[kResults];
#pragma unroll
    for (int r = 0; r < kResults; r++) {
        next[r] = static_cast<const char *>(args.in.data) + (at[r] + lane * args.step) * size;
        kept[r].value = Folded::neutral();
        if constexpr (Pairs) kept[r].place = INFINITY;
        else kept[r].place = lane;
    }
    const int64_t jump = along * args.step * size;
    uint32_t step = lane;
#pragma unroll 1
    for (; step + (kSteps - 1) * along < args.length; step += kSteps * along)
        fold_steps<Dtype, Pairs, kSteps, false>(args, along, step, next, jump, kept);
#pragma unroll 1
    for (; step < args.length; step += kLastSteps * along)
        fold_steps<Dtype, Pairs, kLastSteps, true>(args, along, step, next, jump, kept);

    fold_lanes(lanes, lane, kept);
    if (lane > 0) return;
    int64_t starts[kResults] = {};
    if constexpr (Fold == QDP_FOLD_ARGMAX && !Pairs) offsets_of(args.positions, items, starts);
    offsets_of(args.out, items, at);
#pragma unroll
    for (int r = 0; r < kResults; r++) {
        const auto position = Pairs ? kept[r].place
            : static_cast<double>(args.first_position + starts[r] + static_cast<int64_t>(kept[r].place) * args.position_step);
        if (first + r * lanes.results < args.count)
            qdp_store_folded(&args, Fold, at[r], {static_cast<double>(kept[r].value), position});
    }
}

int knob(const char *name, int value) { return getenv(name) ? atoi(getenv(name)) : value; }

Lanes lanes_for(const qdp_reduce_args &args) {
    const int64_t inner = args.inner <= 64 ? args.inner : 32;
    // Enough lanes read whole sectors. More of them keep a small reduction from using few threads.
    const int64_t steps = std::clamp<int64_t>(int64_t{args.count} * args.length >> 22, 16, 64) * (int64_t{args.count} * args.length >> 25 ? knob("T3", 1) : 1);
    const auto size = static_cast<int64_t>(qdp_dtype_size(args.in.dtype));
    const int64_t for_sectors = std::min(qdp_parts_of(knob("T1", 32), inner * size), qdp_parts_of(args.length, knob("T2", 16)));
    const int64_t wanted = std::max(for_sectors, qdp_parts_of(args.length, steps));
    int64_t along = 1;
    while (along < wanted) along *= 2;
    along = std::min({along, kThreads / inner, int64_t{args.length}});
    uint32_t half = along > 1;
    while (2 * int64_t{half} < along && half) half *= 2;
    return {qdp_walk_axis_of(inner, 0), qdp_walk_axis_of(along, 0),
            static_cast<uint32_t>(kThreads / (inner * along) * inner), half};
}

template <qdp_fold Fold>
qdp_status launch_fold(const qdp_reduce_args &args, qdp_gpu_queue queue, qdp_error *err) {
    const Lanes lanes = lanes_for(args);
    const Grid grid{blocks_for(args.count, int64_t{kResults} * lanes.results),
                    lanes.results * lanes.along.length};
    const auto size = static_cast<int>(qdp_dtype_size(args.in.dtype));
    if constexpr (Fold == QDP_FOLD_ARGMAX) {
        if (args.reads_pairs)
            return launch<reduce_kernel<Fold, QDP_FLOAT64, true>>(queue, grid, err, args, lanes, size);
    }
    qdp_status status = QDP_OK;
    with_real_dtype(args.in.dtype, [&](auto dtype) {
        status = launch<reduce_kernel<Fold, decltype(dtype)::value, false>>(queue, grid, err, args, lanes, size);
    });
    return status;
}

} // namespace
} // namespace qdp

qdp_status qdp_cuda_reduce(const void *packed, qdp_gpu_queue queue, qdp_error *err) {
    using namespace qdp;
    const auto &args = *static_cast<const qdp_reduce_args *>(packed);
    switch (args.fold) {
    case QDP_FOLD_SUM: return launch_fold<QDP_FOLD_SUM>(args, queue, err);
    case QDP_FOLD_MIN: return launch_fold<QDP_FOLD_MIN>(args, queue, err);
    case QDP_FOLD_MAX: return launch_fold<QDP_FOLD_MAX>(args, queue, err);
    default: return launch_fold<QDP_FOLD_ARGMAX>(args, queue, err);
    }
}
