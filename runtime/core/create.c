/* New buffers, over new or foreign memory, and filling them with a value or with random ones. */
#include "core/internal.h"

qdp_status qdp_buffer_empty(qdp_device *device, qdp_dtype dtype, qdp_shape shape, bool pinned,
                            qdp_stream *stream, qdp_buffer **out, qdp_error *err) {
    if (pinned && qdp_is_gpu(device))
        return qdp_fail(err, QDP_EINVAL, "pinned memory is host memory: it cannot be on %s",
                        device->name);
    if (!stream || pinned)
        return qdp_buffer_allocate(device, dtype, shape, pinned ? QDP_PINNED : 0, NULL, out, err);
    qdp_work work;
    QDP_TRY(qdp_work_begin(&work, device, stream, err));
    qdp_buffer *buffer = NULL;
    return qdp_work_finish(&work, qdp_work_buffer(&work, dtype, shape, &buffer, err), &buffer, out,
                           err);
}

qdp_status qdp_buffer_wrap(const qdp_layout *layout, void (*release)(void *), void *owner,
                           qdp_stream *stream, qdp_buffer **out, qdp_error *err) {
    qdp_allocation *allocation = NULL;
    QDP_TRY(qdp_allocation_wrap(layout->device, layout->pinned, release, owner, &allocation, err));
    qdp_buffer *buffer = NULL;
    qdp_status status = qdp_layout_check(layout, err);
    if (status == QDP_OK) status = qdp_buffer_over(allocation, layout, &buffer, err);
    if (status == QDP_OK) {
        /* An axis of one element may come with any stride, so it is given a harmless one. */
        qdp_layout compact = *layout;
        qdp_set_compact_strides(&compact);
        for (int axis = 0; axis < layout->shape.ndim; axis++)
            if (layout->shape.dims[axis] == 1 || qdp_buffer_count(buffer) == 0)
                buffer->layout.strides[axis] = compact.strides[axis];
        status = qdp_buffer_ready_on(buffer, stream, err);
    }
    qdp_allocation_release(allocation);
    if (qdp_buffer_deliver(status, buffer, out) != QDP_OK) qdp_collect(); /* runs the deleter */
    return status;
}

static qdp_status fill(qdp_buffer *buffer, qdp_fill_args args, qdp_stream *stream, qdp_error *err) {
    static const qdp_kernel kernel = QDP_KERNEL(fill, qdp_fill_args);
    const qdp_copy_args merged = qdp_copy_args_of(&buffer->layout, &buffer->layout, NULL);
    args.shape = merged.shape;
    args.count = merged.count;
    args.to = merged.to;
    qdp_work work;
    QDP_TRY(qdp_work_begin(&work, buffer->layout.device, stream, err));
    qdp_status status = qdp_work_write(&work, buffer, err);
    if (status == QDP_OK && args.count) status = qdp_work_launch(&work, &kernel, &args, err);
    return qdp_work_end(&work, status, err);
}

qdp_status qdp_buffer_fill(qdp_buffer *buffer, double real, double imag, qdp_stream *stream,
                           qdp_error *err) {
    return fill(buffer, (qdp_fill_args){.value = {real, imag}}, stream, err);
}

qdp_status qdp_buffer_random(qdp_buffer *buffer, uint64_t seed, double low, double high,
                             qdp_stream *stream, qdp_error *err) {
    if (!(low <= high) || !isfinite(high - low))
        return qdp_fail(err, QDP_EINVAL,
                        "random needs finite bounds with low <= high, not %g and %g", low, high);
    return fill(buffer,
                (qdp_fill_args){.kind = QDP_FILL_UNIFORM, .seed = seed, .value = {low, high}},
                stream, err);
}

qdp_status qdp_buffer_normal(qdp_buffer *buffer, uint64_t seed, qdp_stream *stream,
                             qdp_error *err) {
    if (buffer->layout.dtype < QDP_FLOAT16)
        return qdp_fail(err, QDP_EINVAL, "normal values need a floating dtype, not %s",
                        qdp_dtype_name(buffer->layout.dtype));
    return fill(buffer, (qdp_fill_args){.kind = QDP_FILL_NORMAL, .seed = seed}, stream, err);
}
