/* A buffer as the core sees it. */
#ifndef QDP_CORE_BUFFER_H
#define QDP_CORE_BUFFER_H

#include "core/meta.h"

struct qdp_buffer {
    atomic_int references;
    qdp_allocation *allocation;
    qdp_layout layout;
    /* Guarded by the core's lock. An empty view has no memory to carry its metadata, so it is here.
     * For any other, this only keeps alive the text that qdp_buffer_meta gave last. */
    qdp_meta *meta;
};

/* Refuses a wrong number of axes, a negative size, and sizes whose product overflows. */
qdp_status qdp_shape_bytes(qdp_shape shape, qdp_dtype dtype, double *bytes, qdp_error *err);
bool qdp_shapes_equal(qdp_shape a, qdp_shape b);
void qdp_set_compact_strides(qdp_layout *layout);
/* Gives the layout another shape of as many elements, if some strides can. */
bool qdp_layout_reshape(qdp_layout *layout, qdp_shape shape);

/* A compact buffer over new memory; see qdp_allocate. */
qdp_status qdp_buffer_allocate(qdp_device *device, qdp_dtype dtype, qdp_shape shape, unsigned flags,
                               qdp_stream_ref order, qdp_buffer **out, qdp_error *err);
/* Bytes for qdp's own use, valid at once. They count towards neither the statistics nor the limit.
 */
qdp_status qdp_buffer_internal(qdp_device *device, size_t bytes, bool pinned, qdp_buffer **out,
                               qdp_error *err);
/* Takes a reference of its own to the allocation. */
qdp_status qdp_buffer_over(qdp_allocation *allocation, const qdp_layout *layout, qdp_buffer **out,
                           qdp_error *err);
/* Refuses a layout that no kernel could read. */
qdp_status qdp_layout_check(const qdp_layout *layout, qdp_error *err);
/* Notes that the buffer is ready on `stream`, which may be NULL. */
qdp_status qdp_buffer_ready_on(qdp_buffer *buffer, qdp_stream *stream, qdp_error *err);

/* Makes `queue` of `device`, or the host with NULL, wait until it may read or write the view. */
qdp_status qdp_buffer_await(qdp_buffer *buffer, bool write, qdp_device *device,
                            qdp_stream_ref order, qdp_error *err);
/* Waits on the host likewise, then raises a bad row behind the view. */
qdp_status qdp_buffer_see(qdp_buffer *buffer, bool write, qdp_error *err);

static inline bool qdp_is_pageable(const qdp_buffer *buffer) {
    return !qdp_is_gpu(buffer->layout.device) && !buffer->layout.pinned;
}

#endif
