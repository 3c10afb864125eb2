// What all readings share: the slices of a block's amplitudes, and the writing of results.
// kernels/reading.h explains the words that are used here.
#pragma once

#include "kernels/cuda/registers.cuh"
#include "kernels/reading.h"
#include "kernels/rounding.h"

namespace qdp {

// The states, or the tile of one, that a block holds.
struct HeldStates {
    char *amplitudes; // 2^block_bits of them, each at its qdp_reading_place
    void *sums;       // of qdp_sums_bytes
    int block_bits;
    int64_t first_row;
    int rows;
    uint64_t tile = 0, origin = 0; // the tile's number within its state, and its first index
};

template <typename Real>
class ReadingBlock {
  public:
    __device__ __forceinline__ ReadingBlock(const qdp_reading &of, const HeldStates &states)
        : reading(of), held(states), lane_bits(qdp_group_lane_bits(of.bits)),
          slices(1U << (states.block_bits - R)), stride(qdp_group_sums(of.kind, of.bits)) {}

  protected:
    using C = Complex<Real>;
    static constexpr int R = QDP_SLICE_BITS, kSlice = 1 << R, kShift = sizeof(C) == 8 ? 3 : 4;

    const qdp_reading &reading;
    const HeldStates &held;
    int lane_bits;
    unsigned slices;
    int stride; // of the groups' sums

    __device__ __forceinline__ C &at(unsigned offset) const {
        return *reinterpret_cast<C *>(held.amplitudes + offset);
    }

    static __device__ __forceinline__ Real weight(C x) { return x.x * x.x + x.y * x.y; }

    // The loop's count is plainly the same for all threads, which keeps shuffles cheap.
    template <typename Body>
    __device__ __forceinline__ void each_slice(Body body) const {
#pragma unroll 1
        for (unsigned first = 0; first < slices; first += blockDim.x) body(first + thread_index());
    }

    // Visits the slice whose amplitudes differ in the four bits from `low` on.
    template <typename Body>
    __device__ __forceinline__ void each_adjacent(unsigned slice, int low, Body body) const {
        const unsigned below = slice & ((1U << low) - 1);
        unsigned steps[R];
#pragma unroll
        for (int j = 0; j < R; j++) steps[j] = qdp_reading_place(1U << (low + j));
        walk<R, kShift>(qdp_reading_place((slice - below) << R | below), steps,
                        [&](int i, unsigned offset) { body(i, at(offset)); });
    }

    __device__ __forceinline__ Real *sums_of(unsigned slice) const {
        return static_cast<Real *>(held.sums) + (slice >> lane_bits) * stride;
    }

    // Calls body(row, k) for each k below `count` in each row, with neighbours on one row.
    template <typename Body>
    __device__ __forceinline__ void each_result(int count, Body body) const {
        const int thread = static_cast<int>(thread_index()), threads = static_cast<int>(blockDim.x);
        if (thread >= held.rows * count) return;
        const int more_rows = threads / count, more = threads % count;
        for (int row = thread / count, k = thread % count; row < held.rows;) {
            body(row, k);
            row += more_rows + (k + more >= count);
            k += k + more >= count ? more - count : more;
        }
    }

    // If the slices were taken in pairs, there are half as many groups.
    __device__ __forceinline__ Real total(int row, int slot, bool paired = false) const {
        const int groups = 1 << (reading.bits - R - lane_bits - paired);
        const Real *sums = static_cast<const Real *>(held.sums) + row * groups * stride + slot;
        Real sum = *sums;
#pragma unroll 1
        for (int group = 1; group < groups; group++) sum += *(sums += stride);
        return sum;
    }

    // qdp_within_one in this precision.
    static __device__ __forceinline__ Real within_one(Real value) {
        const auto most = static_cast<Real>(
            1 + qdp_rounding_slack(sizeof(Real) == 4 ? QDP_FLOAT32 : QDP_FLOAT64));
        return fabs(value) <= most ? fmax(Real{-1}, fmin(value, Real{1})) : value;
    }

    __device__ __forceinline__ void store(int row, int column, Real value) const {
        const int64_t entry = (held.first_row + row) * reading.columns + column;
        if (reading.outside_bits) {
            static_cast<double *>(reading.out)[(entry << reading.outside_bits) + held.tile] = value;
            return;
        }
        static_cast<Real *>(reading.out)[entry] = within_one(value);
    }

    __device__ __forceinline__ void store(int row, const qdp_slot &slot, Real sum) const {
        const bool negated = reading.outside_bits && qdp_dot(held.origin, slot.global_z);
        store(row, slot.column, static_cast<Real>(negated ? -slot.factor : slot.factor) * sum);
    }
};

} // namespace qdp
