/* A work's inputs, results and scratch, in the form that kernels take them. */
#include <stdlib.h>
#include <string.h>

#include "core/work_internal.h"

enum { ARENA_BYTES = 8 << 20, SCRATCH_ALIGNMENT = 256, RESULT_ALIGNMENT = 16 };

static qdp_shape bytes_shape(size_t bytes) {
    return (qdp_shape){1, {bytes > INT64_MAX ? INT64_MAX : (int64_t)bytes}};
}

static qdp_status take_from_arena(qdp_work *work, size_t bytes, void **out, qdp_error *err) {
    qdp_stream *stream = work->stream;
    if (!stream->arena)
        QDP_TRY(qdp_allocate(work->device, ARENA_BYTES, QDP_OVERHEAD, (qdp_stream_ref){0},
                             &stream->arena, err));
    const uintptr_t start = (uintptr_t)stream->arena->memory;
    const qdp_region whole = {.start = start, .end = start + ARENA_BYTES};
    QDP_TRY(qdp_work_claim(work, stream->arena, whole, true, err));
    *out = (char *)stream->arena->memory + stream->arena_used;
    stream->arena_used += (bytes + SCRATCH_ALIGNMENT - 1) / SCRATCH_ALIGNMENT * SCRATCH_ALIGNMENT;
    return QDP_OK;
}

qdp_status qdp_work_scratch(qdp_work *work, size_t bytes, void **out, qdp_error *err) {
    *out = NULL;
    if (!bytes) return QDP_OK;
    /* A wrapped stream is too short-lived for an arena, and a graph may run on any stream. */
    const bool has_arena = work->stream->kind != QDP_STREAM_WRAPPED && !qdp_work_is_captured(work);
    if (has_arena && bytes <= ARENA_BYTES - work->stream->arena_used)
        return take_from_arena(work, bytes, out, err);
    if (has_arena) work->device->scratch_overflows++;
    qdp_buffer *overflow = NULL;
    QDP_TRY(qdp_work_buffer(work, QDP_UINT8, bytes_shape(bytes), &overflow, err));
    *out = overflow->layout.data;
    qdp_buffer_release(overflow); /* the work's claim keeps the memory */
    return QDP_OK;
}

qdp_status qdp_work_host_copy(qdp_work *work, const void *host, size_t bytes, void **out,
                              qdp_error *err) {
    const unsigned flags = QDP_OVERHEAD | (qdp_is_gpu(work->device) ? QDP_PINNED : 0);
    qdp_buffer *copy = NULL;
    QDP_TRY(qdp_buffer_allocate(qdp_cpu(), QDP_UINT8, bytes_shape(bytes), flags,
                                (qdp_stream_ref){0}, &copy, err));
    *out = copy->layout.data;
    if (bytes) memcpy(*out, host, bytes);
    const qdp_status status = qdp_work_read(work, copy, err);
    qdp_buffer_release(copy);
    return status;
}

qdp_status qdp_work_constants(qdp_work *work, const void *host, size_t bytes, const void **out,
                              qdp_error *err) {
    void *copy = NULL, *scratch = NULL;
    QDP_TRY(qdp_work_host_copy(work, host, bytes, &copy, err));
    *out = copy;
    if (!qdp_is_gpu(work->device)) return QDP_OK;
    QDP_TRY(qdp_work_scratch(work, bytes, &scratch, err));
    *out = scratch;
    return qdp_work_transfer(work, scratch, copy, bytes, err);
}

qdp_status qdp_work_input(qdp_work *work, qdp_buffer *data, int64_t rows, qdp_rows *out,
                          qdp_error *err) {
    int64_t width = rows == 1 ? data->layout.shape.dims[0] : 1;
    for (int axis = 1; axis < data->layout.shape.ndim; axis++)
        width *= data->layout.shape.dims[axis];
    const qdp_shape matrix = {2, {rows, width}};
    qdp_layout layout = data->layout;
    if (layout.device == work->device && qdp_layout_reshape(&layout, matrix)) {
        QDP_TRY(qdp_work_read(work, data, err));
    } else {
        qdp_buffer *copy = NULL;
        QDP_TRY(qdp_buffer_to(data, work->device, layout.dtype, &(qdp_call){work->stream, NULL},
                              &copy, err));
        layout = copy->layout;
        qdp_layout_reshape(&layout, matrix);
        const qdp_status status = qdp_work_read(work, copy, err);
        qdp_buffer_release(copy);
        QDP_TRY(status);
    }
    /* Kernels pick their fast paths by the strides, so an axis of one element gets a compact one.
     */
    *out = (qdp_rows){layout.data,
                      rows,
                      width,
                      rows > 1 ? layout.strides[0] : width,
                      width > 1 ? layout.strides[1] : 1,
                      layout.dtype};
    return QDP_OK;
}

qdp_status qdp_check_out(const qdp_buffer *given, const qdp_device *device, qdp_dtype dtype,
                         qdp_shape shape, qdp_error *err) {
    const qdp_layout *layout = &given->layout;
    if (layout->read_only) return qdp_fail(err, QDP_EINVAL, "`out` is read-only");
    if (layout->device == device && layout->dtype == dtype &&
        qdp_shapes_equal(layout->shape, shape))
        return QDP_OK;
    return qdp_fail(err, QDP_EINVAL, "`out` is %s %s on %s, but the result is %s %s on %s",
                    qdp_format_shape(layout->shape).text, qdp_dtype_name(layout->dtype),
                    layout->device->name, qdp_format_shape(shape).text, qdp_dtype_name(dtype),
                    device->name);
}

/* By address, not by allocation: two imports may be the same memory. */
static bool overlaps_input(const qdp_work *work, const qdp_buffer *buffer) {
    const qdp_region region = qdp_region_of(&buffer->layout);
    for (const qdp_use *claim = work->claims; claim; claim = claim->next)
        if (!claim->write && qdp_regions_overlap(&claim->region, &region)) return true;
    return false;
}

static qdp_status add_stand_in(qdp_work *work, qdp_buffer *result, void **memory, qdp_error *err) {
    qdp_temporary_output *stand_in = malloc(sizeof *stand_in);
    if (!stand_in) return qdp_no_host_memory(err);
    const qdp_status status =
        qdp_work_buffer(work, result->layout.dtype, result->layout.shape, &stand_in->memory, err);
    if (status != QDP_OK) {
        free(stand_in);
        return status;
    }
    stand_in->result = qdp_buffer_retain(result);
    stand_in->next = work->temporary_outputs;
    work->temporary_outputs = stand_in;
    *memory = stand_in->memory->layout.data;
    return QDP_OK;
}

qdp_status qdp_work_output(qdp_work *work, qdp_buffer *given, qdp_dtype dtype, qdp_shape shape,
                           qdp_buffer **result, void **memory, qdp_error *err) {
    if (!given) {
        QDP_TRY(qdp_work_buffer(work, dtype, shape, result, err));
        *memory = (*result)->layout.data;
        return QDP_OK;
    }
    QDP_TRY(qdp_check_out(given, work->device, dtype, shape, err));
    *memory = given->layout.data;
    if (!qdp_buffer_is_compact(given) || (uintptr_t)*memory % RESULT_ALIGNMENT ||
        overlaps_input(work, given))
        QDP_TRY(add_stand_in(work, given, memory, err));
    QDP_TRY(qdp_work_write(work, given, err));
    *result = qdp_buffer_retain(given);
    return QDP_OK;
}
