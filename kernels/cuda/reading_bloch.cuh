// The Bloch vectors of adjacent bits of a block's states.
#pragma once

#include "kernels/cuda/reading_block.cuh"

namespace qdp {

template <typename Real>
class BlochReading : public ReadingBlock<Real> {
    using B = ReadingBlock<Real>;
    using C = Complex<Real>;
    using B::R, B::kSlice, B::reading, B::held, B::lane_bits, B::weight, B::each_slice,
        B::each_adjacent, B::sums_of, B::each_result, B::total, B::store;

  public:
    using B::B;

    // With `Paired`, a block that holds one state gives each thread two slices. Their sums are
    // added in registers, which halves the shuffles.
    template <bool Paired = false>
    __device__ __forceinline__ void run() const {
        const bool paired = Paired && reading.bits == held.block_bits;
        if (paired) bloch_vectors<true, 2>(thread_index());
        else if (lane_bits == 5) each_slice([&](unsigned slice) { bloch_vectors<true, 1>(slice); });
        else each_slice([&](unsigned slice) { bloch_vectors<false, 1>(slice); });
        __syncthreads();
        each_result(3 * reading.count, [&](int row, int k) {
            const Real sum = total(row, k, paired);
            store(row, 3 * reading.list[k / 3] + k % 3, k % 3 < 2 ? 2 * sum : sum);
        });
    }

  private:
    // Takes four adjacent bits at a time, of which the last four may repeat some. The Z of a bit
    // past the first four is the sum of the first slices' weights, with that bit's sign.
    template <bool WholeWarp, int Slices>
    __device__ __forceinline__ void bloch_vectors(unsigned first) const {
        Real wholes[Slices] = {};
#pragma unroll 1
        for (int done = 0; done < reading.count; done += R) {
            const int low = min(reading.first_bit + done, reading.bits - R);
            C x[Slices][kSlice];
            Real components[3 * R] = {};
#pragma unroll
            for (int s = 0; s < Slices; s++)
                each_adjacent(first + s * blockDim.x, low,
                              [&](int i, const C &place) { x[s][i] = place; });
#pragma unroll
            for (int j = 0; j < R; j++) {
                if (low + j < reading.first_bit + done) continue;
#pragma unroll
                for (int s = 0; s < Slices; s++) {
                    Real re = 0, im = 0; // X and Y, but for a factor of two
                    pairs(x[s], j, [&](C a, C b) {
                        re = fma(a.y, b.y, fma(a.x, b.x, re));
                        im = fma(-a.y, b.x, fma(a.x, b.y, im));
                    });
                    const bool one = (first + s * blockDim.x) << R >> low >> j & 1;
                    const Real own[] = {re, im, one ? -wholes[s] : wholes[s]};
#pragma unroll
                    for (int k = 0; k < 3; k++)
                        components[3 * j + k] = s ? components[3 * j + k] + own[k] : own[k];
                }
            }
#pragma unroll
            for (int s = 0; s < Slices; s++)
                if (!done) wholes[s] = add_z_of_slice(x[s], components);
            keep_components<WholeWarp>(first, components, 3 * (low - reading.first_bit), 3 * done);
        }
    }

    // Each bit's Z halves the number of weights. Gives the one that is left.
    static __device__ __forceinline__ Real add_z_of_slice(const C (&x)[kSlice],
                                                          Real (&components)[3 * R]) {
        Real weights[kSlice];
#pragma unroll
        for (int i = 0; i < kSlice; i++) weights[i] = weight(x[i]);
#pragma unroll
        for (int j = R - 1; j >= 0; j--) {
            Real &z = components[3 * j + 2];
#pragma unroll
            for (int i = 0; i < kSlice / 2; i++) {
                if (i >> j) continue;
                z += weights[i] - weights[i | 1 << j];
                weights[i] += weights[i | 1 << j];
            }
        }
        return weights[0];
    }

    // Each lane hands half of its first `Count` sums to another lane, and takes over the other half
    // of that one's. Gives how far its own first sum has moved.
    template <int Count>
    static __device__ __forceinline__ int halve(Real (&sums)[3 * R], unsigned slice, int distance) {
        constexpr int half = Count / 2;
        const bool upper = slice & distance;
#pragma unroll
        for (int i = 0; i < half; i++) {
            const Real first = sums[i], second = sums[half + i];
            sums[i] =
                (upper ? second : first) + __shfl_xor_sync(~0U, upper ? first : second, distance);
        }
        return upper ? half : 0;
    }

    // Adds up the components across a group, into its sums from `first` on but not below `least`.
    template <bool WholeWarp>
    __device__ __forceinline__ void keep_components(unsigned slice, Real (&sums)[3 * R], int first,
                                                    int least) const {
        const int bits = WholeWarp ? 5 : lane_bits;
        const auto keep = [&](auto count) {
            Real *to = sums_of(slice) + first;
            const bool leads = slice % (1U << bits) < 4;
#pragma unroll
            for (int i = 0; i < decltype(count)::value; i++)
                if (leads && first + i >= least) to[i] = sums[i];
        };
        if (bits == 0) return keep(std::integral_constant<int, 12>{});
        first += halve<12>(sums, slice, 1);
        if (bits == 1) return keep(std::integral_constant<int, 6>{});
        first += halve<6>(sums, slice, 2);
#pragma unroll
        for (int a = 2; a < 5; a++) {
            if (a >= bits) break;
#pragma unroll
            for (int i = 0; i < 3; i++) sums[i] += __shfl_xor_sync(~0U, sums[i], 1 << a);
        }
        keep(std::integral_constant<int, 3>{});
    }
};

} // namespace qdp
