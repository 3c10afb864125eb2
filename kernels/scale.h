/* Scaling columns in double precision: out = (x - centre) / spread * stretch + low. With principal
 * components, x is the row's projection on one of them. */
#pragma once

#include "kernels/kernel.h"

QDP_BEGIN_C

typedef struct {
    qdp_rows in;
    double *out; /* [in.rows, columns], compact */
    int64_t columns;
    const double *centre, *spread; /* one value for each column of `out` */
    double stretch, low;
    double least, most; /* finite results are clipped to these */
    /* For each column that the scaler was fitted on, the one of `in`; NULL if they are the same. */
    const int64_t *order;
    const double *mean, *axes; /* [in.width] and [in.width, columns]; NULL without components */
} qdp_scale_args;

QDP_SHARED double qdp_scale_input(const qdp_scale_args *args, int64_t row, int64_t column) {
    return qdp_feature(&args->in, row, args->order ? args->order[column] : column);
}

/* A reciprocal would be faster, but only a division takes a column's greatest value to exactly 1.
 * An infinity is not clipped, so that its row is still found to be bad. */
QDP_SHARED double qdp_scaled(const qdp_scale_args *args, double x, int64_t column) {
    const double value =
        (x - args->centre[column]) / args->spread[column] * args->stretch + args->low;
    if (!(fabs(x) < INFINITY)) return value;
    return value < args->least ? args->least : value > args->most ? args->most : value;
}

QDP_DECLARE_KERNEL(scale);

QDP_END_C
