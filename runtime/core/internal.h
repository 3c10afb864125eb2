/* What the core's files on buffers and works share, and no later layer needs. */
#pragma once

#include "core/stream.h"
#include "core/work.h"
#include "kernels/copy.h"

/* Refuses a layout that no kernel could read. */
qdp_status qdp_layout_check(const qdp_layout *layout, qdp_error *err);
/* The copy kernel's arguments for two views of one shape, in as few axes as will describe both. */
qdp_copy_args qdp_copy_args_of(const qdp_layout *to, const qdp_layout *from, const int64_t *rows);

/* A compact buffer over new memory; see qdp_allocate. */
qdp_status qdp_buffer_allocate(qdp_device *device, qdp_dtype dtype, qdp_shape shape, unsigned flags,
                               const qdp_stream_ref *stream, qdp_buffer **out, qdp_error *err);
/* A view of an allocation, which it retains. */
qdp_status qdp_buffer_over(qdp_allocation *allocation, const qdp_layout *layout, qdp_buffer **out,
                           qdp_error *err);
/* A view of `count` items along an axis. */
qdp_status qdp_buffer_slice(qdp_buffer *buffer, int axis, int64_t first, int64_t count,
                            qdp_buffer **out, qdp_error *err);
/* Makes `stream`, or the host with NULL, wait until it may read or write the view. */
qdp_status qdp_buffer_await(qdp_buffer *buffer, bool write, const qdp_stream_ref *stream,
                            qdp_error *err);
/* Waits until the host may read or write the view, then raises its pending row errors. */
qdp_status qdp_buffer_host_access(qdp_buffer *buffer, bool write, qdp_error *err);
/* Notes that imported memory is ready in the order of `stream`, or at once if that is NULL. */
qdp_status qdp_buffer_ready_on(qdp_buffer *buffer, qdp_stream *stream, qdp_error *err);
/* Ends a call that gives a buffer: moves `result` to *out, or on failure releases it. */
static inline qdp_status qdp_buffer_deliver(qdp_status status, qdp_buffer *result,
                                            qdp_buffer **out) {
    if (status == QDP_OK) *out = result;
    else qdp_buffer_release(result);
    return status;
}

/* A temporary output, for when a kernel cannot write to the caller's buffer directly. It is copied
 * into that buffer when the work ends. */
typedef struct qdp_temporary_output {
    qdp_buffer *temporary, *result;
    struct qdp_temporary_output *next;
} qdp_temporary_output;

/* Orders the work after conflicting uses of the region, and claims it. */
qdp_status qdp_work_claim(qdp_work *work, qdp_allocation *allocation, qdp_region region, bool write,
                          qdp_error *err);
/* Sets the metadata of a buffer that the work writes. A graph sets it again at each launch. */
qdp_status qdp_work_set_meta(qdp_work *work, qdp_buffer *buffer, qdp_meta *meta, qdp_error *err);
/* qdp_work_write, where the view gets `meta` in place of none. */
qdp_status qdp_work_write_with_meta(qdp_work *work, qdp_buffer *buffer, qdp_meta *meta,
                                    qdp_error *err);
/* Copies bytes into host memory that the work's device can reach, which is declared as read. */
qdp_status qdp_work_host_copy(qdp_work *work, const void *host, size_t bytes, void **out,
                              qdp_error *err);
/* How often the device's scratch did not fit its stream's arena. */
uint64_t qdp_scratch_overflows(const qdp_device *device);
