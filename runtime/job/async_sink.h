/* Carries buffers to a sink in pieces: the caller enqueues their downloads, and a thread writes
 * each piece as it arrives. However large a buffer is, only a few pieces are held at once. */
#ifndef QDP_JOB_ASYNC_SINK_H
#define QDP_JOB_ASYNC_SINK_H

#include "job/meter.h"

enum { QDP_ASYNC_SINK_PIECES = 4, QDP_ASYNC_SINK_PIECE_BYTES = 16 << 20 };

typedef struct qdp_async_sink qdp_async_sink;

/* Borrows the meter, and the sink, which has begun with `layout`. The sink is the spool's from each
 * qdp_async_sink_add until the next qdp_async_sink_flush. */
qdp_status qdp_async_sink_open(qdp_sink *sink, const qdp_sink_layout *layout, qdp_meter *meter,
                               qdp_async_sink **out, qdp_error *err);
/* Drops what has not been written. */
void qdp_async_sink_close(qdp_async_sink *spool);

typedef struct {
    qdp_stream *stream; /* for the copies; ignored if NULL or of another device */
    bool constant;      /* nobody will write to the buffer, so on the host it needs no copy */
} qdp_async_sink_options;

/* Refuses another dtype or row shape than the layout's. Any other failure may leave a part of the
 * buffer written, and is raised again by every later call. */
qdp_status qdp_async_sink_add(qdp_async_sink *spool, qdp_buffer *buffer,
                              qdp_async_sink_options options, qdp_error *err);
/* Waits until the sink has all that was added. */
qdp_status qdp_async_sink_flush(qdp_async_sink *spool, qdp_error *err);

#endif
