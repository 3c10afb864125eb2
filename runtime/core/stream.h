/* A stream as the core sees it. */
#ifndef QDP_CORE_STREAM_H
#define QDP_CORE_STREAM_H

#include <pthread.h>

#include "core/memory.h"

struct qdp_stream {
    qdp_device *device;
    void *queue;
    enum { QDP_STREAM_OPENED, QDP_STREAM_WRAPPED, QDP_STREAM_INTERNAL } kind;
    int references;   /* guarded by the core's lock, like `next` */
    qdp_stream *next; /* in its device's list of open or of idle streams */

    pthread_mutex_t lock; /* held by a work from begin to end, and over the rest; recursive */
    uint64_t lane;        /* asked anew for each work if wrapped: a handle may change its meaning */
    qdp_allocation *arena;
    size_t arena_used;
    qdp_graph *capture;
};

/* A fence after all that is on the stream now, and optionally a timing event just before it.
 * Refused during a capture, in words that say what cannot be done: "synchronize". Takes no stream
 * lock. */
qdp_status qdp_stream_new_fence(qdp_stream *stream, const char *purpose, void *timing_event,
                                qdp_fence **out, qdp_error *err);
/* Makes the stream wait for a fence, which may be NULL. */
qdp_status qdp_stream_await(qdp_stream *stream, qdp_fence *fence, qdp_error *err);

#endif
