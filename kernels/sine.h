/* Sines and cosines for the kernels, on the host and on a GPU. libm's are neither vectorised nor
 * exact at quarter turns.
 *
 * An angle is first reduced in double, whatever the precision of the states. A polynomial then
 * gives its sine, in float for complex64 and in double for complex128. There are two sets:
 *
 * - QDP_SIN and QDP_COS cover a quarter turn, and serve gate matrices. The quadrant is restored by
 *   swaps and signs, so a gate such as ry(pi) gives exact zeros and ones.
 * - QDP_SINPI and QDP_COSPI cover a half turn, and serve the dense engine's phases, of which every
 *   amplitude has its own. They need no swap, and only a sign is left to restore. */
#pragma once

#include <math.h>
#include <string.h>

#include "base/common.h"

/* The polynomials are macros, so that they take both scalars and vectors. In each, y is x * x. */
#define QDP_CUBIC(y, a, b, c, d) ((a) + (y) * ((b) + (y) * ((c) + (y) * (d))))

/* Taylor series that are good to the last digit for |x| <= pi / 4. The sine is x + x y S and the
 * cosine is 1 + y (y C - 1/2), where S and C are these. */
#define QDP_SIN_FLOAT(y) QDP_CUBIC(y, -1.F / 6, 1.F / 120, -1.F / 5040, 1.F / 362880)
#define QDP_COS_FLOAT(y) QDP_CUBIC(y, 1.F / 24, -1.F / 720, 1.F / 40320, -1.F / 3628800)
#define QDP_SIN_DOUBLE(y)                                                                          \
    QDP_CUBIC(y, -1. / 6, 1. / 120, -1. / 5040,                                                    \
              QDP_CUBIC(y, 1. / 362880, -1. / 39916800, 1. / 6227020800, -1. / 1307674368000))
#define QDP_COS_DOUBLE(y)                                                                          \
    QDP_CUBIC(y, 1. / 24, -1. / 720, 1. / 40320,                                                   \
              QDP_CUBIC(y, -1. / 3628800, 1. / 479001600, -1. / 87178291200, 1. / 20922789888000))

/* sin(pi x) and cos(pi x) for |x| <= 1/2. They are minimax fits in float and Taylor series in
 * double. Each errs by about a unit in the last place. */
#define QDP_SINPI_FLOAT(x, y)                                                                      \
    ((x) *                                                                                         \
     (3.1415925F + (y) * QDP_CUBIC(y, -5.1677022F, 2.54995775F, -0.597625196F, 0.0764328912F)))
#define QDP_COSPI_FLOAT(y)                                                                         \
    (1 + (y) * (-4.93480206F +                                                                     \
                (y) * QDP_CUBIC(y, 4.05870533F, -1.33516157F, 0.234683722F, -0.0239636544F)))
#define QDP_SINPI_TAIL(y)                                                                          \
    QDP_CUBIC(y, 0.08214588661112823, -0.0073704309457143504, 0.00046630280576761255,              \
              QDP_CUBIC(y, -2.1915353447830217e-05, 7.952054001475513e-07,                         \
                        -2.2948428997269873e-08, 5.392664662608129e-10))
#define QDP_SINPI_DOUBLE(x, y)                                                                     \
    ((x) * (3.141592653589793 + (y) * QDP_CUBIC(y, -5.16771278004997, 2.5501640398773455,          \
                                                -0.5992645293207921, QDP_SINPI_TAIL(y))))
#define QDP_COSPI_TAIL(y)                                                                          \
    QDP_CUBIC(y, 0.2353306303588932, -0.02580689139001406, 0.0019295743094039231,                  \
              QDP_CUBIC(y, -0.0001046381049248457, 4.303069587032947e-06, -1.3878952462213771e-07, \
                        3.604730797462501e-09))
#define QDP_COSPI_DOUBLE(y)                                                                        \
    (1.0 + (y) * QDP_CUBIC(y, -4.934802200544679, 4.0587121264167685, -1.3352627688545895,         \
                           QDP_COSPI_TAIL(y)))

/* Rounds to the nearest integer without a call into libm, for magnitudes below 2^51. */
QDP_SHARED double qdp_round_small(double value) { return (value + 0x1.8p52) - 0x1.8p52; }

#define QDP_TWO_PI 6.283185307179586476925

/* 1 / (2 pi) to 106 bits, as the sum of two doubles. */
#define QDP_TURNS_HIGH 0x1.45f306dc9c883p-3
#define QDP_TURNS_LOW (-0x1.6b01ec5417056p-57)

/* Reduces a finite angle to a fraction of a turn, in [-1/2, 1/2]. Small multiples of the double
 * nearest to pi / 2 give exact quarters. Large angles use both halves of 1 / (2 pi), and so keep
 * their accuracy. */
QDP_SHARED double qdp_turns(double radians) {
    double turns = radians * QDP_TURNS_HIGH;
    if (fabs(turns) <= 16) return turns - qdp_round_small(turns);
    turns =
        (turns - rint(turns)) + fma(radians, QDP_TURNS_LOW, fma(radians, QDP_TURNS_HIGH, -turns));
    return turns - rint(turns);
}

/* These convert a reduced angle to fixed point, in which 2^32 or 2^64 is a whole turn. Sums of such
 * phases are exact, and wrap around by themselves. */
QDP_SHARED uint32_t qdp_phase32(double turns) {
    const double shifted = turns + 0x1.8p20; /* its last digit is worth 2^-32 */
    uint64_t bits;
    memcpy(&bits, &shifted, sizeof bits);
    return (uint32_t)bits;
}

QDP_SHARED uint64_t qdp_phase64(double turns) { return (uint64_t)(int64_t)(turns * 0x1p63) << 1; }

/* These give the sine and cosine of a reduced angle. Both are exact at quarter turns. */
QDP_SHARED void qdp_sincos_turns_float(double turns, float *sine, float *cosine) {
    const double quarters = qdp_round_small(4 * turns);
    const unsigned quadrant = qdp_phase32(quarters / 4) >> 30;
    const float x = (float)((turns - quarters / 4) * QDP_TWO_PI), y = x * x;
    float s = QDP_SIN_FLOAT(y), c = QDP_COS_FLOAT(y);
    s = x + x * y * s;
    c = 1 + y * (-0.5F + y * c);
    const float along = quadrant & 1 ? -s : c, across = quadrant & 1 ? c : s;
    *cosine = quadrant & 2 ? -along : along;
    *sine = quadrant & 2 ? -across : across;
}

QDP_SHARED void qdp_sincos_turns(double turns, double *sine, double *cosine) {
    const double quarters = qdp_round_small(4 * turns);
    const unsigned quadrant = qdp_phase32(quarters / 4) >> 30;
    const double x = (turns - quarters / 4) * QDP_TWO_PI, y = x * x;
    double s = QDP_SIN_DOUBLE(y), c = QDP_COS_DOUBLE(y);
    s = x + x * y * s;
    c = 1 + y * (-0.5 + y * c);
    const double along = quadrant & 1 ? -s : c, across = quadrant & 1 ? c : s;
    *cosine = quadrant & 2 ? -along : along;
    *sine = quadrant & 2 ? -across : across;
}
