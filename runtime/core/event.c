/* The events that users record. Each is a fence, and a timing event has a back-end event too. */
#include <stdlib.h>

#include "core/stream.h"

struct qdp_event {
    qdp_device *device;
    qdp_pooled_event *timing;
    qdp_fence *fence; /* of the latest record; guarded by the core's lock */
};

qdp_status qdp_event_open(qdp_device *device, bool timing, qdp_event **out, qdp_error *err) {
    qdp_event *event = calloc(1, sizeof *event);
    if (!event) return qdp_no_host_memory(err);
    event->device = device;
    qdp_lock();
    const qdp_status status =
        timing ? qdp_event_pool_take_locked(device, true, &event->timing, err) : QDP_OK;
    qdp_unlock();
    if (status == QDP_OK) *out = event;
    else free(event);
    return status;
}

void qdp_event_release(qdp_event *event) {
    if (!event) return;
    qdp_lock();
    qdp_fence_release_locked(event->fence);
    if (event->timing) qdp_event_pool_give_locked(event->device, true, event->timing);
    qdp_unlock();
    free(event);
}

qdp_device *qdp_event_device(const qdp_event *event) { return event->device; }

static qdp_fence *latest_fence(qdp_event *event) {
    qdp_lock();
    qdp_fence *fence = qdp_fence_retain_locked(event->fence);
    qdp_unlock();
    return fence;
}

qdp_status qdp_stream_record(qdp_stream *stream, qdp_event *event, qdp_error *err) {
    if (event->device != stream->device)
        return qdp_fail(err, QDP_EINVAL, "an event of %s cannot be recorded on a stream of %s",
                        event->device->name, stream->device->name);
    qdp_fence *fence = NULL;
    void *timing = event->timing ? event->timing->handle : NULL;
    QDP_TRY(qdp_stream_new_fence(stream, "record an event on", timing, &fence, err));
    const qdp_stream_ref ref = {stream->device, stream->queue, fence->stream_id};
    qdp_lock();
    qdp_fence_release_locked(event->fence);
    event->fence = fence;
    qdp_unlock();
    return qdp_stream_throttle(&ref, err);
}

qdp_status qdp_stream_wait_event(qdp_stream *stream, qdp_event *event, qdp_error *err) {
    return qdp_stream_wait_fence(stream, latest_fence(event), err);
}

qdp_status qdp_event_done(qdp_event *event, bool *done, qdp_error *err) {
    qdp_lock();
    const qdp_status status = qdp_poll_locked(event->device, err);
    if (status == QDP_OK) *done = !event->fence || event->fence->done;
    qdp_unlock();
    return status;
}

qdp_status qdp_event_synchronize(qdp_event *event, qdp_error *err) {
    qdp_fence *fence = latest_fence(event);
    const qdp_status status = qdp_fence_wait(fence, NULL, err);
    qdp_fence_release(fence);
    return status;
}

qdp_status qdp_event_elapsed(qdp_event *start, qdp_event *stop, double *ms, qdp_error *err) {
    const qdp_device *device = start->device;
    if (!start->timing || !stop->timing)
        return qdp_fail(err, QDP_EINVAL, "elapsed needs two events made with timing = true");
    if (stop->device != device)
        return qdp_fail(err, QDP_EINVAL, "elapsed needs events of one device, not of %s and %s",
                        device->name, stop->device->name);
    qdp_lock();
    const bool recorded = start->fence && stop->fence;
    qdp_unlock();
    if (!recorded) return qdp_fail(err, QDP_EINVAL, "elapsed needs both events to be recorded");
    QDP_TRY(qdp_event_synchronize(start, err));
    QDP_TRY(qdp_event_synchronize(stop, err));
    return device->backend->event_elapsed(device->context, start->timing->handle,
                                          stop->timing->handle, ms, err);
}
