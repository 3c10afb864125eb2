/* Scaling columns: out = (x - centre) / spread * stretch + low, in double precision. */
#pragma once

#include "kernels/kernel.h"

QDP_BEGIN_C

typedef struct {
    qdp_rows in;
    double *out;                   /* [in.rows, in.width], compact */
    const double *centre, *spread; /* one value for each column */
    double stretch, low;
} qdp_scale_args;

/* A reciprocal would be faster, but only a division takes a column's greatest value to exactly
 * 1. */
QDP_SHARED void qdp_scale_element(const qdp_scale_args *args, int64_t row, int64_t column) {
    const double unit =
        (qdp_feature(&args->in, row, column) - args->centre[column]) / args->spread[column];
    args->out[row * args->in.width + column] = unit * args->stretch + args->low;
}

QDP_DECLARE_KERNEL(scale);

QDP_END_C
