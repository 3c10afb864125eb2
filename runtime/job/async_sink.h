/* Writes buffers to a sink in the background. The caller enqueues a buffer's download in pieces,
 * and a thread writes each piece as it arrives. Only a few pieces are held, however large the
 * buffer. */
#pragma once

#include "job/stage_timer.h"

enum { QDP_ASYNC_SINK_PIECES = 4, QDP_ASYNC_SINK_PIECE_BYTES = 16 << 20 };

typedef struct qdp_async_sink qdp_async_sink;

/* Borrows the timer and the sink, which must have begun with `layout`. After qdp_async_sink_add,
 * the caller must not touch the sink until it has called qdp_async_sink_flush. */
qdp_status qdp_async_sink_open(qdp_sink *sink, const qdp_sink_layout *layout,
                               qdp_stage_timer *timer, qdp_async_sink **out, qdp_error *err);
/* Drops what has not been written. */
void qdp_async_sink_close(qdp_async_sink *self);

typedef struct {
    qdp_stream *stream; /* for the copies; ignored if NULL or of another device */
    bool constant;      /* nobody will write to the buffer, so on the host it needs no copy */
} qdp_async_sink_options;

/* Refuses a dtype or a row shape that differs from the layout's. Any other failure may leave a part
 * of the buffer written, and is raised again by every later call. */
qdp_status qdp_async_sink_add(qdp_async_sink *self, qdp_buffer *buffer,
                              qdp_async_sink_options options, qdp_error *err);
/* Waits until all that was added has been written to the sink. */
qdp_status qdp_async_sink_flush(qdp_async_sink *self, qdp_error *err);
