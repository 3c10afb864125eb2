// Reductions on a GPU. A block's threads are laid out as `inner` neighbouring results, then `along`
// lanes that share each result's values, then further results. So a warp reads neighbouring values
// whichever axis is reduced. The order of a sum depends only on the view's shape and alignment.
#include "kernels/reduce.h"

#include "kernels/cuda/kept.cuh"
#include "kernels/cuda/walk.cuh"

namespace qdp {
namespace {

constexpr int kThreads = 256;
constexpr int kChains = 2; // of loads, which a thread follows side by side

// What one load gives. Values of one or two bytes are loaded as a word of four where they lie side
// by side, either as steps of one result or as neighbouring results.
enum class Load { kValue, kPair, kSteps, kResults };

template <qdp_dtype Dtype, Load Kind>
constexpr int kValues = Kind == Load::kValue || Kind == Load::kPair ? 1 : 4 / sizeof(Stored<Dtype>);

// The sizes count loads, not values.
struct Plan {
    qdp_walk_axis inner, along; // as divisors
    uint32_t chains;            // that the block's threads start at once
    uint32_t half;              // the least power of two that is at least half of `along`
    uint32_t count, length;
    int64_t size, step; // of a value, and from one load of a chain to the next, in bytes
};

// Makes Steps loads of each chain, all before it uses any. With Checked, some may be past the end.
template <qdp_dtype Dtype, Load Kind, int Steps, bool Checked, typename Folded, int Results>
__device__ __forceinline__ void fold_steps(const Plan &plan, uint32_t step,
                                           const char *(&next)[kChains],
                                           Folded (&kept)[kChains][Results]) {
    constexpr int N = Kind == Load::kPair ? 2 : kValues<Dtype, Kind>;
    struct alignas(sizeof(Stored<Dtype>) * N) Word {
        Stored<Dtype> values[N];
    } words[kChains][Steps];
    const uint32_t lanes = plan.along.length;
#pragma unroll
    for (int s = 0; s < Steps; s++) {
#pragma unroll
        for (int c = 0; c < kChains; c++) {
            if (!Checked || step + s * lanes < plan.length)
                words[c][s] = *reinterpret_cast<const Word *>(next[c]);
            next[c] += plan.step * lanes;
        }
    }
#pragma unroll
    for (int s = 0; s < Steps; s++, step += lanes) {
        if (Checked && step >= plan.length) return;
#pragma unroll
        for (int i = 0; i < kChains * kValues<Dtype, Kind>; i++) {
            const int c = i % kChains, k = i / kChains;
            const auto value = value_of<Number<Dtype>, Dtype>(words[c][s].values[k]);
            if constexpr (Kind == Load::kPair)
                kept[c][0].fold_in({value, words[c][s].values[1]}, false);
            else if constexpr (Kind == Load::kSteps)
                kept[c][0].fold_in({value, step * N + k}, true);
            else kept[c][k].fold_in({value, step}, true);
        }
    }
}

// In each round the upper lanes that are left hand their results to the lower ones.
template <typename Folded, int Results>
__device__ __forceinline__ void fold_lanes(const Plan &plan, uint32_t lane,
                                           Folded (&kept)[kChains][Results]) {
    __shared__ Folded handed[kChains * Results][kThreads];
    for (uint32_t half = plan.half; half > 0; half /= 2) {
        if (lane >= half && lane < 2 * half) {
#pragma unroll
            for (int i = 0; i < kChains * Results; i++)
                handed[i][threadIdx.x] = kept[i / Results][i % Results];
        }
        __syncthreads();
        if (lane < half && lane + half < plan.along.length) {
            const uint32_t other = threadIdx.x + half * plan.inner.length;
#pragma unroll
            for (int i = 0; i < kChains * Results; i++)
                kept[i / Results][i % Results].fold_in(handed[i][other], false);
        }
    }
}

template <qdp_fold Fold, qdp_dtype Dtype, Load Kind>
__global__ void __launch_bounds__(kThreads)
    reduce_kernel(const __grid_constant__ qdp_reduce_args args, const __grid_constant__ Plan plan) {
    using Folded = Kept<Fold, Number<Dtype>, Kind == Load::kPair>;
    constexpr int kResults = Kind == Load::kResults ? kValues<Dtype, Kind> : 1; // of a chain
    constexpr int kSteps = sizeof(Stored<Dtype>) <= 4 ? 8 : 4, kLastSteps = 4;
    const uint32_t thread = threadIdx.x, inner = plan.inner.length, along = plan.along.length;
    const uint32_t group = qdp_walk_quotient(&plan.inner, thread);
    const uint32_t outer = qdp_walk_quotient(&plan.along, group), lane = group - outer * along;
    const uint32_t first =
        blockIdx.x * kChains * plan.chains + outer * inner + (thread - group * inner);
    uint32_t items[kChains];
#pragma unroll
    for (int c = 0; c < kChains; c++)
        items[c] = min(first + c * plan.chains, plan.count - 1) * kResults;
    int64_t at[kChains];
    offsets_of(args.in, items, at);

    const char *next[kChains];
    Folded kept[kChains][kResults];
#pragma unroll
    for (int c = 0; c < kChains; c++) {
        next[c] = static_cast<const char *>(args.in.data) + at[c] * plan.size + lane * plan.step;
#pragma unroll
        for (Folded &one : kept[c])
            one = Folded::start(Kind == Load::kSteps ? lane * kValues<Dtype, Kind> : lane);
    }
    uint32_t step = lane;
#pragma unroll 1
    for (; step + (kSteps - 1) * along < plan.length; step += kSteps * along)
        fold_steps<Dtype, Kind, kSteps, false>(plan, step, next, kept);
#pragma unroll 1
    for (; step < plan.length; step += kLastSteps * along)
        fold_steps<Dtype, Kind, kLastSteps, true>(plan, step, next, kept);

    fold_lanes(plan, lane, kept);
    if (lane > 0) return;
#pragma unroll
    for (int k = 0; k < kResults; k++) {
        int64_t starts[kChains] = {};
        if constexpr (Fold == QDP_FOLD_ARGMAX && Kind != Load::kPair)
            offsets_of(args.positions, items, starts);
        offsets_of(args.out, items, at);
#pragma unroll
        for (int c = 0; c < kChains; c++) {
            if (first + c * plan.chains < plan.count)
                qdp_store_folded(&args, Fold, at[c], kept[c][k].result(args, starts[c]));
            items[c]++;
        }
    }
}

Load load_for(const qdp_reduce_args &args, int64_t size) {
    if (args.reads_pairs) return Load::kPair;
    if (size >= 4 || reinterpret_cast<uintptr_t>(args.in.data) % 4) return Load::kValue;
    const int64_t values = 4 / size;
    const qdp_walk_axis *axis = args.in.axis;
    for (int k = 1; k < args.in.axes; k++)
        if (axis[k].stride % values) return Load::kValue;
    if (args.step == 1 && args.length % values == 0 && axis->stride % values == 0)
        return Load::kSteps;
    const bool side_by_side = axis->stride == 1 && axis->length % values == 0;
    return side_by_side && args.step % values == 0 && args.inner % values == 0 ? Load::kResults
                                                                               : Load::kValue;
}

Plan plan_for(const qdp_reduce_args &args, int64_t size, Load kind) {
    const int64_t steps_of_load = kind == Load::kSteps ? 4 / size : 1;
    const int64_t results_of_load = kind == Load::kResults ? 4 / size : 1;
    const int64_t bytes = size * steps_of_load * results_of_load;
    const int64_t count = args.count / results_of_load, length = args.length / steps_of_load;
    const int64_t inner = args.inner / results_of_load <= 64 ? args.inner / results_of_load : 32;
    // Enough lanes read 64 bytes side by side, if each still gets as many. More of them keep a
    // small reduction from using few threads.
    const int64_t for_sectors =
        std::min(qdp_parts_of(64, inner * bytes), qdp_parts_of(length * bytes, 64));
    const int64_t steps = std::clamp<int64_t>(int64_t{args.count} * args.length >> 22, 16, 64);
    const int64_t wanted = std::max(for_sectors, qdp_parts_of(length, steps));
    int64_t along = 1;
    while (along < wanted) along *= 2;
    along = std::min({along, kThreads / inner, length});
    uint32_t half = along > 1;
    while (2 * int64_t{half} < along && half) half *= 2;
    return {qdp_walk_axis_of(inner, 0),
            qdp_walk_axis_of(along, 0),
            static_cast<uint32_t>(kThreads / (inner * along) * inner),
            half,
            static_cast<uint32_t>(count),
            static_cast<uint32_t>(length),
            size,
            args.step * steps_of_load * size};
}

template <qdp_fold Fold, qdp_dtype Dtype>
qdp_status launch_as(const qdp_reduce_args &args, qdp_gpu_queue queue, qdp_error *err) {
    constexpr int64_t size = sizeof(Stored<Dtype>);
    const Load kind = load_for(args, size);
    const Plan plan = plan_for(args, size, kind);
    const Grid grid{blocks_for(plan.count, int64_t{kChains} * plan.chains),
                    plan.chains * plan.along.length};
    if constexpr (Fold == QDP_FOLD_ARGMAX && Dtype == QDP_FLOAT64) {
        if (kind == Load::kPair)
            return launch<reduce_kernel<Fold, Dtype, Load::kPair>>(queue, grid, err, args, plan);
    }
    if constexpr (size < 4) {
        if (kind == Load::kSteps)
            return launch<reduce_kernel<Fold, Dtype, Load::kSteps>>(queue, grid, err, args, plan);
        if (kind == Load::kResults)
            return launch<reduce_kernel<Fold, Dtype, Load::kResults>>(queue, grid, err, args, plan);
    }
    return launch<reduce_kernel<Fold, Dtype, Load::kValue>>(queue, grid, err, args, plan);
}

template <qdp_fold Fold>
qdp_status launch_fold(const qdp_reduce_args &args, qdp_gpu_queue queue, qdp_error *err) {
    qdp_status status = QDP_OK;
    with_real_dtype(args.in.dtype, [&](auto dtype) {
        status = launch_as<Fold, decltype(dtype)::value>(args, queue, err);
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
