// The arithmetic of a chain's step on a GPU. Every kernel uses these, with each rounding spelled
// out, so that an overlap has the same bits whichever kernel computes it.
#pragma once

#include <cuda_runtime.h>

#include "kernels/chain_memory.h"

namespace qdp::chain {

template <typename Real>
struct alignas(2 * sizeof(Real)) Complex {
    Real re, im;

    __device__ __forceinline__ Complex times(Complex b) const {
        return {fma(re, b.re, -(im * b.im)), fma(re, b.im, im * b.re)};
    }
    __device__ __forceinline__ Complex plus(Complex a, Complex b) const {
        return {fma(-a.im, b.im, fma(a.re, b.re, re)), fma(a.re, b.im, fma(a.im, b.re, im))};
    }
};

template <typename Real>
struct Matrix {
    Complex<Real> at[4];

    // `numbers` points to the first number of a row's tables.
    static __device__ __forceinline__ Matrix load(const Real *numbers, int32_t index, Real sign) {
        const Real *first = numbers + qdp_matrix_offset(index);
        Matrix m;
#pragma unroll
        for (int k = 0; k < 4; k++)
            m.at[k] = {__ldg(first + 2 * k * QDP_CHAIN_GROUP),
                       sign * __ldg(first + (2 * k + 1) * QDP_CHAIN_GROUP)};
        return m;
    }

    __device__ __forceinline__ void multiply_entries(const Matrix &other) {
#pragma unroll
        for (int k = 0; k < 4; k++) at[k] = at[k].times(other.at[k]);
    }

    __device__ __forceinline__ void apply(Complex<Real> &a, Complex<Real> &b) const {
        const Complex<Real> first = at[0].times(a), second = at[2].times(a);
        a = first.plus(at[1], b);
        b = second.plus(at[3], b);
    }
};

// The entry of the Gram matrix, from <bra|ket> and the two rows' first numbers.
template <typename Real>
__device__ __forceinline__ double squared_overlap(const qdp_sweep &sweep, Complex<Real> product,
                                                  const Real *ket, const Real *bra) {
    const int64_t last = qdp_matrix_offset(sweep.matrix_count);
    const double re = product.re, im = product.im;
    return fma(re, re, im * im) * (static_cast<double>(ket[last]) * bra[last]);
}

// These are in chain_registers.cu. The second takes only a tile that the first accepts.
bool fits_registers(const qdp_chain_overlaps_args &args);
qdp_status overlaps_in_registers(const qdp_chain_overlaps_args &args, qdp_gpu_queue queue,
                                 qdp_error *err);

} // namespace qdp::chain
