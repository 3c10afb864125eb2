// A general 2x2 unitary is a diagonal, a real rotation and another diagonal. The diagonals of all
// the matrices of a step merge, and a rotation is three shears. Five matrices then take 23
// multiply-adds an amplitude, where multiplying by each would take 40.
#pragma once

#include "kernels/cuda/dense_job.cuh"

namespace qdp::dense {

// The entry of diag(after[0], after[1]) * [cos -sin; sin cos] * diag(1, before), where the angle is
// at most a right one and `tangent` is that of half of it.
template <typename Real>
struct alignas(16) Shears {
    Real tangent, sine;
    Complex<Real> before, after[2];
};

// `m` holds the real parts of a unitary, row-major, and then the imaginary parts.
template <typename Real>
__device__ __forceinline__ Shears<Real> shears_of(const double (&m)[8]) {
    double sizes[2];
    double2 after[2], terms[2];
#pragma unroll
    for (size_t row = 0; row < 2; row++) {
        const double2 left{m[2 * row], m[4 + 2 * row]}, right{m[1 + 2 * row], m[5 + 2 * row]};
        const double square = left.x * left.x + left.y * left.y;
        const double inverse = square < 0x1p-1000 ? 0 : rsqrt(square);
        sizes[row] = square * inverse;
        after[row] = inverse == 0 ? double2{1, 0} : double2{left.x * inverse, left.y * inverse};
        terms[row] = times(right, double2{after[row].x, -after[row].y});
    }
    // terms[0] is -sin * before and terms[1] is cos * before, and either may be zero.
    const double cosine = sizes[0], sine = sizes[1];
    const auto narrow = [](double x, double y) {
        return Complex<Real>{static_cast<Real>(x), static_cast<Real>(y)};
    };
    return {
        static_cast<Real>(sine / (1 + cosine)),
        static_cast<Real>(sine),
        narrow(cosine * terms[1].x - sine * terms[0].x, cosine * terms[1].y - sine * terms[0].y),
        {narrow(after[0].x, after[0].y), narrow(after[1].x, after[1].y)}};
}

// The two merged diagonals have an entry for each register, and are the same for all of a row's
// threads. So each of `Count` neighbouring threads works out one entry of both, and they share them
// through `tables`.
template <int R, typename C, int Count, typename Real>
__device__ __forceinline__ void apply_shears(C (&at)[Count], uint32_t mask,
                                             const Shears<Real> *entries, C *tables) {
    const unsigned own = thread_index() % Count;
    C before{1, 0}, after{1, 0};
    const Shears<Real> *entry = entries;
#pragma unroll
    for (int j = 0; j < R; j++) {
        if (!(mask >> j & 1)) continue;
        if (own >> j & 1) before = times(before, entry->before);
        after = times(after, entry++->after[own >> j & 1]);
    }
    C *table = tables + 2 * (thread_index() - own);
    __syncwarp();
    table[own] = before;
    table[Count + own] = after;
    __syncwarp();
    const auto multiply = [&at](const C *factors) {
#pragma unroll
        for (int i = 0; i < Count; i += 2) {
            const Quad<Real> two = read_quad<Real>(factors, 2 * i);
            at[i] = times(at[i], C{two.at[0], two.at[1]});
            at[i + 1] = times(at[i + 1], C{two.at[2], two.at[3]});
        }
    };
    multiply(table);
#pragma unroll
    for (int j = 0; j < R; j++) {
        if (!(mask >> j & 1)) continue;
        const Real tangent = entries->tangent, sine = entries++->sine;
        const auto rotate = [&](Real &a, Real &b) {
            a = fma(-tangent, b, a);
            b = fma(sine, a, b);
            a = fma(-tangent, b, a);
        };
        pairs(at, j, [&rotate](C &a, C &b) {
            rotate(a.x, b.x);
            rotate(a.y, b.y);
        });
    }
    multiply(table + Count);
}

} // namespace qdp::dense
