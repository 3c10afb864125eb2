// What a thread of a reduction keeps for one result, in the cheapest type that is exact enough.
#pragma once

#include <climits>

#include "kernels/cuda/walk.cuh"
#include "kernels/reduce.h"

namespace qdp {

// The cheapest type that holds every value of a dtype.
template <qdp_dtype Dtype>
using Number = std::conditional_t<Dtype >= QDP_FLOAT16,
                                  std::conditional_t<Dtype == QDP_FLOAT64, double, float>,
                                  std::conditional_t<sizeof(Stored<Dtype>) <= 2, int, double>>;

// The sum or the best value so far. Its place is a position with Pairs, and else a step's number.
template <qdp_fold Fold, typename Loaded, bool Pairs>
struct Kept {
    // A stage takes at most 2^14 values for a result, so an int holds the sum of 16-bit ones.
    using Value =
        std::conditional_t<Fold == QDP_FOLD_SUM && std::is_same_v<Loaded, float>, double, Loaded>;
    Value value;
    std::conditional_t<Pairs, double, uint32_t> place;

    static __device__ Kept start(uint32_t first_step) {
        Value largest = INT_MAX;
        if constexpr (!std::is_same_v<Value, int>) largest = INFINITY;
        const Value neutral = Fold == QDP_FOLD_SUM ? 0 : Fold == QDP_FOLD_MIN ? largest : -largest;
        if constexpr (Pairs) return {neutral, INFINITY};
        else return {neutral, first_step};
    }

    // A NaN beats every number.
    static __device__ bool beats(Value next, Value earlier) {
        return !(Fold == QDP_FOLD_MIN ? next >= earlier : next <= earlier) & (earlier == earlier);
    }

    // Of equal values the lowest place wins. With `rising`, that is known to be the kept one.
    __device__ void fold_in(Kept next, bool rising) {
        bool wins = beats(next.value, value);
        if (Fold == QDP_FOLD_ARGMAX && !rising)
            wins |= !beats(value, next.value) & (next.place < place);
        if (Fold == QDP_FOLD_ARGMAX) place = wins ? next.place : place;
        value = Fold == QDP_FOLD_SUM ? value + next.value : wins ? next.value : value;
    }

    // `start` is the result's offset in the walk of positions.
    __device__ qdp_folded result(const qdp_reduce_args &args, int64_t start) const {
        if constexpr (Pairs) return {value, place};
        else
            return {static_cast<double>(value),
                    static_cast<double>(args.first_position + start + place * args.position_step)};
    }
};

} // namespace qdp
