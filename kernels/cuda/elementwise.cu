// Elementwise arithmetic on a GPU. A thread loads all of its items, computes, and stores them.
#include "kernels/elementwise.h"

#include <cuda/std/complex>

#include "kernels/cuda/walk.cuh"

namespace qdp {
namespace {

using cuda::std::complex;

constexpr int kThreads = 256;

template <typename T>
struct PartOf {
    using type = T;
};
template <typename Real>
struct PartOf<complex<Real>> {
    using type = Real;
};
template <typename T>
using Part = typename PartOf<T>::type;
template <typename T>
constexpr bool kComplex = !std::is_same_v<T, Part<T>>;
// The items of a thread, which keep enough bytes in flight to fill the bus.
template <typename T>
constexpr int kItems = sizeof(T) == 4   ? 8
                       : sizeof(T) == 8 ? 4
                                        : 2;

// A thread's items are kThreads apart. In most views their offsets are then evenly spaced too, and
// only the first one needs the divisions of a walk.
struct Spacing {
    int64_t jump;
    bool is_even;
};

struct Spacings {
    Spacing out, in[2];
};

Spacing spacing_of(const qdp_walk &walk, int items) {
    int64_t inner = 1;
    for (int k = 0; k < walk.axes && kThreads % inner == 0; k++) {
        const int64_t span = inner * walk.axis[k].length;
        if (k == walk.axes - 1 || span % (int64_t{kThreads} * items) == 0)
            return {kThreads / inner * walk.axis[k].stride, true};
        inner = span;
    }
    return {0, false};
}

// Past the end a thread takes its first item again, so that no load needs a test.
template <int N>
__device__ __forceinline__ void locate(const qdp_walk &walk, Spacing spacing, uint32_t first,
                                       uint32_t count, int64_t (&at)[N]) {
    if (spacing.is_even && first + (N - 1) * kThreads < count) {
        int64_t start[1];
        offsets_of(walk, {first}, start);
#pragma unroll
        for (int i = 0; i < N; i++) at[i] = start[0] + i * spacing.jump;
        return;
    }
    uint32_t items[N];
#pragma unroll
    for (int i = 0; i < N; i++)
        items[i] = first + i * kThreads < count ? first + i * kThreads : first;
    offsets_of(walk, items, at);
}

// A foreign view may be aligned only to a part of a complex number.
template <typename Real>
__device__ bool is_aligned(const void *data) {
    return reinterpret_cast<uintptr_t>(data) % sizeof(complex<Real>) == 0;
}

template <typename Stored, typename T, int N>
__device__ void load_complex(const void *data, const int64_t (&at)[N], T (&values)[N]) {
    const auto *parts = static_cast<const Stored *>(data);
    if (is_aligned<Stored>(data)) {
#pragma unroll
        for (int i = 0; i < N; i++)
            values[i] = T(static_cast<const complex<Stored> *>(data)[at[i]]);
    } else {
#pragma unroll
        for (int i = 0; i < N; i++) values[i] = T(parts[2 * at[i]], parts[2 * at[i] + 1]);
    }
}

template <typename T, int N>
__device__ void load(const qdp_elementwise_args &args, int input, Spacing spacing, uint32_t first,
                     T (&values)[N]) {
    const qdp_walk &walk = args.in[input];
    if (!walk.data) {
#pragma unroll
        for (T &value : values) value = static_cast<Part<T>>(args.numbers[input]);
        return;
    }
    int64_t at[N];
    locate(walk, spacing, first, args.count, at);
    if constexpr (kComplex<T>) {
        if (walk.dtype == QDP_COMPLEX64) return load_complex<float>(walk.data, at, values);
        if (walk.dtype == QDP_COMPLEX128) return load_complex<double>(walk.data, at, values);
    }
    with_real_dtype(walk.dtype, [&](auto dtype) {
#pragma unroll
        for (int i = 0; i < N; i++) values[i] = load_as<Part<T>, dtype.value>(walk.data, at[i]);
    });
}

template <typename T>
__device__ void store(const qdp_walk &walk, int64_t at, T value) {
    if constexpr (kComplex<T>) {
        auto *parts = static_cast<Part<T> *>(walk.data);
        if (walk.dtype < QDP_COMPLEX64) parts[at] = value.real();
        else if (is_aligned<Part<T>>(walk.data)) static_cast<T *>(walk.data)[at] = value;
        else parts[2 * at] = value.real(), parts[2 * at + 1] = value.imag();
    } else {
        static_cast<T *>(walk.data)[at] = value;
    }
}

// The library's product and quotient have slow paths that recover infinities, which NumPy lacks.
template <typename T>
__device__ T product(T a, T b) {
    if constexpr (!kComplex<T>) return a * b;
    else
        return {a.real() * b.real() - a.imag() * b.imag(),
                a.real() * b.imag() + a.imag() * b.real()};
}

template <typename T>
__device__ T quotient(T a, T b) {
    if constexpr (kComplex<T>) {
        Part<T> re, im;
        QDP_COMPLEX_QUOTIENT(Part<T>, re, im, a.real(), a.imag(), b.real(), b.imag());
        return {re, im};
    } else {
        return a / b;
    }
}

template <typename T>
__device__ Part<T> magnitude(T a) {
    if constexpr (kComplex<T>) return hypot(a.real(), a.imag());
    else return fabs(a);
}

template <typename T>
__device__ T power(T a, T b) {
    if constexpr (kComplex<T>) {
        if (b == T(0)) return T(1);
        if (a == T(0) && b.real() > 0) return a;
    }
    return pow(a, b);
}

// The functions are long, so they have a kernel of their own and leave the other few registers.
template <typename T>
__device__ __noinline__ T complex_function(int operation, T a, T b) {
#define QDP_CASE(NAME, function)                                                                   \
    case QDP_MATH_##NAME: return function(a);
    switch (operation) {
        QDP_EACH_FUNCTION(QDP_CASE)
    default: return power(a, b);
    }
#undef QDP_CASE
}

template <bool Functions, typename T, int N>
__device__ void compute(const qdp_elementwise_args &args, T (&a)[N], const T (&b)[N]) {
    const auto each = [&](auto operation) {
#pragma unroll
        for (int i = 0; i < N; i++) a[i] = operation(a[i], b[i]);
    };
    if constexpr (Functions && kComplex<T>) {
        each([&](T x, T y) { return complex_function(args.operation, x, y); });
    } else if constexpr (Functions) {
#define QDP_CASE(NAME, function)                                                                   \
    case QDP_MATH_##NAME: return each([](T x, T) { return function(x); });
        switch (args.operation) {
            QDP_EACH_FUNCTION(QDP_CASE)
        default: return each([](T x, T y) { return power(x, y); });
        }
#undef QDP_CASE
    } else {
        const auto atol = static_cast<Part<T>>(args.atol), rtol = static_cast<Part<T>>(args.rtol);
        switch (args.operation) {
        case QDP_MATH_ADD: return each([](T x, T y) { return x + y; });
        case QDP_MATH_SUB: return each([](T x, T y) { return x - y; });
        case QDP_MATH_MUL: return each([](T x, T y) { return product(x, y); });
        case QDP_MATH_DIV: return each([](T x, T y) { return quotient(x, y); });
        case QDP_MATH_NEG: return each([](T x, T) { return -x; });
        case QDP_MATH_ABS: return each([](T x, T) { return magnitude(x); });
        case QDP_MATH_EXCESS:
            return each([&](T x, T y) {
                return x == y ? -INFINITY : magnitude(x - y) - (atol + rtol * magnitude(y));
            });
        case QDP_MATH_CONJ:
            if constexpr (kComplex<T>) each([](T x, T) { return conj(x); });
            return;
        default: return; // a copy
        }
    }
}

template <typename T, bool Functions>
__global__ void __launch_bounds__(kThreads)
    elementwise_kernel(const __grid_constant__ qdp_elementwise_args args, const Spacings spacings) {
    constexpr int N = kItems<T>;
    const uint32_t first = blockIdx.x * (kThreads * N) + threadIdx.x;
    if (first >= args.count) return;
    T a[N], b[N];
    load(args, 0, spacings.in[0], first, a);
    load(args, 1, spacings.in[1], first, b);
    compute<Functions>(args, a, b);
    int64_t at[N];
    locate(args.out, spacings.out, first, args.count, at);
#pragma unroll
    for (int i = 0; i < N; i++)
        if (first + i * kThreads < args.count) store(args.out, at[i], a[i]);
}

template <typename T>
qdp_status launch_as(const qdp_elementwise_args &args, qdp_gpu_queue queue, qdp_error *err) {
    const Grid grid{blocks_for(args.count, int64_t{kThreads} * kItems<T>), kThreads};
    const bool is_function = args.operation == QDP_MATH_POW ||
                             (args.operation >= QDP_MATH_SQRT && args.operation < QDP_MATH_COUNT);
    const Spacings spacings{spacing_of(args.out, kItems<T>),
                            {spacing_of(args.in[0], kItems<T>), spacing_of(args.in[1], kItems<T>)}};
    return is_function ? launch<elementwise_kernel<T, true>>(queue, grid, err, args, spacings)
                       : launch<elementwise_kernel<T, false>>(queue, grid, err, args, spacings);
}

} // namespace
} // namespace qdp

qdp_status qdp_cuda_elementwise(const void *packed, qdp_gpu_queue queue, qdp_error *err) {
    using namespace qdp;
    const auto &args = *static_cast<const qdp_elementwise_args *>(packed);
    switch (args.dtype) {
    case QDP_FLOAT32: return launch_as<float>(args, queue, err);
    case QDP_FLOAT64: return launch_as<double>(args, queue, err);
    case QDP_COMPLEX64: return launch_as<complex<float>>(args, queue, err);
    default: return launch_as<complex<double>>(args, queue, err);
    }
}
