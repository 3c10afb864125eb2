/* Binomial draws that depend only on a key, and whose time does not grow with the trials.
 *
 * A draw moves smoothly with the probability, so that a rounding error in it seldom changes the
 * result. Probabilities above a half are drawn as failures, from mirrored random numbers, which
 * keeps that true at exactly a half. */
#pragma once

#include <math.h>

#include "kernels/random.h"

/* Below this mean a draw walks up the distribution. Rejection needs a mean of 10 or more, and the
 * odd value keeps common cases, such as 20 trials at a half, away from the switch. */
#define QDP_WALKED_MEAN 10.0137

QDP_SHARED double qdp_binomial_by_walking(double uniform, double trials, double p) {
    double count = 0, mass = exp(trials * log1p(-p));
    while (uniform >= mass && mass > 0 && count < trials) {
        uniform -= mass;
        mass *= (trials - count) / (count + 1) * p / (1 - p);
        count++;
    }
    return count;
}

/* What Stirling's formula leaves out of log(k!). */
QDP_SHARED double qdp_stirling_rest(double k) {
    const double inverse = 1 / (k + 1), square = inverse * inverse;
    return (1.0 / 12 - (1.0 / 360 - square / 1260) * square) * inverse;
}

/* log(a! / b!), in a form that stays accurate for large numbers that are close together. */
QDP_SHARED double qdp_log_factorial_ratio(double a, double b) {
    return (a + 0.5) * log1p((a - b) / (b + 1)) + (a - b) * (log(b + 1) - 1) +
           qdp_stirling_rest(a) - qdp_stirling_rest(b);
}

/* Hörmann's transformed rejection with a squeeze (BTRS). `sign` is -1 to mirror the draw. */
QDP_SHARED double qdp_binomial_by_rejection(uint64_t key, double sign, double trials, double p) {
    const double spread = sqrt(trials * p * (1 - p)), mode = floor((trials + 1) * p);
    const double b = 1.15 + 2.53 * spread, a = -0.0873 + 0.0248 * b + 0.01 * p;
    for (uint64_t position = 0;; position += 2) {
        const double u = sign * (qdp_uniform(key, position) - 0.5), edge = 0.5 - fabs(u);
        const double v = qdp_uniform(key, position + 1);
        const double count = floor((2 * a / edge + b) * u + trials * p + 0.5);
        if (!(count >= 0 && count <= trials)) continue;
        if (edge >= 0.07 && v <= 0.92 - 4.2 / b) return count;
        const double height = v * (2.83 + 5.1 / b) * spread / (a / (edge * edge) + b);
        if (log(height) <= qdp_log_factorial_ratio(mode, count) +
                               qdp_log_factorial_ratio(trials - mode, trials - count) +
                               (count - mode) * log(p / (1 - p)))
            return count;
    }
}

/* The successes among `trials`, or NaN if `p` is no probability. */
QDP_SHARED double qdp_binomial(uint64_t key, double trials, double p) {
    if (!(p >= 0 && p <= 1)) return (double)NAN;
    const bool mirrored = p > 0.5;
    const double lesser = mirrored ? 1 - p : p, uniform = qdp_uniform(key, 0);
    const double count =
        trials * lesser < QDP_WALKED_MEAN
            ? qdp_binomial_by_walking(mirrored ? 1 - uniform : uniform, trials, lesser)
            : qdp_binomial_by_rejection(key, mirrored ? -1 : 1, trials, lesser);
    return mirrored ? trials - count : count;
}
