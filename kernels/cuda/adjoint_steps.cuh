// The steps of an adjoint program, on the amplitudes that one thread holds of both states.
#pragma once

#include "kernels/adjoint.h"
#include "kernels/cuda/dense_steps.cuh"

namespace qdp::adjoint {

using dense::Quad;
using dense::read_whole;
using dense::times;
using dense::Word;

constexpr int R = QDP_UNDO_BITS, kCount = 1 << R;

// What the steps need to know of a thread's place.
template <typename Real>
struct Place {
    const Real *record; // of its row
    Real *sums;         // its warp's part of the row's, or null past the last row
    Word<Real> *table;  // the warp's workspace, [kCount, 32]
    uint64_t origin;
    int lane_bits; // 2^lane_bits lanes of the warp share the row
};

// Im(conj(g) x), added to `sum`.
template <typename C, typename Real>
__device__ __forceinline__ Real add_cross(C g, C x, Real sum) {
    return fma(g.x, x.y, fma(-g.y, x.x, sum));
}

// Adds up `Count` values over the lanes of a row. At each stage a lane hands half of its values to
// its neighbour and keeps the other half, so 16 values take 16 shuffles, and not 80.
template <int Count, typename Real>
__device__ __forceinline__ void write_sums(const Real (&values)[Count], int first, int stage,
                                           const Place<Real> &place) {
    const bool upper = thread_index() >> stage & 1;
    if (stage == place.lane_bits) {
#pragma unroll
        for (int i = 0; i < Count; i++)
            if (place.sums) place.sums[first + i] = values[i];
    } else if constexpr (Count == 1) {
        const Real sum = values[0] + __shfl_xor_sync(~0U, values[0], 1 << stage);
        if (place.sums && !upper) place.sums[first] = sum;
    } else {
        constexpr int half = Count / 2;
        Real kept[half];
#pragma unroll
        for (int i = 0; i < half; i++)
            kept[i] = (upper ? values[half + i] : values[i]) +
                      __shfl_xor_sync(~0U, upper ? values[i] : values[half + i], 1 << stage);
        write_sums(kept, first + (upper ? half : 0), stage + 1, place);
    }
}

// The Hadamard transform along the register bits and a row's lanes.
template <typename T>
__device__ __forceinline__ void transform(T (&values)[kCount], int lane_bits) {
#pragma unroll
    for (int j = 0; j < R; j++) hadamard_along(values, j);
#pragma unroll 1
    for (int stage = 0; stage < lane_bits; stage++) {
        const T sign = thread_index() >> stage & 1 ? T{0} - 1 : T{1};
#pragma unroll
        for (T &value : values) value = sign * value + __shfl_xor_sync(~0U, value, 1 << stage);
    }
}

template <typename Real>
struct Registers {
    using C = Complex<Real>;
    using W = Word<Real>;
    C state[kCount], adjoint[kCount];

    __device__ __forceinline__ void sum_folds(const qdp_undo_step &step,
                                              const Place<Real> &place) const {
        Real own[kCount], sums[QDP_FOLD_SUMS * R] = {};
#pragma unroll
        for (int i = 0; i < kCount; i++) own[i] = add_cross(adjoint[i], state[i], Real{0});
#pragma unroll
        for (int j = R - 1; j >= 0; j--) {
#pragma unroll
            for (int i = 0; i < kCount / 2; i++) { // a bound of 2^j would keep it from unrolling
                if (i >> j) continue;
                sums[4 * j + 3] += own[i] - own[i | 1 << j];
                own[i] += own[i | 1 << j];
            }
        }
#pragma unroll
        for (int j = 0; j < R; j++) {
            sums[4 * j] = own[0];
            if (!(step.summed >> j & 1)) continue;
            Real x[2] = {}, y[2] = {};
#pragma unroll
            for (int i = 0; i < kCount; i++) {
                const C g = adjoint[i], other = state[i ^ 1 << j];
                const int bit = i >> j & 1;
                x[bit] = add_cross(g, other, x[bit]);
                y[bit] = fma(g.x, other.x, fma(g.y, other.y, y[bit]));
            }
            sums[4 * j + 1] = x[0] + x[1];
            sums[4 * j + 2] = y[1] - y[0];
        }
        write_sums(sums, step.sum, 0, place);
    }

