/* Computes a row's L2 norm without overflow or underflow, on the host or on a GPU. */
#pragma once

#include <math.h>
#include <string.h>

#include "kernels/kernel.h"

/* The sum of (x / 2^exponent)^2 over some of a row's values x. It is NaN only if some x is NaN, and
 * otherwise infinite only if some x is infinite. */
typedef struct {
    double sum;
    int exponent;
} qdp_squares;

/* This limit keeps 2^exponent and its inverse normal. A sum of zeros has the lowest exponent. */
enum { QDP_EXPONENT_LIMIT = 1000 };

/* Returns 2^exponent, but at least 2^-1022. A term that small is negligible, and unlike zero it
 * does not turn an infinity into NaN. */
QDP_SHARED double qdp_power_of_two(int exponent) {
    const uint64_t bits = (uint64_t)(exponent < -1022 ? 1 : exponent + 1023) << 52;
    double power;
    memcpy(&power, &bits, sizeof power);
    return power;
}

/* The exponent field of x. It orders magnitudes, with infinities and NaN above all others. */
QDP_SHARED int qdp_exponent_field(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return (int)(bits >> 52) & 0x7ff;
}

/* The exponent by which to scale some values before summing, given their largest exponent field. */
QDP_SHARED int qdp_exponent_for(int largest_field) {
    const int exponent = largest_field - 1023;
    if (exponent < -QDP_EXPONENT_LIMIT) return -QDP_EXPONENT_LIMIT;
    return exponent > QDP_EXPONENT_LIMIT ? QDP_EXPONENT_LIMIT : exponent;
}

/* Wraps an unscaled sum of squares, in which nothing that matters has overflowed or underflowed. */
QDP_SHARED qdp_squares qdp_plain_squares(double sum) {
    const qdp_squares squares = {sum, sum == 0 ? -QDP_EXPONENT_LIMIT : 0};
    return squares;
}

/* The sum of the squares of `count` copies of `value`. */
QDP_SHARED qdp_squares qdp_repeated_squares(double value, int64_t count) {
    if (count == 0) return qdp_plain_squares(0);
    const int exponent = qdp_exponent_for(qdp_exponent_field(value));
    const double scaled = value * qdp_power_of_two(-exponent);
    const qdp_squares squares = {scaled * scaled * (double)count, exponent};
    return squares;
}

QDP_SHARED qdp_squares qdp_add_squares(qdp_squares a, qdp_squares b) {
    const int exponent = a.exponent > b.exponent ? a.exponent : b.exponent;
    const qdp_squares total = {a.sum * qdp_power_of_two(2 * (a.exponent - exponent)) +
                                   b.sum * qdp_power_of_two(2 * (b.exponent - exponent)),
                               exponent};
    return total;
}

QDP_SHARED qdp_row_fault qdp_squares_fault(qdp_squares row) {
    if (row.sum > 0) return row.sum < INFINITY ? QDP_ROW_FINE : QDP_ROW_INFINITE;
    return row.sum == 0 ? QDP_ROW_ZERO : QDP_ROW_NAN;
}

/* The factors that turn a row's values into amplitudes. There are two, because one over the norm
 * may not fit in a double. For a bad row they make every result NaN. */
typedef struct {
    double power, inverse;
    double zero; /* the imaginary part of a real value: 0, or NaN for a bad row */
} qdp_normaliser;

QDP_SHARED qdp_normaliser qdp_normaliser_for(qdp_squares row) {
    const double zero = qdp_squares_fault(row) == QDP_ROW_FINE ? 0.0 : (double)NAN;
    const qdp_normaliser by = {qdp_power_of_two(-row.exponent), 1 / sqrt(row.sum) + zero, zero};
    return by;
}

QDP_SHARED double qdp_normalise(double value, qdp_normaliser by) {
    return value * by.power * by.inverse;
}
