/* Shapes and strides. */
#include <inttypes.h>
#include <stdio.h>

#include "core/internal.h"

/* Far past any memory, and small enough that offsets in bytes cannot overflow. */
#define MOST_BYTES 0x1p62

qdp_shape_text qdp_format_shape(qdp_shape shape) {
    qdp_shape_text out = {"["};
    size_t used = 1;
    for (int axis = 0; axis < shape.ndim && axis < QDP_MAX_DIMS; axis++)
        used += (size_t)snprintf(out.text + used, sizeof out.text - used, "%s%" PRId64,
                                 axis ? ", " : "", shape.dims[axis]);
    (void)snprintf(out.text + used, sizeof out.text - used, "]");
    return out;
}

qdp_status qdp_shape_bytes(qdp_shape shape, qdp_dtype dtype, double *bytes, qdp_error *err) {
    *bytes = 0;
    if (shape.ndim < 1 || shape.ndim > QDP_MAX_DIMS)
        return qdp_fail(err, QDP_EINVAL, "a buffer has 1 to %d axes, not %d", QDP_MAX_DIMS,
                        shape.ndim);
    if ((unsigned)dtype >= QDP_DTYPE_COUNT)
        return qdp_fail(err, QDP_EINVAL, "%d is not a dtype", (int)dtype);
    double product = (double)qdp_dtype_size(dtype);
    bool empty = false;
    for (int axis = 0; axis < shape.ndim; axis++) {
        if (shape.dims[axis] < 0)
            return qdp_fail(err, QDP_EINVAL, "shape %s has a negative size",
                            qdp_format_shape(shape).text);
        if (shape.dims[axis]) product *= (double)shape.dims[axis];
        else empty = true;
    }
    /* An empty buffer takes no memory, but its strides must still fit. */
    if (empty && product >= 2 * MOST_BYTES)
        return qdp_fail(err, QDP_EINVAL, "shape %s is too large", qdp_format_shape(shape).text);
    *bytes = empty ? 0 : product;
    return QDP_OK;
}

bool qdp_shapes_equal(qdp_shape a, qdp_shape b) {
    if (a.ndim != b.ndim) return false;
    for (int axis = 0; axis < a.ndim; axis++)
        if (a.dims[axis] != b.dims[axis]) return false;
    return true;
}

void qdp_set_compact_strides(qdp_layout *layout) {
    uint64_t stride = 1; /* unsigned: a shape that overflows is refused later, by its size */
    for (int axis = layout->shape.ndim - 1; axis >= 0; axis--) {
        layout->strides[axis] = (int64_t)stride;
        if (layout->shape.dims[axis]) stride *= (uint64_t)layout->shape.dims[axis];
    }
}

qdp_status qdp_layout_check(const qdp_layout *layout, qdp_error *err) {
    double bytes;
    QDP_TRY(qdp_shape_bytes(layout->shape, layout->dtype, &bytes, err));
    if (bytes == 0) return QDP_OK;
    const size_t size = qdp_dtype_size(layout->dtype);
    double span = 0;
    for (int axis = 0; axis < layout->shape.ndim; axis++) {
        const double stride = (double)layout->strides[axis] * (double)size;
        span += (double)(layout->shape.dims[axis] - 1) * (stride < 0 ? -stride : stride);
    }
    if (bytes >= MOST_BYTES || span >= MOST_BYTES)
        return qdp_fail(err, QDP_EINVAL, "shape %s with its strides is larger than any memory",
                        qdp_format_shape(layout->shape).text);
    if (!layout->data) return qdp_fail(err, QDP_EINVAL, "the data pointer is null");
    const size_t alignment = qdp_dtype_is_complex(layout->dtype) ? size / 2 : size;
    if ((uintptr_t)layout->data % alignment)
        return qdp_fail(err, QDP_EINVAL, "the %s data is not aligned to %zu bytes; copy it first",
                        qdp_dtype_name(layout->dtype), alignment);
    return QDP_OK;
}

/* Neighbouring old axes that step evenly form a run. Going from the last axis to the first, each
 * new axis must divide what is left of the current run. */
bool qdp_layout_reshape(qdp_layout *layout, qdp_shape shape) {
    qdp_layout result = *layout;
    result.shape = shape;
    qdp_set_compact_strides(&result);
    for (int axis = 0; axis < shape.ndim; axis++) {
        if (shape.dims[axis]) continue;
        *layout = result;
        return true;
    }
    int64_t left = 1, stride = 1;
    for (int axis = shape.ndim - 1, old = layout->shape.ndim - 1; axis >= 0; axis--) {
        for (; left % shape.dims[axis]; old--) {
            if (layout->shape.dims[old] == 1) continue;
            if (left == 1) stride = layout->strides[old];
            else if (layout->strides[old] != left * stride) return false;
            left *= layout->shape.dims[old];
        }
        result.strides[axis] = stride;
        stride *= shape.dims[axis];
        left /= shape.dims[axis];
    }
    *layout = result;
    return true;
}

qdp_copy_args qdp_copy_args_of(const qdp_layout *to, const qdp_layout *from, const int64_t *rows) {
    qdp_copy_args args = {.shape = to->shape, .count = to->shape.dims[0], .rows = rows};
    args.to = (qdp_elements){to->data, to->dtype, {to->strides[0]}};
    args.from = (qdp_elements){from->data, from->dtype, {from->strides[0]}};
    int64_t *dims = args.shape.dims;
    int kept = 0;
    for (int axis = 1; axis < to->shape.ndim; axis++) {
        const int64_t length = to->shape.dims[axis];
        args.count *= length;
        if (length == 1) continue;
        /* An axis joins the one before it if both views step through the two evenly. */
        const bool even = args.to.strides[kept] == length * to->strides[axis] &&
                          args.from.strides[kept] == length * from->strides[axis];
        const bool gathered = rows && kept == 0;
        if (!gathered && (even || dims[kept] == 1)) dims[kept] *= length;
        else dims[++kept] = length;
        args.to.strides[kept] = to->strides[axis];
        args.from.strides[kept] = from->strides[axis];
    }
    args.shape.ndim = kept + 1;
    return args;
}
