/* Helpers for kernels whose items each take a short run of a state's amplitudes. */
#pragma once

#include "kernels/span.h"
#include "qdp/plan.h"

/* A run is the amplitudes whose indices differ only in the `bits` bits from `low` on. Indices go
 * through the whole batch, so their bits above the qubits are the row. */
typedef struct {
    int low, bits;
} qdp_run_shape;

/* On a GPU, the items of a warp take neighbouring amplitudes, and at least four of them. */
static inline qdp_run_shape qdp_runs_of(int qubits, int most_bits, bool gpu) {
    const int room = !gpu ? qubits : qubits > 2 ? qubits - 2 : 0;
    const int bits = room < most_bits ? room : most_bits, lane_bits = gpu ? 5 : 0;
    const qdp_run_shape shape = {qubits - bits < lane_bits ? qubits - bits : lane_bits, bits};
    return shape;
}

QDP_SHARED uint64_t qdp_run_start(qdp_run_shape runs, int64_t item) {
    const uint64_t lower = (uint64_t)item & (qdp_bit(runs.low) - 1);
    return lower | ((uint64_t)item ^ lower) << runs.bits;
}

typedef struct {
    double re, im;
} qdp_complex;

/* The states are complex, and on a GPU aligned to their elements. */
QDP_SHARED qdp_complex qdp_amplitude_at(const void *states, qdp_dtype dtype, uint64_t i) {
#ifdef __CUDA_ARCH__
    if (dtype == QDP_COMPLEX64) {
        const float2 z = ((const float2 *)states)[i];
        return {z.x, z.y};
    }
    const double2 z = ((const double2 *)states)[i];
    return {z.x, z.y};
#else
    const float *narrow = (const float *)states + 2 * i;
    const double *wide = (const double *)states + 2 * i;
    const bool single = dtype == QDP_COMPLEX64;
    const qdp_complex z = {single ? narrow[0] : wide[0], single ? narrow[1] : wide[1]};
    return z;
#endif
}

QDP_SHARED void qdp_set_amplitude(void *states, qdp_dtype dtype, uint64_t i, qdp_complex z) {
#ifdef __CUDA_ARCH__
    if (dtype == QDP_COMPLEX64) ((float2 *)states)[i] = {(float)z.re, (float)z.im};
    else ((double2 *)states)[i] = {z.re, z.im};
#else
    qdp_store(states, dtype == QDP_COMPLEX64 ? QDP_COMPLEX64 : QDP_COMPLEX128, (int64_t)i, z.re,
              z.im);
#endif
}

/* A linear permutation of a state's indices, by the image of each bit. */
typedef struct {
    uint64_t of_bit[QDP_MAX_ENTANGLED_QUBITS];
} qdp_bit_map;

/* Maps the lowest `qubits` bits of an index, and keeps the others. */
QDP_SHARED uint64_t qdp_map_index(const qdp_bit_map *map, int qubits, uint64_t index) {
    uint64_t image = index >> qubits << qubits;
    for (int k = 0; k < qubits; k++) image ^= index >> k & 1 ? map->of_bit[k] : 0;
    return image;
}

/* The bit that changes on the way to step `i` of a Gray code. */
QDP_SHARED int qdp_gray_bit(int i) {
#ifdef __CUDA_ARCH__
    return __ffs(i) - 1;
#else
    return __builtin_ctz((unsigned)i);
#endif
}
