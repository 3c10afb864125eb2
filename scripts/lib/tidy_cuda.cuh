// What nvcc declares and clang's CUDA headers do not, for clang-tidy alone.
#pragma once
#pragma clang system_header

template <class T>
__device__ T __ldcs(const T *from);
template <class T>
__device__ void __stcs(T *to, T value);
template <class T>
__device__ void __stcg(T *to, T value);
