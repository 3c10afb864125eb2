/* Copies between devices, strides and dtypes, and the calls that gather and join rows. */
#include <inttypes.h>
#include <string.h>

#include "core/capture.h"
#include "core/staging.h"

static qdp_stream *stream_of(const qdp_call *call) { return call ? call->stream : NULL; }

static qdp_stream *if_on(qdp_stream *stream, const qdp_device *device) {
    return stream && stream->device == device ? stream : NULL;
}

/* Copies into a compact temporary on `device` on stream `first`, and out of it on `second`. */
static qdp_status copy_through(qdp_buffer *to, qdp_buffer *from, qdp_device *device,
                               qdp_dtype dtype, qdp_stream *first, qdp_stream *second,
                               qdp_error *err) {
    qdp_buffer *between = NULL;
    qdp_stream *owner = if_on(first, device);
    QDP_TRY(qdp_buffer_empty(device, dtype, from->layout.shape, false, owner, &between, err));
    qdp_status status = qdp_buffer_copy(between, from, first, err);
    if (status == QDP_OK) status = qdp_buffer_copy(to, between, second, err);
    qdp_buffer_release(between);
    return status;
}

static qdp_status copy_directly(qdp_work *work, qdp_buffer *to, qdp_buffer *from, qdp_error *err) {
    QDP_TRY(qdp_work_read(work, from, err));
    QDP_TRY(qdp_work_write(work, to, err));
    const size_t bytes = qdp_buffer_nbytes(from);
    if (!bytes) return QDP_OK;
    if (qdp_is_gpu(work->device) && qdp_is_pageable(from))
        return qdp_stage_up(work, to->layout.data, from->layout.data, bytes, err);
    if (qdp_is_gpu(work->device) && qdp_is_pageable(to))
        return qdp_stage_down(work, to->layout.data, from->layout.data, bytes, err);
    const qdp_region written = qdp_region_of(&to->layout), read = qdp_region_of(&from->layout);
    qdp_layout source = from->layout;
    if (qdp_regions_overlap(&written, &read)) {
        qdp_set_compact_strides(&source);
        QDP_TRY(qdp_work_scratch(work, bytes, &source.data, err));
        QDP_TRY(qdp_work_copy(work, &source, &from->layout, NULL, err));
    }
    return qdp_work_copy(work, &to->layout, &source, NULL, err);
}

/* Copies in one work if one device can reach both views, and otherwise through a temporary. */
static qdp_status route(qdp_buffer *to, qdp_buffer *from, qdp_stream *stream, qdp_error *err) {
    qdp_device *source = from->layout.device, *target = to->layout.device;
    const qdp_dtype dtype = from->layout.dtype;
    if (qdp_is_gpu(source) && qdp_is_gpu(target) && source != target)
        return copy_through(to, from, qdp_cpu(), dtype, if_on(stream, source),
                            if_on(stream, target), err);
    qdp_device *device = qdp_is_gpu(source) ? source : target;

    /* Staging moves only compact bytes. So a strided view is packed or unpacked on its own device,
     * and the GPU converts the dtype. */
    qdp_buffer *host = qdp_is_gpu(source) ? to : from, *gpu = host == to ? from : to;
    if (source != target && qdp_is_pageable(host)) {
        if (!qdp_buffer_is_compact(host))
            return copy_through(to, from, qdp_cpu(), host->layout.dtype,
                                host == from ? NULL : stream, host == from ? stream : NULL, err);
        if (!qdp_buffer_is_compact(gpu) || to->layout.dtype != dtype)
            return copy_through(to, from, device, host->layout.dtype, stream, stream, err);
    }
    qdp_work work;
    QDP_TRY(qdp_work_begin(&work, device, stream, err));
    return qdp_work_end(&work, copy_directly(&work, to, from, err), err);
}

static qdp_status check_conversion(qdp_dtype to, qdp_dtype from, qdp_error *err) {
    if (!qdp_dtype_is_complex(from) || qdp_dtype_is_complex(to)) return QDP_OK;
    return qdp_fail(err, QDP_EINVAL, "cannot convert %s to %s: the imaginary parts would be lost",
                    qdp_dtype_name(from), qdp_dtype_name(to));
}

/* Gives a view the shape, by repeating it as NumPy does. Returns false if the shapes do not fit. */
static bool broadcast(qdp_layout *view, qdp_shape shape) {
    qdp_layout result = *view;
    result.shape = shape;
    memset(result.strides, 0, sizeof result.strides);
    for (int own = view->shape.ndim - 1, axis = shape.ndim - 1; own >= 0; own--, axis--) {
        if (view->shape.dims[own] == 1) continue;
        if (axis < 0 || view->shape.dims[own] != shape.dims[axis]) return false;
        result.strides[axis] = view->strides[own];
    }
    *view = result;
    return true;
}

