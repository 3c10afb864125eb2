/* Making buffers and views of them, and waiting for them on the host. */
#include "core/buffer.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/work.h"

qdp_status qdp_buffer_over(qdp_allocation *allocation, const qdp_layout *layout, qdp_buffer **out,
                           qdp_error *err) {
    qdp_buffer *buffer = malloc(sizeof *buffer);
    if (!buffer) return qdp_no_host_memory(err);
    *buffer = (qdp_buffer){
        .references = 1, .allocation = qdp_allocation_retain(allocation), .layout = *layout};
    *out = buffer;
    return QDP_OK;
}

qdp_status qdp_buffer_allocate(qdp_device *device, qdp_dtype dtype, qdp_shape shape, unsigned flags,
                               qdp_stream_ref order, qdp_buffer **out, qdp_error *err) {
    double bytes;
    QDP_TRY(qdp_shape_bytes(shape, dtype, &bytes, err));
    qdp_buffer *buffer = malloc(sizeof *buffer); /* first: nothing may fail after the memory */
    if (!buffer) return qdp_no_host_memory(err);
    *buffer = (qdp_buffer){
        .references = 1,
        .layout = {.device = device, .dtype = dtype, .shape = shape, .pinned = flags & QDP_PINNED}};
    if (bytes == 0) order = (qdp_stream_ref){0}; /* it will have no use to order its release */
    const qdp_status status = qdp_allocate(device, bytes, flags, order, &buffer->allocation, err);
    if (status != QDP_OK) {
        free(buffer);
        return status;
    }
    buffer->layout.data = buffer->allocation->memory;
    qdp_set_compact_strides(&buffer->layout);
    *out = buffer;
    return QDP_OK;
}

qdp_status qdp_buffer_internal(qdp_device *device, size_t bytes, bool pinned, qdp_buffer **out,
                               qdp_error *err) {
    const qdp_shape shape = {1, {bytes > INT64_MAX ? INT64_MAX : (int64_t)bytes}};
    return qdp_buffer_allocate(device, QDP_UINT8, shape, QDP_OVERHEAD | (pinned ? QDP_PINNED : 0),
                               (qdp_stream_ref){0}, out, err);
}

qdp_status qdp_buffer_empty(qdp_device *device, qdp_dtype dtype, qdp_shape shape, bool pinned,
                            qdp_stream *stream, qdp_buffer **out, qdp_error *err) {
    if (pinned && qdp_is_gpu(device))
        return qdp_fail(err, QDP_EINVAL, "pinned memory is host memory: it cannot be on %s",
                        device->name);
    if (!stream || pinned)
        return qdp_buffer_allocate(device, dtype, shape, pinned ? QDP_PINNED : 0,
                                   (qdp_stream_ref){0}, out, err);
    qdp_work work;
    QDP_TRY(qdp_work_begin(&work, device, stream, err));
    qdp_buffer *buffer = NULL;
    return qdp_work_finish(&work, qdp_work_buffer(&work, dtype, shape, &buffer, err), &buffer, out,
                           err);
}

qdp_status qdp_buffer_ready_on(qdp_buffer *buffer, qdp_stream *stream, qdp_error *err) {
    if (!stream) return QDP_OK;
    /* A GPU's stream has no say over memory that it cannot reach. */
    if (qdp_is_pageable(buffer) && qdp_is_gpu(qdp_stream_device(stream))) return QDP_OK;
    qdp_work work;
    qdp_device *device = buffer->layout.pinned ? qdp_stream_device(stream) : buffer->layout.device;
    QDP_TRY(qdp_work_begin(&work, device, stream, err));
    return qdp_work_end(&work, qdp_work_produced(&work, buffer, err), err);
}

