// Tensor core products in PTX. Each is written for older cards too.
//
// A product is a warp's: a 16 x k matrix times a k x 8 one. Lane 4 g + t holds a quarter of rows g
// and g + 8 of the first, the same quarter of column g of the second, and of the result columns 2 t
// and 2 t + 1 in row g and then in row g + 8.
#pragma once

#include <cuda_runtime.h>

namespace qdp {

// Gives sum + a b for k = 16. A quarter is four float16 in a uint2.
__device__ __forceinline__ float4 multiply_add(uint2 upper, uint2 lower, uint2 b, float4 sum) {
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
        "{%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sum.x), "+f"(sum.y), "+f"(sum.z), "+f"(sum.w)
        : "r"(upper.x), "r"(lower.x), "r"(upper.y), "r"(lower.y), "r"(b.x), "r"(b.y));
#else
    const auto half = [&sum](unsigned of_upper, unsigned of_lower, unsigned of_b) {
        asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
            "{%0, %1, %2, %3};"
            : "+f"(sum.x), "+f"(sum.y), "+f"(sum.z), "+f"(sum.w)
            : "r"(of_upper), "r"(of_lower), "r"(of_b));
    };
    half(upper.x, lower.x, b.x);
    half(upper.y, lower.y, b.y);
#endif
    return sum;
}

// The same for k = 8, where a quarter is two float32 whose last 13 bits are ignored (TF32).
__device__ __forceinline__ float4 multiply_add(float2 upper, float2 lower, float2 b, float4 sum) {
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
        "{%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sum.x), "+f"(sum.y), "+f"(sum.z), "+f"(sum.w)
        : "r"(__float_as_uint(upper.x)), "r"(__float_as_uint(lower.x)),
          "r"(__float_as_uint(upper.y)), "r"(__float_as_uint(lower.y)), "r"(__float_as_uint(b.x)),
          "r"(__float_as_uint(b.y)));
#else
    const int column = static_cast<int>(threadIdx.x) % 4 * 2;
#pragma unroll 1
    for (int k = 0; k < 8; k++) {
        const auto from = [k](float2 of, int lane) {
            return __shfl_sync(~0U, k < 4 ? of.x : of.y, lane + k % 4);
        };
        const int own = static_cast<int>(threadIdx.x) & 28;
        const float high = from(upper, own), low = from(lower, own);
        const float left = from(b, 4 * column), right = from(b, 4 * column + 4);
        sum = {fma(high, left, sum.x), fma(high, right, sum.y), fma(low, left, sum.z),
               fma(low, right, sum.w)};
    }
#endif
    return sum;
}

struct Doubles {
    double x, y, z, w;
};

// The same for k = 4, where a quarter is one double.
__device__ __forceinline__ Doubles multiply_add(double upper, double lower, double b, Doubles sum) {
#if __CUDA_ARCH__ >= 900
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
        "{%0, %1, %2, %3};"
        : "+d"(sum.x), "+d"(sum.y), "+d"(sum.z), "+d"(sum.w)
        : "d"(upper), "d"(lower), "d"(b));
#else
    const auto half = [b](double a, double &first, double &second) {
#if __CUDA_ARCH__ >= 800
        asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
            : "+d"(first), "+d"(second)
            : "d"(a), "d"(b));
#else
        const int column = static_cast<int>(threadIdx.x) % 4 * 2;
#pragma unroll 1
        for (int k = 0; k < 4; k++) {
            const double left = __shfl_sync(~0U, a, k, 4);
            first = fma(left, __shfl_sync(~0U, b, 4 * column + k), first);
            second = fma(left, __shfl_sync(~0U, b, 4 * column + 4 + k), second);
        }
#endif
    };
    half(upper, sum.x, sum.y);
    half(lower, sum.z, sum.w);
#endif
    return sum;
}

// Two such products in turn. Hopper has one instruction for both, which gives the same bits and
// draws less power.
__device__ __forceinline__ Doubles multiply_add(double2 upper, double2 lower, double2 b,
                                                Doubles sum) {
#if __CUDA_ARCH__ >= 900
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
        "{%8, %9}, {%0, %1, %2, %3};"
        : "+d"(sum.x), "+d"(sum.y), "+d"(sum.z), "+d"(sum.w)
        : "d"(upper.x), "d"(lower.x), "d"(upper.y), "d"(lower.y), "d"(b.x), "d"(b.y));
    return sum;
#else
    return multiply_add(upper.y, lower.y, b.y, multiply_add(upper.x, lower.x, b.x, sum));
#endif
}

} // namespace qdp
