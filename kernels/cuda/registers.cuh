// Helpers for kernels that hold amplitudes in registers.
#pragma once

#include <cuda_runtime.h>

#include <type_traits>

namespace qdp {

template <typename Real>
using Complex = std::conditional_t<sizeof(Real) == 4, float2, double2>;

// Returns its argument, in a way that the compiler can neither see through nor hoist out of a loop.
__device__ __forceinline__ unsigned opaque(unsigned value) {
    asm volatile("" : "+r"(value));
    return value;
}

// Given plain threadIdx.x, the compiler computes all that follows from it at the kernel's start,
// and keeps the results in registers that the amplitudes need.
__device__ __forceinline__ unsigned thread_index() { return opaque(threadIdx.x); }

// Calls body(i, position) for each register i, where position is `first` XOR steps[j] for each bit
// j of i. In Gray order that takes one XOR each.
template <int R, int Shift = 0, typename T, typename Stored, typename Body>
__device__ __forceinline__ void walk(T first, const Stored *steps, Body body) {
    T step[R];
#pragma unroll
    for (int j = 0; j < R; j++) step[j] = static_cast<T>(steps[j]) << Shift;
    first <<= Shift;
#pragma unroll
    for (int k = 0; k < 1 << R; k++) {
#pragma unroll
        for (int j = 0; j < R; j++)
            if ((k & -k) == 1 << j) first ^= step[j];
        // Without this the compiler widens each step to an address, and XORs 64 bits.
        if constexpr (sizeof(T) == 4) first = opaque(first);
        body(k ^ k >> 1, first);
    }
}

// Calls body(a, b) for each two values whose numbers differ in bit j alone.
template <typename T, int Count, typename Body>
__device__ __forceinline__ void pairs(T (&values)[Count], int j, Body body) {
#pragma unroll
    for (int i = 0; i < Count; i++)
        if (!(i >> j & 1)) body(values[i], values[i | 1 << j]);
}

// Replaces each pair along bit j by its sum and its difference.
template <typename T, int Count>
__device__ __forceinline__ void hadamard_along(T (&values)[Count], int j) {
    pairs(values, j, [](T &a, T &b) {
        const T sum = a + b;
        b = a - b;
        a = sum;
    });
}

} // namespace qdp