qdp_status qdp_buffer_wrap(const qdp_layout *layout, void (*release)(void *), void *owner,
                           qdp_stream *stream, qdp_buffer **out, qdp_error *err) {
    qdp_allocation *allocation = NULL;
    QDP_TRY(
        qdp_allocation_borrow(layout->device, layout->pinned, release, owner, &allocation, err));
    qdp_buffer *buffer = NULL;
    qdp_status status = qdp_layout_check(layout, err);
    if (status == QDP_OK) status = qdp_buffer_over(allocation, layout, &buffer, err);
    if (status == QDP_OK) {
        /* An axis of one element may come with any stride; give it a harmless one. */
        qdp_layout compact = *layout;
        qdp_set_compact_strides(&compact);
        for (int axis = 0; axis < layout->shape.ndim; axis++)
            if (layout->shape.dims[axis] == 1 || qdp_buffer_count(buffer) == 0)
                buffer->layout.strides[axis] = compact.strides[axis];
        status = qdp_buffer_ready_on(buffer, stream, err);
    }
    qdp_allocation_release(allocation);
    if (status == QDP_OK) {
        *out = buffer;
    } else {
        qdp_buffer_release(buffer);
        qdp_collect(); /* NOLINT(clang-analyzer-unix.Malloc): that was its one reference */
    }
    return status;
}

qdp_buffer *qdp_buffer_retain(qdp_buffer *buffer) {
    if (buffer) buffer->references++;
    return buffer;
}

void qdp_buffer_release(qdp_buffer *buffer) {
    if (!buffer || --buffer->references) return;
    const bool foreign = buffer->allocation->flags & QDP_FOREIGN;
    qdp_allocation_release(buffer->allocation);
    qdp_meta_release(buffer->meta);
    free(buffer);
    if (foreign) qdp_collect();
}

const qdp_layout *qdp_buffer_layout(const qdp_buffer *buffer) { return &buffer->layout; }

int64_t qdp_buffer_count(const qdp_buffer *buffer) {
    int64_t count = 1;
    for (int axis = 0; axis < buffer->layout.shape.ndim; axis++)
        count *= buffer->layout.shape.dims[axis];
    return count;
}

size_t qdp_buffer_nbytes(const qdp_buffer *buffer) {
    return (size_t)qdp_buffer_count(buffer) * qdp_dtype_size(buffer->layout.dtype);
}

bool qdp_buffer_is_compact(const qdp_buffer *buffer) {
    const qdp_layout *layout = &buffer->layout;
    int64_t stride = 1;
    for (int axis = layout->shape.ndim - 1; axis >= 0; axis--) {
        if (layout->shape.dims[axis] != 1 && layout->strides[axis] != stride)
            return qdp_buffer_count(buffer) == 0;
        stride *= layout->shape.dims[axis];
    }
    return true;
}

static qdp_status view(qdp_buffer *parent, const qdp_layout *layout, bool keep_meta,
                       qdp_buffer **out, qdp_error *err) {
    QDP_TRY(qdp_buffer_over(parent->allocation, layout, out, err));
    if (keep_meta && qdp_buffer_count(*out) == 0) (*out)->meta = qdp_buffer_get_meta(parent);
    return QDP_OK;
}

static qdp_layout slice_of(const qdp_buffer *buffer, int axis, int64_t first, int64_t count) {
    qdp_layout layout = buffer->layout;
    layout.shape.dims[axis] = count;
    if (count && qdp_buffer_count(buffer))
        layout.data = (char *)layout.data +
                      first * layout.strides[axis] * (int64_t)qdp_dtype_size(layout.dtype);
    return layout;
}

static qdp_status slice(qdp_buffer *buffer, int axis, int64_t first, int64_t count,
                        qdp_buffer **out, qdp_error *err) {
    const char *what = axis ? "columns" : "rows";
    if (axis >= buffer->layout.shape.ndim)
        return qdp_fail(err, QDP_EINVAL, "a buffer of one axis has no columns");
    const int64_t length = buffer->layout.shape.dims[axis];
    if (first < 0 || count < 0 || first > length || count > length - first)
        return qdp_fail(err, QDP_EINVAL,
                        "%s %.0f to %.0f are not within the buffer's %" PRId64 " %s", what,
                        (double)first + 1, (double)first + (double)count, length, what);
    const qdp_layout layout = slice_of(buffer, axis, first, count);
    return view(buffer, &layout, axis == 0 || count == length, out, err);
}

qdp_status qdp_buffer_rows(qdp_buffer *buffer, int64_t first, int64_t count, qdp_buffer **out,
                           qdp_error *err) {
    return slice(buffer, 0, first, count, out, err);
}

