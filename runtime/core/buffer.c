/* Buffers: their views and metadata, and waiting for them on the host. */
#include "core/buffer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/internal.h"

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
                               const qdp_stream_ref *stream, qdp_buffer **out, qdp_error *err) {
    double bytes;
    QDP_TRY(qdp_shape_bytes(shape, dtype, &bytes, err));
    qdp_buffer *buffer = malloc(sizeof *buffer); /* first, so that nothing fails afterwards */
    if (!buffer) return qdp_no_host_memory(err);
    *buffer = (qdp_buffer){
        .references = 1,
        .layout = {.device = device, .dtype = dtype, .shape = shape, .pinned = flags & QDP_PINNED}};
    if (bytes == 0) stream = NULL; /* an empty buffer gets no use that would order its release */
    const qdp_status status = qdp_allocate(device, bytes, flags, stream, &buffer->allocation, err);
    if (status != QDP_OK) {
        free(buffer);
        return status;
    }
    buffer->layout.data = buffer->allocation->memory;
    qdp_buffer_note_write(buffer);
    qdp_set_compact_strides(&buffer->layout);
    *out = buffer;
    return QDP_OK;
}

qdp_status qdp_buffer_internal(qdp_device *device, size_t bytes, bool pinned, qdp_buffer **out,
                               qdp_error *err) {
    const qdp_shape shape = {1, {bytes > INT64_MAX ? INT64_MAX : (int64_t)bytes}};
    return qdp_buffer_allocate(device, QDP_UINT8, shape, QDP_INTERNAL | (pinned ? QDP_PINNED : 0),
                               NULL, out, err);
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

uint64_t qdp_buffer_version(const qdp_buffer *buffer) { return buffer->allocation->version; }

void qdp_buffer_note_write(qdp_buffer *buffer) {
    static _Atomic uint64_t writes;
    buffer->allocation->version = ++writes;
}

bool qdp_buffer_is_readable_now(const qdp_buffer *buffer) {
    if (qdp_is_gpu(buffer->layout.device)) return false;
    qdp_lock();
    bool pending = buffer->allocation->captured_writes > 0;
    for (const qdp_use *use = buffer->allocation->uses; use; use = use->next)
        pending |= use->write && !use->fence->done;
    qdp_unlock();
    return !pending;
}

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

qdp_status qdp_buffer_slice(qdp_buffer *buffer, int axis, int64_t first, int64_t count,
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
    return qdp_buffer_slice(buffer, 0, first, count, out, err);
}

qdp_status qdp_buffer_columns(qdp_buffer *buffer, int64_t first, int64_t count, qdp_buffer **out,
                              qdp_error *err) {
    return qdp_buffer_slice(buffer, 1, first, count, out, err);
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
        fault = "the view is not compact; copy it first, with `to` and its own device";
    if (fault)
        return qdp_fail(err, QDP_EINVAL, "cannot reshape %s to %s: %s",
                        qdp_format_shape(buffer->layout.shape).text, qdp_format_shape(shape).text,
                        fault);
    return view(buffer, &layout, qdp_shapes_equal(resolved, buffer->layout.shape), out, err);
}

qdp_status qdp_buffer_transpose(qdp_buffer *buffer, qdp_buffer **out, qdp_error *err) {
    qdp_layout layout = buffer->layout;
    for (int axis = 0, from = layout.shape.ndim - 1; from >= 0; axis++, from--) {
        layout.shape.dims[axis] = buffer->layout.shape.dims[from];
        layout.strides[axis] = buffer->layout.strides[from];
    }
    return view(buffer, &layout, false, out, err);
}

static qdp_status part_view(qdp_buffer *buffer, size_t part, qdp_buffer **out, qdp_error *err) {
    qdp_layout layout = buffer->layout;
    layout.dtype = layout.dtype == QDP_COMPLEX64 ? QDP_FLOAT32 : QDP_FLOAT64;
    for (int axis = 0; axis < layout.shape.ndim; axis++) layout.strides[axis] *= 2;
    if (qdp_buffer_count(buffer))
        layout.data = (char *)layout.data + part * qdp_dtype_size(layout.dtype);
    return view(buffer, &layout, false, out, err);
}

qdp_status qdp_buffer_real(qdp_buffer *buffer, qdp_buffer **out, qdp_error *err) {
    if (qdp_dtype_is_complex(buffer->layout.dtype)) return part_view(buffer, 0, out, err);
    return view(buffer, &buffer->layout, true, out, err);
}

qdp_status qdp_buffer_imag(qdp_buffer *buffer, qdp_buffer **out, qdp_error *err) {
    if (qdp_dtype_is_complex(buffer->layout.dtype)) return part_view(buffer, 1, out, err);
    return qdp_fail(err, QDP_EINVAL, "a buffer of %s has no imaginary parts",
                    qdp_dtype_name(buffer->layout.dtype));
}

qdp_status qdp_buffer_await(qdp_buffer *buffer, bool write, const qdp_stream_ref *stream,
                            qdp_error *err) {
    qdp_use use = {
        .allocation = buffer->allocation, .region = qdp_region_of(&buffer->layout), .write = write};
    return qdp_use_wait(&use, stream, err);
}

qdp_status qdp_buffer_wait(qdp_buffer *buffer, qdp_error *err) {
    return qdp_buffer_host_access(buffer, true, err);
}

qdp_status qdp_buffer_host_access(qdp_buffer *buffer, bool write, qdp_error *err) {
    QDP_TRY(qdp_buffer_await(buffer, write, NULL, err));
    qdp_collect();
    const qdp_region region = qdp_region_of(&buffer->layout);
    qdp_check_set *checks = NULL;
    qdp_lock();
    const bool listed =
        qdp_row_errors_collect_locked(&buffer->allocation->row_errors, &region, &checks);
    qdp_unlock();
    const qdp_status status = qdp_check_set_raise(checks, err);
    qdp_lock();
    qdp_check_set_release_locked(checks);
    qdp_unlock();
    return status == QDP_OK && !listed ? qdp_no_host_memory(err) : status;
}

/* Counts the bad rows, and lists them if `rows` is not NULL. */
static int64_t find_bad_rows_locked(const qdp_buffer *buffer, int64_t *rows) {
    const qdp_row_errors *row_errors = &buffer->allocation->row_errors;
    const qdp_region all = qdp_region_of(&buffer->layout);
    if (!qdp_any_kept_bad_row_locked(row_errors, &all)) return 0;
    int64_t count = 0;
    for (int64_t row = 0; row < buffer->layout.shape.dims[0]; row++) {
        const qdp_layout layout = slice_of(buffer, 0, row, 1);
        const qdp_region region = qdp_region_of(&layout);
        if (!qdp_is_kept_bad_row_locked(row_errors, &region)) continue;
        if (rows) rows[count] = row;
        count++;
    }
    return count;
}

qdp_status qdp_buffer_bad_rows(qdp_buffer *buffer, int64_t **rows, int64_t *count, qdp_error *err) {
    QDP_TRY(qdp_buffer_await(buffer, false, NULL, err));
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

static qdp_meta *find_meta_locked(const qdp_buffer *buffer) {
    if (qdp_buffer_count(buffer) == 0) return buffer->meta;
    return qdp_meta_map_find_locked(&buffer->allocation->meta, &buffer->layout);
}

static void keep_meta_locked(qdp_buffer *buffer, qdp_meta *meta) {
    if (meta && buffer->meta && strcmp(meta->json, buffer->meta->json) == 0) return;
    qdp_meta_release(buffer->meta);
    buffer->meta = qdp_meta_retain(meta);
}

qdp_meta *qdp_buffer_get_meta(const qdp_buffer *buffer) {
    qdp_lock();
    qdp_meta *meta = qdp_meta_retain(find_meta_locked(buffer));
    qdp_unlock();
    return meta;
}

const char *qdp_buffer_meta(const qdp_buffer *buffer) {
    qdp_lock();
    qdp_meta *meta = find_meta_locked(buffer);
    if (meta) keep_meta_locked((qdp_buffer *)buffer, meta);
    const char *json = meta ? buffer->meta->json : NULL;
    qdp_unlock();
    return json;
}

qdp_status qdp_buffer_share_meta(qdp_buffer *buffer, qdp_meta *meta, qdp_error *err) {
    bool complete = true;
    qdp_lock();
    if (qdp_buffer_count(buffer) == 0) keep_meta_locked(buffer, meta);
    else complete = qdp_meta_map_set_locked(&buffer->allocation->meta, &buffer->layout, meta);
    qdp_unlock();
    return complete ? QDP_OK : qdp_no_host_memory(err);
}

qdp_status qdp_buffer_set_meta(qdp_buffer *buffer, const char *json, qdp_error *err) {
    qdp_meta *meta = json ? qdp_meta_create(json) : NULL;
    if (json && !meta) return qdp_no_host_memory(err);
    const qdp_status status = qdp_buffer_share_meta(buffer, meta, err);
    qdp_meta_release(meta);
    return status;
}
