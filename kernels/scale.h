/* Scaling columns: out = (x - centre) / spread * stretch + low, in double precision. */
#pragma once

#include "kernels/kernel.h"

QDP_BEGIN_C

typedef struct {
    qdp_rows in;
    double *out;                   /* [in.rows, in.width], compact */
    const double *centre, *spread; /* one value for each column */
    double stretch, low;
    const int64_t *order; /* for each column of `out`, the one of `in`; NULL if they are the same */
} qdp_scale_args;

/* A reciprocal would be faster, but only a division takes a column's greatest value to exactly
 * 1. */
QDP_SHARED void qdp_scale_element(const qdp_scale_args *args, int64_t row, int64_t column) {
    const double x = qdp_feature(&args->in, row, args->order ? args->order[column] : column);
    const double unit = (x - args->centre[column]) / args->spread[column];
    args->out[row * args->in.width + column] = unit * args->stretch + args->low;
}

QDP_DECLARE_KERNEL(scale);

QDP_END_C
