/* Launches of the elementwise kernel, on views that the work has declared. */
#pragma once

#include "core/work.h"
#include "kernels/elementwise.h"

typedef struct {
    int operation;
    qdp_dtype dtype; /* of the arithmetic */
    /* Each is broadcast to the result's shape. One that is NULL is its entry in `numbers`. */
    const qdp_layout *in[2];
    double numbers[2];
    double atol, rtol;
} qdp_elementwise;

/* Whether the kernel can compute in this dtype, and so write it. */
static inline bool qdp_is_working_dtype(qdp_dtype dtype) { return dtype >= QDP_FLOAT32; }

/* An input may be the very view that `out` is, but must not overlap it in any other way. */
qdp_status qdp_work_elementwise(qdp_work *work, const qdp_elementwise *job, const qdp_layout *out,
                                qdp_error *err);