/* The values cross to the target's device before they are repeated. */
static qdp_status copy_broadcast(qdp_buffer *to, qdp_buffer *from, qdp_stream *stream,
                                 qdp_error *err) {
    qdp_device *device = to->layout.device;
    qdp_layout layout = from->layout;
    if (!broadcast(&layout, to->layout.shape))
        return qdp_fail(err, QDP_EINVAL, "cannot copy shape %s into shape %s",
                        qdp_format_shape(from->layout.shape).text,
                        qdp_format_shape(to->layout.shape).text);
    qdp_buffer *source = NULL;
    if (layout.device == device) {
        QDP_TRY(qdp_buffer_over(from->allocation, &layout, &source, err));
    } else {
        stream = if_on(stream, device);
        const qdp_call call = {qdp_is_gpu(device) ? stream : NULL, NULL};
        QDP_TRY(qdp_buffer_to(from, device, layout.dtype, &call, &source, err));
    }
    const qdp_status status = qdp_buffer_copy(to, source, stream, err);
    qdp_buffer_release(source);
    return status;
}

qdp_status qdp_buffer_copy(qdp_buffer *to, qdp_buffer *from, qdp_stream *stream, qdp_error *err) {
    QDP_TRY(check_conversion(to->layout.dtype, from->layout.dtype, err));
    if (!qdp_shapes_equal(to->layout.shape, from->layout.shape))
        return copy_broadcast(to, from, stream, err);
    qdp_meta *meta = qdp_buffer_get_meta(from); /* before a write that may overlap clears it */
    qdp_status status = route(to, from, stream, err);
    if (status == QDP_OK) status = qdp_pass_meta(stream, to, meta, from, err);
    qdp_meta_release(meta);
    return status;
}

/* Gives the call's `out`, or else a new buffer that is valid on the call's stream. */
static qdp_status destination(qdp_device *device, qdp_dtype dtype, qdp_shape shape,
                              const qdp_call *call, qdp_buffer **out, qdp_error *err) {
    qdp_stream *stream = stream_of(call);
    if (call && call->out) {
        QDP_TRY(qdp_check_out(call->out, device, dtype, shape, err));
        *out = qdp_buffer_retain(call->out);
        return QDP_OK;
    }
    const bool download = stream && qdp_is_gpu(stream->device) && !qdp_is_gpu(device);
    return qdp_buffer_empty(device, dtype, shape, download, if_on(stream, device), out, err);
}

qdp_status qdp_buffer_to(qdp_buffer *buffer, qdp_device *device, qdp_dtype dtype,
                         const qdp_call *call, qdp_buffer **out, qdp_error *err) {
    QDP_TRY(check_conversion(dtype, buffer->layout.dtype, err));
    qdp_buffer *result = NULL;
    QDP_TRY(destination(device, dtype, buffer->layout.shape, call, &result, err));
    return qdp_buffer_deliver(qdp_buffer_copy(result, buffer, stream_of(call), err), result, out);
}

qdp_status qdp_buffer_read(qdp_buffer *buffer, void *host, qdp_error *err) {
    const size_t bytes = qdp_buffer_nbytes(buffer);
    if (!qdp_is_gpu(buffer->layout.device) && qdp_buffer_is_compact(buffer)) {
        QDP_TRY(qdp_buffer_host_access(buffer, false, err));
        if (bytes) memcpy(host, buffer->layout.data, bytes);
        return QDP_OK;
    }
    if (qdp_is_gpu(buffer->layout.device)) {
        qdp_layout layout = {qdp_cpu(), host, buffer->layout.dtype, .shape = buffer->layout.shape};
        qdp_set_compact_strides(&layout);
        qdp_buffer *target = NULL;
        QDP_TRY(qdp_buffer_wrap(&layout, NULL, NULL, NULL, &target, err));
        const qdp_status status = route(target, buffer, NULL, err);
        qdp_buffer_release(target);
        return status;
    }
    /* This copy cannot go straight to `host`: after an interrupt its stream would go on writing. */
    qdp_buffer *compact = NULL;
    QDP_TRY(qdp_buffer_to(buffer, qdp_cpu(), buffer->layout.dtype, NULL, &compact, err));
    const qdp_status status = qdp_buffer_read(compact, host, err);
    qdp_buffer_release(compact);
    return status;
}

static qdp_status gather(qdp_work *work, qdp_buffer *buffer, const int64_t *rows, int64_t count,
                         qdp_buffer *given, qdp_buffer **result, qdp_error *err) {
    qdp_layout to = buffer->layout;
    to.shape.dims[0] = count;
    qdp_set_compact_strides(&to);
    const void *device_rows = NULL;
    QDP_TRY(qdp_work_read(work, buffer, err));
    QDP_TRY(qdp_work_constants(work, rows, (size_t)count * sizeof *rows, &device_rows, err));
    QDP_TRY(qdp_work_output(work, given, to.dtype, to.shape, NULL, result, &to.data, err));
    return count ? qdp_work_copy(work, &to, &buffer->layout, device_rows, err) : QDP_OK;
}