qdp_status qdp_buffer_columns(qdp_buffer *buffer, int64_t first, int64_t count, qdp_buffer **out,
                              qdp_error *err) {
    return slice(buffer, 1, first, count, out, err);
}

qdp_status qdp_buffer_reshape(qdp_buffer *buffer, qdp_shape shape, qdp_buffer **out,
                              qdp_error *err) {
    qdp_layout layout = buffer->layout;
    qdp_shape resolved = shape;
    int open_axis = 0;
    while (open_axis < shape.ndim && open_axis < QDP_MAX_DIMS && shape.dims[open_axis] != -1)
        open_axis++;
    const bool has_open_axis = open_axis < shape.ndim && open_axis < QDP_MAX_DIMS;
    if (has_open_axis) resolved.dims[open_axis] = 1;
    double bytes;
    QDP_TRY(qdp_shape_bytes(resolved, layout.dtype, &bytes, err));
    const double nbytes = (double)qdp_buffer_nbytes(buffer);
    if (has_open_axis && bytes > 0) {
        resolved.dims[open_axis] = (int64_t)(nbytes / bytes);
        QDP_TRY(qdp_shape_bytes(resolved, layout.dtype, &bytes, err));
    }
    const char *fault = NULL;
    if (bytes != nbytes) fault = "the number of elements differs";
    else if (!qdp_layout_reshape(&layout, resolved))
        fault = "the view is not compact; copy it first";
    if (fault)
        return qdp_fail(err, QDP_EINVAL, "cannot reshape %s to %s: %s",
                        qdp_format_shape(buffer->layout.shape).text, qdp_format_shape(shape).text,
                        fault);
    return view(buffer, &layout, qdp_shapes_equal(resolved, buffer->layout.shape), out, err);
}

qdp_status qdp_buffer_await(qdp_buffer *buffer, bool write, qdp_device *device,
                            qdp_stream_ref order, qdp_error *err) {
    qdp_use use = {
        .allocation = buffer->allocation, .region = qdp_region_of(&buffer->layout), .write = write};
    return qdp_use_await(&use, device, order, err);
}

qdp_status qdp_buffer_wait(qdp_buffer *buffer, qdp_error *err) {
    return qdp_buffer_see(buffer, true, err);
}

qdp_status qdp_buffer_see(qdp_buffer *buffer, bool write, qdp_error *err) {
    QDP_TRY(qdp_buffer_await(buffer, write, NULL, (qdp_stream_ref){0}, err));
    qdp_collect();
    const qdp_region region = qdp_region_of(&buffer->layout);
    qdp_taint *behind = NULL;
    qdp_lock();
    const bool listed =
        qdp_taints_spread_locked(&behind, &region, buffer->allocation->taints, &region);
    qdp_unlock();
    QDP_TRY(qdp_raise_taints(&behind, err));
    return listed ? QDP_OK : qdp_no_host_memory(err);
}

/* Counts the bad rows, and lists them if `rows` is not NULL. */
static int64_t find_bad_rows_locked(const qdp_buffer *buffer, int64_t *rows) {
    const qdp_taint *taints = buffer->allocation->taints;
    if (!qdp_taints_keep_bad_rows_locked(taints)) return 0;
    int64_t count = 0;
    for (int64_t row = 0; row < buffer->layout.shape.dims[0]; row++) {
        const qdp_layout layout = slice_of(buffer, 0, row, 1);
        const qdp_region region = qdp_region_of(&layout);
        if (!qdp_taints_kept_bad_row_locked(taints, &region)) continue;
        if (rows) rows[count] = row;
        count++;
    }
    return count;
}

qdp_status qdp_buffer_bad_rows(qdp_buffer *buffer, int64_t **rows, int64_t *count, qdp_error *err) {
    QDP_TRY(qdp_buffer_await(buffer, false, NULL, (qdp_stream_ref){0}, err));
    qdp_lock();
    const int64_t found = find_bad_rows_locked(buffer, NULL);
    int64_t *list = found ? malloc((size_t)found * sizeof *list) : NULL;
    if (list) find_bad_rows_locked(buffer, list);
    qdp_unlock();
    if (found && !list) return qdp_no_host_memory(err);
    *rows = list;
    *count = found;
    return QDP_OK;
}
