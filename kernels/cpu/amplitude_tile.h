/* The CPU amplitude kernel's work on one tile, which is a few hundred contiguous floats or doubles.
 * The arithmetic is in double for both. */
#pragma once

#include "base/simd.h"
#include "kernels/kernel.h"
#include "kernels/norm.h"

enum { TILE = 512 }; /* amplitudes */

typedef float f32x4 __attribute__((vector_size(16), aligned(4), may_alias));

/* A tile's reals, of which a complex value has two. Callers pass a constant for `doubles`, so that
 * the inlined loops below do not test it. */
typedef struct {
    const void *parts;
    bool doubles;
} tile_view;

typedef union {
    _Alignas(64) double doubles[2 * TILE];
    float floats[2 * TILE];
} tile_room;

typedef struct {
    bool complex_input, complex128, streaming;
    double pad;
} tile_format;

QDP_INLINE double tile_part(tile_view x, int64_t i) {
    /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.UndefReturn): it loses count in gather. */
    return x.doubles ? ((const double *)x.parts)[i] : ((const float *)x.parts)[i];
}

QDP_INLINE tile_view tile_from(tile_view x, int64_t i) {
    return (tile_view){(const char *)x.parts + i * (x.doubles ? 8 : 4), x.doubles};
}

#define TILE_FOUR(x, i)                                                                            \
    ((qdp_f64x4){tile_part(x, i), tile_part(x, (i) + 1), tile_part(x, (i) + 2),                    \
                 tile_part(x, (i) + 3)})

/* Sums the squares of a rare tile whose plain sum would overflow or underflow. */
static qdp_squares scaled_squares(const double *x, int64_t count) {
    int largest = 0;
    for (int64_t i = 0; i < count; i++) {
        const int field = qdp_exponent_field(x[i]);
        largest = field > largest ? field : largest;
    }
    qdp_squares squares = {0, qdp_exponent_for(largest)};
    const double power = qdp_power_of_two(-squares.exponent);
    for (int64_t i = 0; i < count; i++) squares.sum += (x[i] * power) * (x[i] * power);
    return squares;
}

QDP_INLINE bool all_zero(const double *x, int64_t count) {
    int64_t others = 0;
    for (int64_t i = 0; i < count; i++) others += x[i] != 0;
    return others == 0;
}

/* Whether nothing that matters can have overflowed or underflowed in a plain sum of squares. */
QDP_INLINE bool in_range(double sum) { return sum > 0x1p-600 && sum < 0x1p600; }

QDP_INLINE double tile_plain_sum(tile_view x, int64_t count) {
    qdp_f64x4 a = {0}, b = {0}, c = {0}, d = {0};
    int64_t i = 0;
    for (; i + 16 <= count; i += 16) {
        a += TILE_FOUR(x, i) * TILE_FOUR(x, i);
        b += TILE_FOUR(x, i + 4) * TILE_FOUR(x, i + 4);
        c += TILE_FOUR(x, i + 8) * TILE_FOUR(x, i + 8);
        d += TILE_FOUR(x, i + 12) * TILE_FOUR(x, i + 12);
    }
    for (; i + 4 <= count; i += 4) a += TILE_FOUR(x, i) * TILE_FOUR(x, i);
    a = (a + b) + (c + d);
    double sum = (a[0] + a[2]) + (a[1] + a[3]);
    for (int k = 0; k < 3 && i + k < count; k++) sum += tile_part(x, i + k) * tile_part(x, i + k);
    return sum;
}

QDP_INLINE qdp_squares tile_squares(tile_view x, int64_t count) {
    const double sum = tile_plain_sum(x, count);
    if (!x.doubles || in_range(sum) || all_zero(x.parts, count)) return qdp_plain_squares(sum);
    return scaled_squares(x.parts, count);
}

/* Stores straight from registers, so that memory is busy while the next amplitudes are computed. */
QDP_INLINE char *put_bytes(char *out, const void *from, size_t bytes, bool streaming) {
    if (streaming) qdp_stream_copy(out, from, bytes);
    else memcpy(out, from, bytes);
    return out + bytes;
}

/* Stores two amplitudes, each as its real part and then its imaginary part. */
QDP_INLINE char *put_two(char *out, const qdp_f64x4 *parts, tile_format format) {
    if (format.complex128) return put_bytes(out, parts, sizeof *parts, format.streaming);
    const f32x4 narrow = __builtin_convertvector(*parts, f32x4);
    return put_bytes(out, &narrow, sizeof narrow, format.streaming);
}

QDP_INLINE char *put_four_real(char *out, const qdp_f64x4 *real, double zero, tile_format format) {
    if (format.complex128) {
        for (int i = 0; i < 4; i++) {
            const double __attribute__((vector_size(16))) one = {(*real)[i], zero};
            out = put_bytes(out, &one, sizeof one, format.streaming);
        }
        return out;
    }
    const f32x4 x = __builtin_convertvector(*real, f32x4);
    const f32x4 zeros = {(float)zero, (float)zero, (float)zero, (float)zero};
    const f32x4 low = __builtin_shufflevector(x, zeros, 0, 4, 1, 5);
    const f32x4 high = __builtin_shufflevector(x, zeros, 2, 6, 3, 7);
    out = put_bytes(out, &low, sizeof low, format.streaming);
    return put_bytes(out, &high, sizeof high, format.streaming);
}

#if QDP_STREAMING_STORES
#include <immintrin.h>

/* tile_write for a full tile of real floats, which it streams as complex64, a whole cache line at a
 * time. With narrower stores, a large batch on 16 cores takes 20% to 40% longer. */
QDP_TARGET_AVX512 static void tile_stream_lines(const float *x, qdp_normaliser by, char *out) {
    for (size_t i = 0; i < TILE; i += 8) {
        const __m512d real = _mm512_cvtps_pd(_mm256_loadu_ps(x + i)) * by.power * by.inverse;
        const __m256i narrow = _mm256_castps_si256(_mm512_cvtpd_ps(real));
        _mm512_stream_si512((void *)(out + 8 * i), _mm512_cvtepu32_epi64(narrow));
    }
}
#endif

/* Writes an even `count` of amplitudes: `values` of them from `x`, and then padding. */
QDP_INLINE void tile_write(tile_view x, int64_t values, int64_t count, qdp_normaliser by,
                           tile_format format, char *out) {
    int64_t i = 0;
    if (format.complex_input) {
        for (; i + 2 <= values; i += 2) {
            const qdp_f64x4 parts = TILE_FOUR(x, 2 * i) * by.power * by.inverse;
            out = put_two(out, &parts, format);
        }
    } else {
        for (; i + 4 <= values; i += 4) {
            const qdp_f64x4 real = TILE_FOUR(x, i) * by.power * by.inverse;
            out = put_four_real(out, &real, by.zero, format);
        }
    }
    if (i == count) return;
    const double pad = qdp_normalise(format.pad, by);
    for (; i < values; i += 2) {
        const double first = qdp_normalise(tile_part(x, format.complex_input ? 2 * i : i), by);
        const double imag =
            format.complex_input ? qdp_normalise(tile_part(x, 2 * i + 1), by) : by.zero;
        const double second = i + 1 < values ? qdp_normalise(tile_part(x, i + 1), by) : pad;
        const qdp_f64x4 parts = {first, imag, second, by.zero};
        out = put_two(out, &parts, format);
    }
    const qdp_f64x4 padding = {pad, by.zero, pad, by.zero};
    for (; i < count; i += 2) out = put_two(out, &padding, format);
}