qdp_status qdp_buffer_take(qdp_buffer *buffer, const int64_t *rows, int64_t count,
                           const qdp_call *call, qdp_buffer **out, qdp_error *err) {
    const int64_t length = buffer->layout.shape.dims[0];
    for (int64_t i = 0; i < count; i++)
        if (rows[i] < 0 || rows[i] >= length)
            return qdp_fail(err, QDP_EINVAL,
                            "entry %" PRId64 " of the list is row %.0f, but the buffer has %" PRId64
                            " rows",
                            i + 1, (double)rows[i] + 1, length);
    qdp_work work;
    QDP_TRY(qdp_work_begin(&work, buffer->layout.device, stream_of(call), err));
    qdp_meta *meta = qdp_buffer_get_meta(buffer);
    qdp_buffer *result = NULL;
    qdp_status status = gather(&work, buffer, rows, count, call ? call->out : NULL, &result, err);
    if (status == QDP_OK) status = qdp_pass_meta(work.stream, result, meta, buffer, err);
    qdp_meta_release(meta);
    return qdp_work_finish(&work, status, &result, out, err);
}

static qdp_status joined_shape(qdp_buffer *const *parts, int count, int axis, qdp_shape *shape,
                               qdp_error *err) {
    if (count < 1) return qdp_fail(err, QDP_EINVAL, "concat needs at least one buffer");
    const qdp_layout *first = &parts[0]->layout;
    if (axis < 0 || axis >= first->shape.ndim)
        return qdp_fail(err, QDP_EINVAL, "a buffer of shape %s has no axis %.0f to join along",
                        qdp_format_shape(first->shape).text, (double)axis + 1);
    int64_t length = 0;
    for (int i = 0; i < count; i++) {
        const qdp_layout *part = &parts[i]->layout;
        *shape = first->shape;
        shape->dims[axis] = part->shape.dims[axis];
        if (part->dtype != first->dtype || !qdp_shapes_equal(part->shape, *shape) ||
            __builtin_add_overflow(length, part->shape.dims[axis], &length))
            return qdp_fail(err, QDP_EINVAL,
                            "cannot join buffer %d, %s %s, to buffer 1, %s %s: their dtypes and "
                            "all their other axes must be equal",
                            i + 1, qdp_format_shape(part->shape).text, qdp_dtype_name(part->dtype),
                            qdp_format_shape(first->shape).text, qdp_dtype_name(first->dtype));
    }
    shape->dims[axis] = length;
    return QDP_OK;
}

static qdp_status join(qdp_buffer *result, qdp_buffer *const *parts, int count, int axis,
                       qdp_stream *stream, qdp_error *err) {
    qdp_status status = QDP_OK;
    int64_t first = 0;
    for (int i = 0; i < count && status == QDP_OK; i++) {
        const int64_t length = parts[i]->layout.shape.dims[axis];
        qdp_buffer *place = NULL;
        /* An empty result would get no metadata through a view. */
        if (result->layout.shape.dims[axis] == 0) place = qdp_buffer_retain(result);
        else QDP_TRY(qdp_buffer_slice(result, axis, first, length, &place, err));
        /* A CPU stream cannot fetch a part from a GPU. */
        const bool fetched =
            !qdp_is_gpu(result->layout.device) && qdp_is_gpu(parts[i]->layout.device);
        /* Metadata describes whole rows, so it does not follow a part of one. */
        status = (axis ? route : qdp_buffer_copy)(place, parts[i], fetched ? NULL : stream, err);
        qdp_buffer_release(place);
        first += length;
    }
    return status;
}

qdp_status qdp_buffer_concat(qdp_buffer *const *parts, int count, const qdp_call *call,
                             qdp_buffer **out, qdp_error *err) {
    return qdp_buffer_concat_along(parts, count, 0, call, out, err);
}

qdp_status qdp_buffer_concat_along(qdp_buffer *const *parts, int count, int axis,
                                   const qdp_call *call, qdp_buffer **out, qdp_error *err) {
    qdp_shape shape = {0};
    QDP_TRY(joined_shape(parts, count, axis, &shape, err));
    qdp_device *device = parts[0]->layout.device;
    const qdp_dtype dtype = parts[0]->layout.dtype;
    qdp_buffer *result = NULL;
    QDP_TRY(destination(device, dtype, shape, call, &result, err));
    const qdp_region written = qdp_region_of(&result->layout);
    bool overlaps = false;
    for (int i = 0; i < count; i++) {
        const qdp_region read = qdp_region_of(&parts[i]->layout);
        overlaps |= qdp_regions_overlap(&written, &read);
    }
    if (!overlaps)
        return qdp_buffer_deliver(join(result, parts, count, axis, stream_of(call), err), result,
                                  out);
    qdp_buffer *joined = NULL;
    qdp_status status = qdp_buffer_concat_along(parts, count, axis,
                                                &(qdp_call){stream_of(call), NULL}, &joined, err);
    if (status == QDP_OK) status = qdp_buffer_copy(result, joined, stream_of(call), err);
    qdp_buffer_release(joined);
    return qdp_buffer_deliver(status, result, out);
}
