/* Converts one element of any dtype to and from double, on the host or on a GPU. */
#pragma once

#include <math.h>
#include <string.h>

#include "base/common.h"

QDP_SHARED float qdp_float_of_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

QDP_SHARED float qdp_float_of_half(uint16_t half) {
    const uint32_t sign = (uint32_t)(half & 0x8000U) << 16, rest = (uint32_t)(half & 0x7fffU) << 13;
    if (rest >= 0x0f800000U) return qdp_float_of_bits(sign | 0x7f800000U | rest);
    return qdp_float_of_bits(sign | rest) * 0x1p112F; /* moves the bias, for subnormals too */
}

/* Rounds to the nearest 16-bit float, with ties to even. `digits` is the width of its fraction: 10
 * for float16, or 7 for bfloat16. */
QDP_SHARED uint16_t qdp_narrow_float(double value, int digits) {
    const int bias = (1 << (14 - digits)) - 1, infinity = 0x7fff >> digits << digits;
    const int sign = copysign(1.0, value) < 0 ? 0x8000 : 0;
    if (value != value) return (uint16_t)(infinity | 1 << (digits - 1));
    value = fabs(value);
    if (value >= ldexp(1.0, bias + 1)) return (uint16_t)(sign | infinity);
    const int exponent = value < ldexp(1.0, 1 - bias) ? 1 - bias : ilogb(value);
    /* The leading one, and a carry out of the rounding, both land in the exponent field. */
    const int digits_with_one = (int)rint(ldexp(value, digits - exponent));
    return (uint16_t)(sign | (((exponent + bias - 1) << digits) + digits_with_one));
}

/* The real part of element `i`. */
QDP_SHARED double qdp_load_real(const void *data, qdp_dtype dtype, int64_t i) {
    if (dtype == QDP_FLOAT32) return ((const float *)data)[i];
    if (dtype == QDP_FLOAT64) return ((const double *)data)[i];
    switch (dtype) {
    case QDP_BOOL: return ((const uint8_t *)data)[i] != 0;
    case QDP_INT8: return ((const int8_t *)data)[i];
    case QDP_INT16: return ((const int16_t *)data)[i];
    case QDP_INT32: return ((const int32_t *)data)[i];
    case QDP_INT64: return (double)((const int64_t *)data)[i];
    case QDP_UINT8: return ((const uint8_t *)data)[i];
    case QDP_UINT16: return ((const uint16_t *)data)[i];
    case QDP_UINT32: return ((const uint32_t *)data)[i];
    case QDP_UINT64: return (double)((const uint64_t *)data)[i];
    case QDP_FLOAT16: return qdp_float_of_half(((const uint16_t *)data)[i]);
    case QDP_BFLOAT16: return qdp_float_of_bits((uint32_t)((const uint16_t *)data)[i] << 16);
    case QDP_COMPLEX64: return ((const float *)data)[2 * i];
    default: return ((const double *)data)[2 * i];
    }
}

QDP_SHARED double qdp_load_imag(const void *data, qdp_dtype dtype, int64_t i) {
    if (dtype == QDP_COMPLEX64) return ((const float *)data)[2 * i + 1];
    return dtype == QDP_COMPLEX128 ? ((const double *)data)[2 * i + 1] : 0.0;
}

/* C leaves an out-of-range conversion undefined, and CPUs and GPUs differ on it. This one clamps to
 * the range, and takes NaN to 0. */
QDP_SHARED int64_t qdp_saturate(double value, int64_t least, int64_t most) {
    if (value != value) return 0;
    if (value <= (double)least) return least;
    return value >= (double)most ? most : (int64_t)value;
}

QDP_SHARED void qdp_store(void *data, qdp_dtype dtype, int64_t i, double re, double im) {
    switch (dtype) {
    case QDP_BOOL: ((uint8_t *)data)[i] = re != 0; break;
    case QDP_INT8: ((int8_t *)data)[i] = (int8_t)qdp_saturate(re, INT8_MIN, INT8_MAX); break;
    case QDP_INT16: ((int16_t *)data)[i] = (int16_t)qdp_saturate(re, INT16_MIN, INT16_MAX); break;
    case QDP_INT32: ((int32_t *)data)[i] = (int32_t)qdp_saturate(re, INT32_MIN, INT32_MAX); break;
    case QDP_INT64: ((int64_t *)data)[i] = qdp_saturate(re, INT64_MIN, INT64_MAX); break;
    case QDP_UINT8: ((uint8_t *)data)[i] = (uint8_t)qdp_saturate(re, 0, UINT8_MAX); break;
    case QDP_UINT16: ((uint16_t *)data)[i] = (uint16_t)qdp_saturate(re, 0, UINT16_MAX); break;
    case QDP_UINT32: ((uint32_t *)data)[i] = (uint32_t)qdp_saturate(re, 0, UINT32_MAX); break;
    case QDP_UINT64:
        ((uint64_t *)data)[i] = re >= 0x1p64 ? UINT64_MAX : (uint64_t)(re > 0 ? re : 0);
        break;
    case QDP_FLOAT16: ((uint16_t *)data)[i] = qdp_narrow_float(re, 10); break;
    case QDP_BFLOAT16: ((uint16_t *)data)[i] = qdp_narrow_float(re, 7); break;
    case QDP_FLOAT32: ((float *)data)[i] = (float)re; break;
    case QDP_FLOAT64: ((double *)data)[i] = re; break;
    case QDP_COMPLEX64:
        ((float *)data)[2 * i] = (float)re;
        ((float *)data)[2 * i + 1] = (float)im;
        break;
    default: ((double *)data)[2 * i] = re; ((double *)data)[2 * i + 1] = im;
    }
}
