// QDP_STEP_START on a GPU: multiplies out a product state in one thread's registers.
#pragma once

#include "kernels/cuda/dense_job.cuh"

namespace qdp::dense {

// What the two parts of a register hold.
enum class Parts { kComplex, kReal, kTwins };

template <typename Real, int R, Parts Held>
class Product {
    using C = Complex<Real>;
    static constexpr int count = 1 << R;

  public:
    // The factors' columns are consecutive entries of the record.
    __device__ __forceinline__ Product(const qdp_step &step, const StepInputs &in)
        : item_(in.items + step.items.first), end_(item_ + step.items.count),
          column_(reinterpret_cast<const C *>(static_cast<const Real *>(in.record) + step.word)),
          twin_(in.twin_words / 2), next_(mask_at(item_)) {}

    // Doubles the registers in use, and multiplies each factor in once they reach its highest bit.
    template <int Live = 1>
    __device__ __forceinline__ void multiply_out(C (&at)[count]) {
        constexpr int half = Live / 2;
#pragma unroll
        for (int i = 0; i < half; i++) at[half + i] = at[i];
#pragma unroll 1
        for (; next_ % (2 * count) < Live; column_ += 2) {
            const uint32_t mask = next_;
            next_ = mask_at(++item_);
            const bool odd_thread = __popc(thread_index() & mask >> (R + 1)) & 1;
            const C even = factor(odd_thread), odd = factor(!odd_thread);
            const uint32_t swaps = half > 1 ? opaque(parities<half>(mask)) : 0;
#pragma unroll
            for (int i = 0; i < Live - half; i++) {
                const bool swap = swaps & 1U << i;
                at[i] = product(at[i], swap ? odd : even);
                if (half) at[half + i] = product(at[half + i], swap ? even : odd);
            }
        }
        if constexpr (Live < count) multiply_out<2 * Live>(at);
    }

  private:
    // An item's mask, with one more bit above those of the registers that is set past the last.
    __device__ __forceinline__ uint32_t mask_at(const qdp_item *item) const {
        const uint32_t mask = item < end_ ? __ldg(&item->mask) : 0;
        return mask % count | (item < end_ ? mask >> R << (R + 1) : count);
    }

    // Bit i is the parity of i & mask, for i below `Count`.
    template <int Count>
    static __device__ __forceinline__ uint32_t parities(uint32_t mask) {
        constexpr uint32_t with_bit[] = {0xAAAA, 0xCCCC, 0xF0F0, 0xFF00};
        uint32_t bits = 0;
#pragma unroll
        for (int j = 0; 1 << j < Count; j++) bits ^= mask >> j & 1 ? with_bit[j] : 0;
        return bits;
    }

    __device__ __forceinline__ C factor(bool bit) const {
        return Held == Parts::kTwins ? C{column_[bit].x, column_[twin_ + bit].x} : column_[bit];
    }

    static __device__ __forceinline__ C product(C a, C b) {
        if (Held == Parts::kComplex) return times(a, b);
        return {a.x * b.x, Held == Parts::kTwins ? a.y * b.y : 0};
    }

    const qdp_item *item_, *end_;
    const C *column_;
    int twin_;
    uint32_t next_; // read ahead, so that a factor does not wait for two loads in a row
};

} // namespace qdp::dense
