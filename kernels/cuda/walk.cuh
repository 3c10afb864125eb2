// Loads of several items of a walk at once, so that a thread has them all in flight together.
#pragma once

#include <cuda_fp16.h>

#include <tuple>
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

// The type in which a real dtype lies in memory.
template <qdp_dtype Dtype>
using Stored =
    std::tuple_element_t<Dtype,
                         std::tuple<uint8_t, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t,
                                    uint32_t, uint64_t, __half, uint16_t, float, double>>;

template <typename Number, qdp_dtype Dtype>
__device__ __forceinline__ Number value_of(Stored<Dtype> stored) {
    if constexpr (Dtype == QDP_FLOAT16) return __half2float(stored);
    else if constexpr (Dtype == QDP_BFLOAT16) return __uint_as_float(stored * 0x10000U);
    else if constexpr (Dtype == QDP_BOOL) return stored != 0;
    else return static_cast<Number>(stored);
}

template <typename Number, qdp_dtype Dtype>
__device__ __forceinline__ Number load_as(const void *data, int64_t i) {
    return value_of<Number, Dtype>(static_cast<const Stored<Dtype> *>(data)[i]);
}

} // namespace qdp
