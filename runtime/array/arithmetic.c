/* Elementwise arithmetic and comparison: broadcasting, and where the result is written. */
#include "array/inputs.h"
#include "core/region.h"

static qdp_status broadcast_shape(const qdp_buffer *first, const qdp_buffer *second, qdp_shape *out,
                                  qdp_error *err) {
    const qdp_shape one = {1, {1}};
    const qdp_shape a = first ? first->layout.shape : one, b = second ? second->layout.shape : one;
    const qdp_shape *shorter = a.ndim < b.ndim ? &a : &b;
    *out = a.ndim < b.ndim ? b : a;
    for (int axis = 0; axis < shorter->ndim; axis++) {
        const int64_t length = shorter->dims[axis];
        int64_t *other = &out->dims[out->ndim - shorter->ndim + axis];
        if (*other == 1) *other = length;
        if (length == 1 || length == *other) continue;
        const bool one_a_row = shorter->ndim == 1 && out->ndim == 2 && out->dims[0] == length;
        return qdp_fail(
            err, QDP_EINVAL,
            "cannot broadcast shapes %s and %s: counted from the last axis, their sizes "
            "must be equal or 1%s",
            qdp_format_shape(a).text, qdp_format_shape(b).text,
            one_a_row ? ". For one value a row, reshape the vector to {-1, 1}" : "");
    }
    return QDP_OK;
}

static bool is_same_view(const qdp_layout *a, const qdp_layout *b) {
    bool same = a->data == b->data && a->dtype == b->dtype && qdp_shapes_equal(a->shape, b->shape);
    for (int axis = 0; same && axis < a->shape.ndim; axis++)
        same = a->shape.dims[axis] == 1 || a->strides[axis] == b->strides[axis];
    return same;
}

/* The kernel writes any strides, and reads each item before it writes it. */
static bool can_write_directly(const qdp_layout *out, const qdp_elementwise *job) {
    const qdp_region written = qdp_region_of(out);
    for (int i = 0; i < 2; i++) {
        if (!job->in[i] || is_same_view(job->in[i], out)) continue;
        const qdp_region read = qdp_region_of(job->in[i]);
        if (qdp_regions_overlap(&written, &read)) return false;
    }
    return true;
}

static qdp_status enqueue(qdp_work *work, qdp_elementwise job, qdp_buffer *const buffers[2],
                          qdp_shape shape, const qdp_call *call, qdp_buffer **result,
                          qdp_error *err) {
    const qdp_dtype dtype =
        qdp_gives_magnitude(job.operation) ? qdp_part_dtype(job.dtype) : job.dtype;
    qdp_buffer *given = call ? call->out : NULL;
    if (given) QDP_TRY(qdp_check_out(given, work->device, dtype, shape, err));
    qdp_layout in[2], out;
    for (int i = 0; i < 2; i++) {
        if (!buffers[i]) continue;
        QDP_TRY(qdp_array_input(work, buffers[i], &in[i], err));
        job.in[i] = &in[i];
    }
    if (given && can_write_directly(&given->layout, &job)) {
        QDP_TRY(qdp_work_write(work, given, err));
        *result = qdp_buffer_retain(given);
        out = given->layout;
    } else {
        QDP_TRY(qdp_array_output(work, call, dtype, shape, result, &out, err));
    }
    return qdp_work_elementwise(work, &job, &out, err);
}

static qdp_status apply(qdp_elementwise job, qdp_array_value a, qdp_array_value b,
                        const qdp_call *call, qdp_buffer **out, qdp_error *err) {
    qdp_shape shape;
    QDP_TRY(broadcast_shape(a.buffer, b.buffer, &shape, err));
    job.dtype = qdp_working_dtype(a.buffer, b.buffer);
    job.numbers[0] = a.number;
    job.numbers[1] = b.number;
    qdp_work work;
    QDP_TRY(qdp_array_begin(&work, call, a.buffer, b.buffer, err));
    qdp_buffer *result = NULL;
    const qdp_status status =
        enqueue(&work, job, (qdp_buffer *[]){a.buffer, b.buffer}, shape, call, &result, err);
    return qdp_work_finish(&work, status, &result, out, err);
}

qdp_status qdp_apply(qdp_operation operation, qdp_array_value a, qdp_array_value b,
                     const qdp_call *call, qdp_buffer **out, qdp_error *err) {
    if ((unsigned)operation >= QDP_MATH_COUNT)
        return qdp_fail(err, QDP_EINVAL, "%d is not an operation", (int)operation);
    /* The commonest powers have forms that are both faster and more exact. */
    const bool fixed_power = operation == QDP_MATH_POW && !b.buffer;
    if (fixed_power && b.number == 2) return qdp_apply(QDP_MATH_MUL, a, a, call, out, err);
    if (fixed_power && b.number == 0.5) operation = QDP_MATH_SQRT;
    if (!qdp_takes_two(operation)) b = (qdp_array_value){0};
    return apply((qdp_elementwise){.operation = operation}, a, b, call, out, err);
}

qdp_status qdp_excess(qdp_array_value a, qdp_array_value b, double atol, double rtol,
                      const qdp_call *call, qdp_buffer **out, qdp_error *err) {
    if (!(atol >= 0 && rtol >= 0 && isfinite(atol + rtol)))
        return qdp_fail(err, QDP_EINVAL,
                        "atol and rtol must be finite and not negative, not %g and %g", atol, rtol);
    const qdp_elementwise job = {.operation = QDP_MATH_EXCESS, .atol = atol, .rtol = rtol};
    return apply(job, a, b, call, out, err);
}

qdp_status qdp_allclose(qdp_array_value a, qdp_array_value b, double atol, double rtol, bool *out,
                        qdp_error *err) {
    qdp_buffer *excess = NULL, *worst = NULL;
    QDP_TRY(qdp_excess(a, b, atol, rtol, NULL, &excess, err));
    double element = 0, value[2] = {0};
    qdp_status status = QDP_OK;
    if (qdp_buffer_count(excess))
        status = qdp_reduce(QDP_REDUCE_MAX, excess, QDP_ALL_AXES, NULL, &worst, err);
    if (worst) status = qdp_buffer_read(worst, &element, err);
    qdp_dtype_load(qdp_buffer_layout(excess)->dtype, &element, value);
    if (status == QDP_OK) *out = value[0] <= 0;
    qdp_buffer_release(worst);
    qdp_buffer_release(excess);
    return status;
}
