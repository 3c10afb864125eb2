#include "core/stream.h"

#include <stdlib.h>

#include "core/work.h"
#include "kernels/utility.h"

enum {
    LEGACY_DEFAULT_STREAM = 1, /* cudaStreamLegacy; 0 would look like no queue at all */
    MOST_BUSY_INTERNAL = 8,    /* past this many, a call shares one that is still at work */
    LONGEST_DELAY_MS = 600000,
};

static qdp_status create(qdp_device *device, int kind, void *wrapped, int priority,
                         qdp_stream **out, qdp_error *err) {
    qdp_stream *stream = malloc(sizeof *stream);
    if (!stream) return qdp_no_host_memory(err);
    *stream = (qdp_stream){.device = device, .queue = wrapped, .kind = kind, .references = 1};
    const qdp_backend *backend = device->backend;
    qdp_queue_state state = {0};
    qdp_status status = QDP_OK;
    if (!wrapped) status = backend->queue_open(device->context, priority, &stream->queue, err);
    if (!wrapped && status == QDP_OK) {
        status = backend->queue_state(device->context, stream->queue, &state, err);
        if (status != QDP_OK) backend->queue_close(device->context, stream->queue);
    }
    if (status != QDP_OK) {
        free(stream);
        return status;
    }
    stream->lane = state.id;
    pthread_mutexattr_t recursive;
    pthread_mutexattr_init(&recursive);
    pthread_mutexattr_settype(&recursive, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&stream->lock, &recursive);
    pthread_mutexattr_destroy(&recursive);
    qdp_lock();
    if (kind != QDP_STREAM_INTERNAL) device->live_streams++;
    if (kind == QDP_STREAM_OPENED) {
        stream->next = device->open_streams;
        device->open_streams = stream;
    }
    qdp_unlock();
    *out = stream;
    return QDP_OK;
}

qdp_status qdp_stream_open(qdp_device *device, int priority, qdp_stream **out, qdp_error *err) {
    return create(device, QDP_STREAM_OPENED, NULL, priority, out, err);
}

qdp_status qdp_stream_wrap(qdp_device *device, uintptr_t handle, qdp_stream **out, qdp_error *err) {
    qdp_lock();
    qdp_stream *own = device->open_streams;
    while (own && (uintptr_t)own->queue != handle) own = own->next;
    if (own) own->references++;
    qdp_unlock();
    if (own) {
        *out = own;
        return QDP_OK;
    }
    if (!qdp_is_gpu(device))
        return qdp_fail(err, QDP_EINVAL, "%#jx is not the handle of an open CPU stream",
                        (uintmax_t)handle);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): a handle is a pointer that came as a number */
    void *queue = (void *)(handle ? handle : LEGACY_DEFAULT_STREAM);
    return create(device, QDP_STREAM_WRAPPED, queue, 0, out, err);
}

qdp_status qdp_stream_borrow(qdp_device *device, qdp_stream **out, qdp_error *err) {
    qdp_lock();
    qdp_stream **link = &device->idle_streams;
    for (int busy = 1; *link && busy < MOST_BUSY_INTERNAL; busy++) {
        if (!qdp_lane_is_busy_locked(device, (*link)->lane)) break;
        link = &(*link)->next;
    }
    qdp_stream *stream = *link;
    if (stream) *link = stream->next;
    qdp_unlock();
    if (!stream) return create(device, QDP_STREAM_INTERNAL, NULL, 0, out, err);
    *out = stream;
    return QDP_OK;
}

void qdp_stream_give_back(qdp_stream *stream) {
    qdp_lock();
    stream->next = stream->device->idle_streams;
    stream->device->idle_streams = stream;
    qdp_unlock();
}

qdp_stream *qdp_stream_retain(qdp_stream *stream) {
    qdp_lock();
    if (stream) stream->references++;
    qdp_unlock();
    return stream;
}

void qdp_stream_release(qdp_stream *stream) {
    if (!stream) return;
    qdp_device *device = stream->device;
    qdp_lock();
    const bool last = --stream->references == 0;
    if (last) device->live_streams--;
    if (last && stream->kind == QDP_STREAM_OPENED) {
        qdp_stream **link = &device->open_streams;
        while (*link != stream) link = &(*link)->next;
        *link = stream->next;
    }
    qdp_unlock();
    if (!last) return;
    qdp_allocation_release(stream->arena);
    if (stream->kind == QDP_STREAM_OPENED)
        device->backend->queue_close(device->context, stream->queue);
    pthread_mutex_destroy(&stream->lock);
    free(stream);
}

