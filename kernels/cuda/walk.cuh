// Loads of several items of a walk at once, so that a thread has them all in flight together.
#pragma once

#include <cuda_fp16.h>

#include <type_traits>

#include "kernels/cuda/launch.cuh"
#include "kernels/walk.h"

namespace qdp {

// The loop over the axes is the outer one, so each axis's constants are fetched once.
template <int N>
__device__ __forceinline__ void offsets_of(const qdp_walk &walk, const uint32_t (&items)[N],
                                           int64_t (&offsets)[N]) {
    uint32_t rest[N];
#pragma unroll
    for (int i = 0; i < N; i++) rest[i] = items[i], offsets[i] = 0;
#pragma unroll 1
    for (int k = 0; k < walk.axes - 1; k++) {
        const qdp_walk_axis axis = walk.axis[k];
#pragma unroll
        for (int i = 0; i < N; i++) {
            const uint32_t quotient = qdp_walk_quotient(&axis, rest[i]);
            offsets[i] += int64_t{rest[i] - quotient * axis.length} * axis.stride;
            rest[i] = quotient;
        }
    }
    const int64_t stride = walk.axis[walk.axes - 1].stride;
#pragma unroll
    for (int i = 0; i < N; i++) offsets[i] += int64_t{rest[i]} * stride;
}

// Calls `body` with a real dtype as a constant, so that its loops have no switch in them.
#pragma nv_exec_check_disable
template <int Dtype = QDP_FLOAT64, typename Body>
__host__ __device__ __forceinline__ void with_real_dtype(qdp_dtype dtype, Body body) {
    if (Dtype == QDP_BOOL || dtype == Dtype)
        body(std::integral_constant<qdp_dtype, static_cast<qdp_dtype>(Dtype)>{});
    else if constexpr (Dtype != QDP_BOOL) with_real_dtype<Dtype - 1>(dtype, body);
}

// Element `i` as a Number. Where that is exact, the conversion does not go through a double.
template <typename Number, qdp_dtype Dtype>
__device__ __forceinline__ Number load_as(const void *data, int64_t i) {
    const auto stored = [&](auto type) { return static_cast<const decltype(type) *>(data)[i]; };
    if constexpr (Dtype == QDP_FLOAT32) return stored(float{});
    else if constexpr (Dtype == QDP_FLOAT16) return __half2float(stored(__half{}));
    else if constexpr (Dtype == QDP_BFLOAT16) return __uint_as_float(stored(uint16_t{}) * 0x10000U);
    else if constexpr (Dtype == QDP_BOOL) return stored(uint8_t{}) != 0;
    else if constexpr (Dtype == QDP_UINT8) return stored(uint8_t{});
    else if constexpr (Dtype == QDP_INT8) return stored(int8_t{});
    else if constexpr (Dtype == QDP_UINT16) return stored(uint16_t{});
    else if constexpr (Dtype == QDP_INT16) return stored(int16_t{});
    else return static_cast<Number>(qdp_load_real(data, Dtype, i));
}

} // namespace qdp
