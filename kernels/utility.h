/* The small kernels behind copies, fills, delays and graph replays. */
#ifndef QDP_KERNELS_UTILITY_H
#define QDP_KERNELS_UTILITY_H

#include "base/hash.h"
#include "kernels/kernel.h"

QDP_BEGIN_C

/* Where the elements of a view lie, in row-major order. */
typedef struct {
    void *data;
    qdp_dtype dtype;
    int64_t strides[QDP_MAX_DIMS];
} qdp_elements;

typedef struct {
    qdp_shape shape;
    int64_t count;
    qdp_elements to, from;
    const int64_t *rows; /* if set, row r of `to` is row rows[r] of `from` */
} qdp_copy_args;

typedef struct {
    qdp_shape shape;
    int64_t count;
    qdp_elements to;
    bool random;
    uint64_t seed;
    double value[2]; /* {real, imaginary}, or for random values {low, high} */
} qdp_fill_args;

typedef struct {
    double seconds;
} qdp_delay_args;

/* Moves what a graph's kernels reported to the report of one launch, and clears it for the next. */
typedef struct {
    qdp_row_report to, from;
    int64_t rows;
} qdp_move_report_args;

QDP_DECLARE_KERNEL(copy);
QDP_DECLARE_KERNEL(fill);
QDP_DECLARE_KERNEL(delay);
QDP_DECLARE_KERNEL(move_report);

QDP_SHARED int64_t qdp_offset_of(const qdp_shape *shape, const qdp_elements *view,
                                 const int64_t *rows, int64_t i) {
    int64_t offset = 0;
    for (int axis = shape->ndim - 1; axis > 0 && axis < QDP_MAX_DIMS; axis--) {
        const int64_t outer = i / shape->dims[axis];
        offset += (i - outer * shape->dims[axis]) * view->strides[axis];
        i = outer;
    }
    return offset + (rows ? rows[i] : i) * view->strides[0];
}

QDP_SHARED void qdp_copy_element(const qdp_copy_args *args, int64_t to, int64_t from) {
    const qdp_dtype source = args->from.dtype, target = args->to.dtype;
    const void *data = args->from.data;
    if ((source == QDP_INT64 || source == QDP_UINT64) &&
        (target == QDP_INT64 || target == QDP_UINT64)) { /* a double would round these */
        const uint64_t bits = ((const uint64_t *)data)[from];
        const uint64_t saturated = target == QDP_INT64 ? INT64_MAX : 0;
        ((uint64_t *)args->to.data)[to] = source != target && bits >> 63 ? saturated : bits;
    } else {
        qdp_store(args->to.data, target, to, qdp_load_real(data, source, from),
                  qdp_load_imag(data, source, from));
    }
}

/* Number `position` of the seed's sequence in [0, 1): any thread on any device can compute it. */
QDP_SHARED double qdp_uniform(uint64_t seed, uint64_t position) {
    const uint64_t step = UINT64_C(0x9e3779b97f4a7c15);
    return (double)(qdp_mix(qdp_mix(seed + step) + (position + 1) * step) >> 11) * 0x1p-53;
}

QDP_SHARED void qdp_fill_element(const qdp_fill_args *args, int64_t i) {
    void *data = args->to.data;
    const qdp_dtype dtype = args->to.dtype;
    const int64_t at = qdp_offset_of(&args->shape, &args->to, NULL, i);
    if (!args->random) {
        qdp_store(data, dtype, at, args->value[0], args->value[1]);
        return;
    }
    const double low = args->value[0], high = args->value[1];
    double re = fma(qdp_uniform(args->seed, (uint64_t)i), high - low, low), im = low;
    if (dtype >= QDP_COMPLEX64) im = fma(qdp_uniform(~args->seed, (uint64_t)i), high - low, low);
    if (dtype < QDP_FLOAT16) re = floor(re);
    qdp_store(data, dtype, at, re, im);
    /* Rounding to a narrow dtype may land on `high`. */
    const bool re_high = qdp_load_real(data, dtype, at) >= high;
    const bool im_high = dtype >= QDP_COMPLEX64 && qdp_load_imag(data, dtype, at) >= high;
    if (re_high || im_high) qdp_store(data, dtype, at, re_high ? low : re, im_high ? low : im);
}

QDP_SHARED void qdp_move_report_part(const qdp_move_report_args *args, int64_t row) {
    if (row == 0) {
        *args->to.lowest = *args->from.lowest;
        *args->from.lowest = UINT64_MAX;
    }
    if (args->from.bad && args->from.bad[row]) {
        args->to.bad[row] = 1;
        args->from.bad[row] = 0;
    }
}

QDP_END_C
#endif