    // As in dense_shears.cuh, the matrices are real rotations between two merged diagonals. Here
    // the diagonals also take the cosines, which leaves one multiply-add for each part of an
    // amplitude.
    __device__ __forceinline__ void undo_folds(const Real *words) {
        multiply(words);
        const Quad<Real> tangents =
            read_whole(*reinterpret_cast<const Quad<Real> *>(words + 4 * kCount));
#pragma unroll
        for (int j = 0; j < R; j++) {
            const Real tangent = tangents.at[j];
            const auto rotate = [tangent](C &a, C &b) {
                const C old = a;
                a = {fma(-tangent, b.x, a.x), fma(-tangent, b.y, a.y)};
                b = {fma(tangent, old.x, b.x), fma(tangent, old.y, b.y)};
            };
            pairs(state, j, rotate);
            pairs(adjoint, j, rotate);
        }
        multiply(words + 2 * kCount);
    }

    // A warp transforms its own amplitudes. The rest of a term's mask only gives it a sign.
    __device__ __forceinline__ void diagonal(const qdp_undo_step &step, const qdp_undo_term *terms,
                                             const Place<Real> &place) {
        const unsigned thread = thread_index(), lane = thread % 32, lanes = 1U << place.lane_bits;
        const auto each_term = [&](auto body) {
#pragma unroll 1
            for (int t = static_cast<int>(lane % lanes); t < step.term_count;
                 t += static_cast<int>(lanes)) {
                const qdp_undo_term term = terms[step.first_term + t];
                const bool odd = qdp_dot(place.origin, term.origin_mask) ^
                                 (__popc(thread / 32 & term.mask >> (R + QDP_LANE_BITS)) & 1);
                body(t, term, odd,
                     place.table + term.mask % kCount * 32 + (lane & -lanes) +
                         (term.mask >> R) % lanes);
            }
            __syncwarp();
        };
        if (step.summed) {
            Real own[kCount];
#pragma unroll
            for (int i = 0; i < kCount; i++) own[i] = add_cross(adjoint[i], state[i], Real{0});
            transform(own, place.lane_bits);
#pragma unroll
            for (int i = 0; i < kCount; i++) place.table[i * 32 + lane] = bits_as<W>(own[i]);
            __syncwarp();
            each_term([&](int t, const qdp_undo_term &, bool odd, const W *entry) {
                const Real sum = bits_as<Real>(*entry);
                if (place.sums) place.sums[step.sum + t] = odd ? -sum : sum;
            });
        }
#pragma unroll
        for (int i = 0; i < kCount; i++) place.table[i * 32 + lane] = 0;
        __syncwarp();
        each_term([&](int, const qdp_undo_term &term, bool odd, W *entry) {
            const W phase = __ldg(reinterpret_cast<const W *>(place.record) + term.word);
            atomicAdd(entry, odd ? 0 - phase : phase);
        });
        W phases[kCount];
#pragma unroll
        for (int i = 0; i < kCount; i++) phases[i] = place.table[i * 32 + lane];
        transform(phases, place.lane_bits);
#pragma unroll
        for (int i = 0; i < kCount; i++) multiply(i, dense::unit(phases[i]));
    }

  private:
    template <typename To, typename From>
    static __device__ __forceinline__ To bits_as(From from) {
        To to;
        memcpy(&to, &from, sizeof to);
        return to;
    }

    __device__ __forceinline__ void multiply(int i, C factor) {
        state[i] = times(state[i], factor);
        adjoint[i] = times(adjoint[i], factor);
    }

    __device__ __forceinline__ void multiply(const Real *factors) {
#pragma unroll
        for (int i = 0; i < kCount; i += 2) {
            const Quad<Real> two =
                read_whole(*reinterpret_cast<const Quad<Real> *>(factors + 2 * i));
            multiply(i, {two.at[0], two.at[1]});
            multiply(i + 1, {two.at[2], two.at[3]});
        }
    }
};

} // namespace qdp::adjoint
