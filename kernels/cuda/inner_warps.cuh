// Inner products in single precision on the tensor cores of any card, where each warp multiplies by
// itself.
#pragma once

#include "kernels/cuda/inner_stages.cuh"

namespace qdp::inner {

template <typename Format, typename S>
class WarpProducts : public StagedBlock<Format, S> {
    using B = StagedBlock<Format, S>;

  public:
    using B::B;

    __device__ __forceinline__ void run() {
        auto source = this->first_source();
        const int count = this->stages();
#pragma unroll
        for (int stage = 0; stage < S::stages - 1; stage++)
            this->load(source, stage, stage < count);
        int slot = 0;
        this->add_stages([&](int stage) {
            wait_for_copies<S::stages - 2>();
            __syncthreads();
            this->load(source, slot ? slot - 1 : S::stages - 1, stage + S::stages - 1 < count);
            multiply(this->memory.stages[slot]);
            slot = slot + 1 < S::stages ? slot + 1 : 0;
        });
    }

  private:
    // This lane's quarter of one of the eight states from `state` on, in the step from piece
    // `first`.
    __device__ __forceinline__ auto read(const char *stage, int first, int state) const {
        const int group = B::thread() % 32 / 4;
        return Format::read(stage + (first / 8 * S::states + state + group) * QDP_LINE_BYTES,
                            B::swizzled(group, first % 8 + B::thread() % 4),
                            this->memory.lifts[state + group]);
    }

    __device__ __forceinline__ void multiply(const char *stage) {
#pragma unroll
        for (int first = 0; first < B::pieces; first += 4 * Format::pieces) {
            typename Format::Quarter b[B::N];
#pragma unroll
            for (int n = 0; n < B::N; n++) b[n] = read(stage, first, S::rows + this->left_of(n));
#pragma unroll
            for (int m = 0; m < B::M; m++) {
                const auto upper = read(stage, first, this->top_of(m));
                const auto lower = read(stage, first, this->top_of(m) + 8);
#pragma unroll
                for (int n = 0; n < B::N; n++) Format::add(upper, lower, b[n], this->sums[m][n]);
            }
        }
    }
};

} // namespace qdp::inner
