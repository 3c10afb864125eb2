/* Extends rows by a plan's derived features, so that other kernels can read those as columns. */
#pragma once

#include "kernels/angles.h"

QDP_BEGIN_C

typedef struct {
    qdp_rows in;
    const qdp_angle *derived;
    const qdp_op *ops;
    int64_t count; /* of the derived features */
    double *out;   /* [in.rows, in.width + count], compact */
} qdp_derive_args;

/* It reports nothing. The kernel that reads the row checks its features and its angles. */
QDP_SHARED void qdp_derive_row(const qdp_derive_args *args, int64_t row) {
    const int64_t width = args->in.width;
    double *out = args->out + row * (width + args->count);
    const qdp_rows extended = {out, 1, width, 0, 1, QDP_FLOAT64};
    for (int64_t column = 0; column < width; column++)
        out[column] = qdp_feature(&args->in, row, column);
    for (int64_t k = 0; k < args->count; k++)
        out[width + k] = qdp_angle_value(&args->derived[k], args->ops, &extended, 0);
}

QDP_DECLARE_KERNEL(derive);

QDP_END_C
