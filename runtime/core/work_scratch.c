/* A work's scratch memory. Each stream has an arena, which its works use as a stack. */
#include <string.h>

#include "core/internal.h"
#include "kernels/stream_ops.h"

enum { ARENA_BYTES = 8 << 20, SCRATCH_ALIGNMENT = 256 };

static _Atomic uint64_t overflows[QDP_MAX_DEVICES];

uint64_t qdp_scratch_overflows(const qdp_device *device) { return overflows[device->index]; }

static qdp_status take_from_arena(qdp_work *work, size_t bytes, void **out, qdp_error *err) {
    qdp_stream *stream = work->stream;
    if (!stream->arena)
        QDP_TRY(qdp_allocate(work->device, ARENA_BYTES, QDP_INTERNAL, NULL, &stream->arena, err));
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
    if (has_arena) overflows[work->device->index]++;
    qdp_buffer *overflow = NULL;
    const qdp_shape shape = {1, {bytes > INT64_MAX ? INT64_MAX : (int64_t)bytes}};
    QDP_TRY(qdp_work_buffer(work, QDP_UINT8, shape, &overflow, err));
    *out = overflow->layout.data;
    qdp_buffer_release(overflow); /* the work's claim keeps the memory */
    return QDP_OK;
}

qdp_status qdp_work_host_copy(qdp_work *work, const void *host, size_t bytes, void **out,
                              qdp_error *err) {
    qdp_buffer *copy = NULL;
    QDP_TRY(qdp_buffer_internal(qdp_cpu(), bytes, qdp_is_gpu(work->device), &copy, err));
    *out = copy->layout.data;
    if (bytes) memcpy(*out, host, bytes);
    const qdp_status status = qdp_work_read(work, copy, err);
    qdp_buffer_release(copy);
    return status;
}

/* A launch carries its arguments, so a graph of such launches needs no host memory of ours. In a
 * graph, one launch is also faster than a copy from the host. Outside a graph the copy is faster.
 */
static qdp_status put_bytes(qdp_work *work, char *to, const char *from, size_t bytes,
                            qdp_error *err) {
    static const qdp_kernel kernel = QDP_GPU_KERNEL(put_bytes, qdp_put_bytes_args);
    qdp_put_bytes_args args = {0};
    for (size_t done = 0; done < bytes; done += args.count) {
        args.to = to + done;
        args.count = (size_t)qdp_least((int64_t)(bytes - done), sizeof args.bytes);
        memcpy(args.bytes, from + done, args.count);
        QDP_TRY(qdp_work_launch(work, &kernel, &args, err));
    }
    return QDP_OK;
}

qdp_status qdp_work_constants(qdp_work *work, const void *host, size_t bytes, const void **out,
                              qdp_error *err) {
    void *copy = NULL, *scratch = NULL;
    const bool fits_a_launch = bytes <= QDP_MOST_PUT_BYTES;
    if (work->foreign_capture ||
        (qdp_is_gpu(work->device) && qdp_work_is_captured(work) && fits_a_launch)) {
        QDP_TRY(qdp_work_scratch(work, bytes, &scratch, err));
        *out = scratch;
        return put_bytes(work, scratch, host, bytes, err);
    }
    QDP_TRY(qdp_work_host_copy(work, host, bytes, &copy, err));
    *out = copy;
    if (!qdp_is_gpu(work->device)) return QDP_OK;
    QDP_TRY(qdp_work_scratch(work, bytes, &scratch, err));
    *out = scratch;
    return qdp_work_transfer(work, scratch, copy, bytes, err);
}
