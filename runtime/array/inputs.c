/* The inputs and the results of arithmetic. */
#include "array/inputs.h"

qdp_dtype qdp_working_dtype(const qdp_buffer *a, const qdp_buffer *b) {
    const qdp_buffer *const buffers[] = {a, b};
    bool is_complex = false, has_floats = false, wide = false;
    for (int i = 0; i < 2; i++) {
        if (!buffers[i]) continue;
        const qdp_dtype dtype = buffers[i]->layout.dtype;
        const bool is_float = dtype >= QDP_FLOAT16;
        is_complex |= qdp_dtype_is_complex(dtype);
        has_floats |= is_float;
        /* A float32 holds every integer of 16 bits. */
        wide |= qdp_dtype_size(qdp_part_dtype(dtype)) > (is_float ? 4 : 2);
    }
    wide |= !has_floats;
    if (is_complex) return wide ? QDP_COMPLEX128 : QDP_COMPLEX64;
    return wide ? QDP_FLOAT64 : QDP_FLOAT32;
}

qdp_status qdp_array_begin(qdp_work *work, const qdp_call *call, const qdp_buffer *a,
                           const qdp_buffer *b, qdp_error *err) {
    qdp_stream *stream = call ? call->stream : NULL;
    qdp_device *device = b ? b->layout.device : qdp_cpu();
    if (a && qdp_is_gpu(a->layout.device)) device = a->layout.device;
    if (call && call->out) device = call->out->layout.device;
    return qdp_work_begin(work, stream ? qdp_stream_device(stream) : device, stream, err);
}

qdp_status qdp_array_input(qdp_work *work, qdp_buffer *buffer, qdp_layout *out, qdp_error *err) {
    *out = buffer->layout;
    if (out->device == work->device) return qdp_work_read(work, buffer, err);
    /* A CPU stream cannot fetch from a GPU, so that copy waits. */
    const qdp_call call = {qdp_is_gpu(work->device) ? work->stream : NULL, NULL};
    qdp_buffer *copy = NULL;
    QDP_TRY(qdp_buffer_to(buffer, work->device, out->dtype, &call, &copy, err));
    *out = copy->layout;
    const qdp_status status = qdp_work_read(work, copy, err);
    qdp_buffer_release(copy);
    return status;
}

static qdp_layout compact_layout(const qdp_work *work, qdp_dtype dtype, qdp_shape shape) {
    qdp_layout layout = {.device = work->device, .dtype = dtype, .shape = shape};
    qdp_set_compact_strides(&layout);
    return layout;
}

qdp_status qdp_array_output(qdp_work *work, const qdp_call *call, qdp_dtype dtype, qdp_shape shape,
                            qdp_buffer **result, qdp_layout *out, qdp_error *err) {
    *out = compact_layout(work, dtype, shape);
    return qdp_work_output(work, call ? call->out : NULL, dtype, shape, NULL, result, &out->data,
                           err);
}

qdp_status qdp_array_scratch(qdp_work *work, qdp_dtype dtype, qdp_shape shape, qdp_layout *out,
                             qdp_error *err) {
    double bytes = 0;
    QDP_TRY(qdp_shape_bytes(shape, dtype, &bytes, err));
    *out = compact_layout(work, dtype, shape);
    return qdp_work_scratch(work, (size_t)fmin(bytes, 0x1p63), &out->data, err);
}

qdp_status qdp_array_fill(qdp_work *work, const qdp_layout *view, double value, qdp_error *err) {
    const qdp_elementwise job = {QDP_MATH_COPY, view->dtype, .numbers = {value}};
    return qdp_work_elementwise(work, &job, view, err);
}
