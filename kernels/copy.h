/* Kernels that copy or fill a view of any dtype and strides. */
#pragma once

#include "kernels/kernel.h"
#include "kernels/random.h"

QDP_BEGIN_C

/* A view's memory. Its strides are in elements. */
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

typedef enum { QDP_FILL_VALUE, QDP_FILL_UNIFORM, QDP_FILL_NORMAL } qdp_fill_kind;

typedef struct {
    qdp_shape shape;
    int64_t count;
    qdp_elements to;
    qdp_fill_kind kind;
    uint64_t seed;
    double value[2]; /* {real, imaginary}, or for uniform values {low, high} */
} qdp_fill_args;

QDP_DECLARE_KERNEL(copy);
QDP_DECLARE_KERNEL(fill);

/* The offset of element `i` in row-major order. `rows`, if set, renumbers the first axis. */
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

QDP_SHARED void qdp_fill_element(const qdp_fill_args *args, int64_t i) {
    void *data = args->to.data;
    const qdp_dtype dtype = args->to.dtype;
    const int64_t at = qdp_offset_of(&args->shape, &args->to, NULL, i);
    if (args->kind == QDP_FILL_VALUE) {
        qdp_store(data, dtype, at, args->value[0], args->value[1]);
        return;
    }
    if (args->kind == QDP_FILL_NORMAL) { /* by Box and Muller's method */
        const double radius =
            sqrt(-2 * log(1 - qdp_uniform(qdp_subkey(args->seed, 0), (uint64_t)i)));
        const double angle = 2 * M_PI * qdp_uniform(qdp_subkey(args->seed, 1), (uint64_t)i);
        qdp_store(data, dtype, at, radius * cos(angle),
                  dtype >= QDP_COMPLEX64 ? radius * sin(angle) : 0);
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

QDP_END_C
