/* The events that users record: a fence, and for timing an event of the back end beside it. */
#include <stdlib.h>

#include "core/stream.h"

struct qdp_event {
    qdp_device *device;
    void *timing;
    qdp_fence *fence; /* of the latest record; guarded by the core's lock */
    qdp_event *next;  /* among the device's spare timing events */
};

qdp_status qdp_event_open(qdp_device *device, bool timing, qdp_event **out, qdp_error *err) {
    qdp_lock();
    qdp_event *event = timing ? device->spare_timers : NULL;
    if (event) device->spare_timers = event->next;
    qdp_unlock();
    if (event) {
        *out = event;
        return QDP_OK;
    }
    event = calloc(1, sizeof *event);
    if (!event) return qdp_no_host_memory(err);
    event->device = device;
    if (timing) {
        const qdp_status status =
            device->backend->event_open(device->context, true, &event->timing, err);
        if (status != QDP_OK) {
            free(event);
            return status;
        }
        qdp_lock();
        device->events_created++;
        qdp_unlock();
    }
    *out = event;
    return QDP_OK;
}

void qdp_event_release(qdp_event *event) {
    if (!event) return;
    const bool spare = event->timing;
    qdp_lock();
    qdp_fence_release_locked(event->fence);
    if (spare) {
        *event = (qdp_event){event->device, event->timing, NULL, event->device->spare_timers};
        event->device->spare_timers = event;
    }
    qdp_unlock();
    if (!spare) free(event);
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
    QDP_TRY(qdp_stream_new_fence(stream, "record an event on", event->timing, &fence, err));
    const uint64_t lane = fence->lane;
    qdp_lock();
    qdp_fence_release_locked(event->fence);
    event->fence = fence;
    qdp_unlock();
    return qdp_lane_throttle(stream->device, lane, err);
}

qdp_status qdp_stream_wait_event(qdp_stream *stream, qdp_event *event, qdp_error *err) {
    qdp_fence *fence = latest_fence(event);
    const qdp_status status = qdp_stream_await(stream, fence, err);
    qdp_fence_release(fence);
    return status;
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
    const qdp_status status = qdp_fence_wait(fence, err);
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
    return device->backend->event_elapsed(device->context, start->timing, stop->timing, ms, err);
}
