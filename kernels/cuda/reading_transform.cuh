// Parities and marginals, which are both entries of a Hadamard transform of the weights.
#pragma once

#include "kernels/cuda/reading_block.cuh"

namespace qdp {

template <typename Real>
class TransformReading : public ReadingBlock<Real> {
    using B = ReadingBlock<Real>;
    using C = Complex<Real>;
    using B::R, B::kSlice, B::kShift, B::reading, B::lane_bits, B::at, B::weight, B::each_slice,
        B::each_adjacent, B::each_result, B::store;

  public:
    using B::B;

    // The transform over the bits of a group replaces the real parts in shared memory. Each result
    // then finishes its own entry of it, over the higher bits.
    __device__ __forceinline__ void run() const {
        const bool marginals = reading.kind == QDP_READ_MARGINALS;
        const unsigned mixed =
            ((1U << reading.bits) - 1) & ~(marginals ? spread((1U << reading.count) - 1) : 0);
        each_slice([&](unsigned slice) { transform_slice(slice, mixed); });
        __syncthreads();
        const unsigned high = mixed >> QDP_GROUP_BITS << QDP_GROUP_BITS;
        each_result(marginals ? 1 << reading.count : reading.count, [&](int row, int k) {
            const qdp_slot slot =
                marginals ? qdp_slot{0, static_cast<uint16_t>(spread(k)), 1, k} : reading.slots[k];
            const unsigned first = row << reading.bits | (slot.z & ~high);
            Real sum = 0;
            unsigned bits = 0;
            do {
                const Real term = at(qdp_reading_place(first | bits) << kShift).x;
                sum += __popc(bits & slot.z) & 1 ? -term : term;
                bits = (bits - high) & high; // the next subset
            } while (bits);
            store(row, slot, sum);
        });
    }

  private:
    // The index bits of a marginal's column.
    __device__ __forceinline__ unsigned spread(unsigned column) const {
        if (reading.first_bit >= 0) return column << reading.first_bit;
        unsigned index = 0;
        for (int k = 0; k < reading.count; k++) index |= (column >> k & 1) << reading.list[k];
        return index;
    }

    __device__ __forceinline__ void transform_slice(unsigned slice, unsigned mixed) const {
        Real weights[kSlice];
        each_adjacent(slice, 0, [&](int i, const C &place) { weights[i] = weight(place); });
#pragma unroll
        for (int j = 0; j < R; j++) {
            if (!(mixed >> j & 1)) continue;
            hadamard_along(weights, j);
        }
#pragma unroll 1
        for (int a = 0; a < lane_bits; a++) {
            if (!(mixed >> (R + a) & 1)) continue;
            const Real sign = slice >> a & 1 ? -1 : 1;
#pragma unroll
            for (Real &own : weights) own = fma(sign, own, __shfl_xor_sync(~0U, own, 1 << a));
        }
        each_adjacent(slice, 0, [&](int i, C &place) { place.x = weights[i]; });
    }
};

} // namespace qdp