qdp_device *qdp_stream_device(const qdp_stream *stream) { return stream->device; }
uintptr_t qdp_stream_handle(const qdp_stream *stream) { return (uintptr_t)stream->queue; }

bool qdp_stream_capturing(qdp_stream *stream) {
    const qdp_device *device = stream->device;
    qdp_queue_state state = {0};
    device->backend->queue_state(device->context, stream->queue, &state, NULL);
    return state.capturing;
}

static qdp_status find_lane(qdp_stream *stream, const char *purpose, uint64_t *lane,
                            qdp_error *err) {
    const qdp_device *device = stream->device;
    qdp_queue_state state = {0};
    QDP_TRY(device->backend->queue_state(device->context, stream->queue, &state, err));
    *lane = state.id;
    if (!state.capturing) return QDP_OK;
    return qdp_fail(err, QDP_EINVAL, "cannot %s a stream while it is being captured", purpose);
}

qdp_status qdp_stream_new_fence(qdp_stream *stream, const char *purpose, void *timing_event,
                                qdp_fence **out, qdp_error *err) {
    qdp_device *device = stream->device;
    uint64_t lane;
    QDP_TRY(find_lane(stream, purpose, &lane, err));
    if (timing_event)
        QDP_TRY(device->backend->event_record(device->context, timing_event, stream->queue, err));
    qdp_lock();
    const qdp_status status = qdp_fence_record_locked(device, stream->queue, lane, out, err);
    qdp_unlock();
    return status;
}

qdp_status qdp_stream_await(qdp_stream *stream, qdp_fence *fence, qdp_error *err) {
    uint64_t lane;
    QDP_TRY(find_lane(stream, "add a wait to", &lane, err));
    if (!fence || fence->lane == lane) return QDP_OK;
    return qdp_fence_order(fence, stream->device, stream->queue, err);
}

qdp_status qdp_stream_wait_stream(qdp_stream *stream, qdp_stream *other, qdp_error *err) {
    qdp_fence *fence = NULL;
    QDP_TRY(qdp_stream_new_fence(other, "wait for", NULL, &fence, err));
    const qdp_status status = qdp_stream_await(stream, fence, err);
    qdp_fence_release(fence);
    return status;
}

qdp_status qdp_stream_done(qdp_stream *stream, bool *done, qdp_error *err) {
    uint64_t lane;
    QDP_TRY(find_lane(stream, "query", &lane, err));
    return stream->device->backend->queue_idle(stream->device->context, stream->queue, done, err);
}

qdp_status qdp_stream_synchronize(qdp_stream *stream, qdp_error *err) {
    qdp_fence *fence = NULL;
    QDP_TRY(qdp_stream_new_fence(stream, "synchronize", NULL, &fence, err));
    const uint64_t lane = fence->lane;
    qdp_status status = qdp_fence_wait(fence, err);
    qdp_fence_release(fence);
    QDP_TRY(status);
    /* The checks behind its work may lie in other lanes. */
    qdp_lock();
    status = qdp_poll_locked(stream->device, err);
    qdp_unlock();
    QDP_TRY(status);
    qdp_collect();
    return qdp_raise_on_lane(lane, err);
}

qdp_status qdp_stream_delay(qdp_stream *stream, double milliseconds, qdp_error *err) {
    static const qdp_kernel delay = QDP_KERNEL(delay, qdp_delay_args);
    if (!(milliseconds >= 0 && milliseconds <= LONGEST_DELAY_MS))
        return qdp_fail(err, QDP_EINVAL, "a delay lasts from 0 to %d ms, not %g", LONGEST_DELAY_MS,
                        milliseconds);
    qdp_work work;
    QDP_TRY(qdp_work_begin(&work, stream->device, stream, err));
    const qdp_delay_args args = {milliseconds / 1e3};
    return qdp_work_end(&work, qdp_work_launch(&work, &delay, &args, err), err);
}
