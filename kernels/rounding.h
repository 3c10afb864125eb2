/* Keeps results within the bounds that rounding would take them past. */
#pragma once

#include "kernels/kernel.h"

QDP_BEGIN_C

/* How far the squared norm of a normalised state may be from 1 by rounding alone. */
QDP_SHARED double qdp_rounding_slack(qdp_dtype real_dtype) {
    return real_dtype == QDP_FLOAT32 ? 1e-3 : 1e-9;
}

/* Takes a value that is up to `slack` outside [-1, 1] to the nearer end. One that is further out
 * comes from a state that is not normalised, and is kept to show that. NaN stays NaN. */
QDP_SHARED double qdp_within_one(double value, double slack) {
    const double excess = fabs(value) - 1;
    return excess > 0 && excess <= slack ? copysign(1.0, value) : value;
}

/* qdp_store for a result, which is float32 or float64. */
QDP_SHARED void qdp_store_real(void *out, qdp_dtype dtype, int64_t at, double value) {
    if (dtype == QDP_FLOAT32) ((float *)out)[at] = (float)value;
    else ((double *)out)[at] = value;
}

/* Stores a probability or an expectation. */
QDP_SHARED void qdp_store_within_one(void *out, qdp_dtype dtype, int64_t at, double value) {
    qdp_store_real(out, dtype, at, qdp_within_one(value, qdp_rounding_slack(dtype)));
}

QDP_END_C
