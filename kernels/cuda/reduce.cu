// Reductions on a GPU. A block's threads are laid out as `inner` neighbouring results, then `along`
// lanes that share each result's values, then further results. So a warp reads neighbouring values
// whichever axis is reduced. The order of a sum depends on the shape alone.
#include "kernels/reduce.h"

#include "kernels/cuda/walk.cuh"

namespace qdp {
namespace {

constexpr int kThreads = 256;
constexpr int kResults = 2, kSteps = 4; // a thread has kResults * kSteps loads in flight

struct Lanes {
    qdp_walk_axis inner, along; // as divisors
    uint32_t results;           // that the block's threads take at once
    uint32_t half;              // the least power of two that is at least half of `along`
};

template <qdp_fold Fold, qdp_dtype Dtype, bool Pairs>
__device__ void fold_values(const qdp_reduce_args &args, const uint32_t (&items)[kResults],
                            uint32_t lane, uint32_t lanes, qdp_folded (&kept)[kResults]) {
    using Loaded = std::conditional_t<Dtype == QDP_FLOAT32, float, double>;
    int64_t at[kResults];
    offsets_of(args.in, items, at);
#pragma unroll
    for (int64_t &offset : at) offset += lane * args.step;
    const int64_t jump = lanes * args.step;
    // Without pairs the steps rise, so a tie never wins, and the step's number is position enough.
    uint32_t best[kResults] = {lane, lane};
#pragma unroll 1
    for (uint32_t step = lane; step < args.length; step += kSteps * lanes) {
        Loaded values[kResults][kSteps];
        double positions[kResults][kSteps];
#pragma unroll
        for (int s = 0; s < kSteps; s++) {
#pragma unroll
            for (int r = 0; r < kResults; r++) {
                const bool inside = step + s * lanes < args.length;
                values[r][s] = inside ? load_as<Loaded, Dtype>(args.in.data, at[r])
                                      : static_cast<Loaded>(qdp_fold_start(Fold).value);
                if constexpr (Pairs)
                    positions[r][s] =
                        inside ? load_as<double, Dtype>(args.in.data, at[r] + 1) : INFINITY;
                at[r] += jump;
            }
        }
#pragma unroll
        for (int s = 0; s < kSteps; s++) {
#pragma unroll
            for (int r = 0; r < kResults; r++) {
                const double value = values[r][s];
                if constexpr (Fold == QDP_FOLD_ARGMAX && !Pairs) {
                    if (qdp_beats(Fold, value, kept[r].value))
                        kept[r].value = value, best[r] = step + s * lanes;
                } else {
                    kept[r] =
                        qdp_fold_in(Fold, kept[r], {value, Pairs ? positions[r][s] : 0}, false);
                }
            }
        }
    }
    if constexpr (Fold == QDP_FOLD_ARGMAX && !Pairs) {
        offsets_of(args.positions, items, at);
#pragma unroll
        for (int r = 0; r < kResults; r++)
            kept[r].position =
                static_cast<double>(args.first_position + at[r] + best[r] * args.position_step);
    }
}

template <qdp_fold Fold>
__global__ void __launch_bounds__(kThreads)
    reduce_kernel(const __grid_constant__ qdp_reduce_args args, const Lanes lanes) {
    __shared__ double values[kResults][kThreads];
    __shared__ double positions[kResults][Fold == QDP_FOLD_ARGMAX ? kThreads : 1];
    const uint32_t thread = threadIdx.x, inner = lanes.inner.length, along = lanes.along.length;
    const uint32_t group = qdp_walk_quotient(&lanes.inner, thread);
    const uint32_t outer = qdp_walk_quotient(&lanes.along, group), lane = group - outer * along;
    const uint32_t first =
        blockIdx.x * kResults * lanes.results + outer * inner + (thread - group * inner);
    uint32_t items[kResults];
    qdp_folded kept[kResults];
#pragma unroll
    for (int r = 0; r < kResults; r++) {
        items[r] = min(first + r * lanes.results, args.count - 1);
        kept[r] = qdp_fold_start(Fold);
    }
    if (Fold == QDP_FOLD_ARGMAX && args.reads_pairs) {
        fold_values<Fold, QDP_FLOAT64, true>(args, items, lane, along, kept);
    } else {
        with_real_dtype(args.in.dtype, [&](auto dtype) {
            fold_values<Fold, dtype.value, false>(args, items, lane, along, kept);
        });
    }

    // In each round the upper lanes that are left hand their results to the lower ones.
    for (uint32_t half = lanes.half; half > 0; half /= 2) {
#pragma unroll
        for (int r = 0; r < kResults; r++) {
            if (lane < half || lane >= 2 * half) continue;
            values[r][thread] = kept[r].value;
            if constexpr (Fold == QDP_FOLD_ARGMAX) positions[r][thread] = kept[r].position;
        }
        __syncthreads();
#pragma unroll
        for (int r = 0; r < kResults; r++) {
            if (lane >= half || lane + half >= along) continue;
            const uint32_t other = thread + half * inner;
            kept[r] = qdp_fold_in(
                Fold, kept[r],
                {values[r][other], Fold == QDP_FOLD_ARGMAX ? positions[r][other] : 0}, false);
        }
    }
    if (lane > 0) return;
    int64_t at[kResults];
    offsets_of(args.out, items, at);
#pragma unroll
    for (int r = 0; r < kResults; r++)
        if (first + r * lanes.results < args.count) qdp_store_folded(&args, Fold, at[r], kept[r]);
}

Lanes lanes_for(const qdp_reduce_args &args) {
    const int64_t inner = args.inner <= 64 ? args.inner : 32;
    // Enough lanes read whole sectors. More of them keep a small reduction from using few threads.
    const int64_t steps = std::clamp<int64_t>(int64_t{args.count} * args.length >> 22, 16, 64);
    const int64_t for_sectors = std::min(qdp_parts_of(8, inner), qdp_parts_of(args.length, kSteps));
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
    return launch<reduce_kernel<Fold>>(queue, grid, err, args, lanes);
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
