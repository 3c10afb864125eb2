/* Fences, and the pool of events behind them. */
#include "core/fence.h"

#include <sched.h>
#include <stdlib.h>

#include "base/threads.h"

enum { MOST_PENDING = 1024 };
/* Asking a GPU about an event costs a good part of a launch, and one answer can retire many fences.
 * So a call polls only when this many are pending and no spare event is left. */
enum { WORTH_A_POLL = 32 };
static const double WAIT_SLICE_SECONDS = 0.02; /* how soon a wait notices Ctrl-C */
/* Waking from a sleep takes about 0.1 ms, so a user's thread spins this long for a GPU. qdp's own
 * threads have work queued ahead, and would only contend for the driver's lock. */
static const double SPIN_SECONDS = 0.05;

/* The pending fences of one stream. It lasts while there are any, and may outlive the stream. */
typedef struct timeline {
    uint64_t stream_id;
    qdp_fence *oldest, *newest;
    int pending;
    struct timeline *next;
} timeline;

/* All guarded by the core's lock. */
static struct {
    timeline *timelines;
    qdp_pooled_event *spare_events[2]; /* without and with timing */
    uint64_t events_created;
} devices[QDP_MAX_DEVICES];
static uint64_t fences_made, fences_done;

uint64_t qdp_fences_done_locked(void) { return fences_done; }

uint64_t qdp_events_created_locked(const qdp_device *device) {
    return devices[device->index].events_created;
}

qdp_status qdp_event_pool_take_locked(qdp_device *device, bool timing, qdp_pooled_event **out,
                                      qdp_error *err) {
    qdp_pooled_event **spare = &devices[device->index].spare_events[timing];
    if (*spare) {
        *out = *spare;
        *spare = (*spare)->next;
        return QDP_OK;
    }
    qdp_pooled_event *event = malloc(sizeof *event);
    if (!event) return qdp_no_host_memory(err);
    const qdp_status status =
        device->backend->event_open(device->context, timing, &event->handle, err);
    if (status != QDP_OK) {
        free(event);
        return status;
    }
    devices[device->index].events_created++;
    *out = event;
    return QDP_OK;
}

void qdp_event_pool_give_locked(qdp_device *device, bool timing, qdp_pooled_event *event) {
    event->next = devices[device->index].spare_events[timing];
    devices[device->index].spare_events[timing] = event;
}

static timeline **find_timeline(const qdp_device *device, uint64_t stream_id) {
    timeline **link = &devices[device->index].timelines;
    while (*link && (*link)->stream_id != stream_id) link = &(*link)->next;
    return link;
}

qdp_fence *qdp_fence_retain_locked(qdp_fence *fence) {
    if (fence) fence->references++;
    return fence;
}

void qdp_fence_release_locked(qdp_fence *fence) {
    if (fence && --fence->references == 0) free(fence);
}

void qdp_fence_release(qdp_fence *fence) {
    if (!fence) return;
    qdp_lock();
    qdp_fence_release_locked(fence);
    qdp_unlock();
}

static void recycle_event(qdp_fence *fence) {
    if (!fence->done || fence->event_users || !fence->event) return;
    qdp_event_pool_give_locked(fence->device, false, fence->event);
    fence->event = NULL;
}

/* Marks a timeline's fences as done, up to `sequence`. Returns false if that has freed it. */
static bool retire(timeline **link, uint64_t sequence) {
    timeline *line = *link;
    while (line->oldest && line->oldest->sequence <= sequence) {
        qdp_fence *fence = line->oldest;
        line->oldest = fence->next;
        line->pending--;
        fences_done++;
        fence->done = true;
        recycle_event(fence);
        while (fence->callbacks) {
            qdp_fence_callback *callback = fence->callbacks;
            fence->callbacks = callback->next;
            callback->run(callback);
        }
        qdp_fence_release_locked(fence);
    }
    if (line->oldest) return true;
    *link = line->next;
    free(line);
    return false;
}

/* Searches in growing steps for the last fence that is done. If all are, the timeline is freed and
 * *link is the next one. */
static qdp_status poll_timeline(qdp_device *device, timeline **link, qdp_error *err) {
    for (int step = 1; step > 0;) {
        if (step > (*link)->pending) step = (*link)->pending;
        const qdp_fence *probe = (*link)->oldest;
        for (int i = 1; i < step; i++) probe = probe->next;
        bool done;
        QDP_TRY(device->backend->event_wait(device->context, probe->event->handle, 0, &done, err));
        if (done && !retire(link, probe->sequence)) break;
        step = done ? 2 * step : step / 2;
    }
    return QDP_OK;
}

qdp_status qdp_poll_locked(qdp_device *device, qdp_error *err) {
    for (timeline **link = &devices[device->index].timelines; *link;) {
        const uint64_t stream_id = (*link)->stream_id;
        QDP_TRY(poll_timeline(device, link, err));
        if (*link && (*link)->stream_id == stream_id) link = &(*link)->next;
    }
    return QDP_OK;
}

bool qdp_stream_is_busy_locked(const qdp_stream_ref *stream) {
    timeline **link = find_timeline(stream->device, stream->id);
    if (*link) poll_timeline(stream->device, link, NULL);
    return *link && (*link)->stream_id == stream->id;
}

/* The event is recorded under the lock, so that a timeline's fences stay in the order of their
 * events even when two threads wrap one stream. */
qdp_status qdp_fence_record_locked(const qdp_stream_ref *stream, qdp_fence **out, qdp_error *err) {
    qdp_device *device = stream->device;
    if (!devices[device->index].spare_events[false] && fences_made - fences_done >= WORTH_A_POLL)
        QDP_TRY(qdp_poll_locked(device, err));
    qdp_pooled_event *event = NULL;
    QDP_TRY(qdp_event_pool_take_locked(device, false, &event, err));
    const qdp_status status =
        device->backend->event_record(device->context, event->handle, stream->queue, err);
    qdp_fence *fence = status == QDP_OK ? malloc(sizeof *fence) : NULL;
    timeline **link = find_timeline(device, stream->id);
    if (fence && !*link) *link = calloc(1, sizeof **link);
    if (!fence || !*link) {
        free(fence);
        qdp_event_pool_give_locked(device, false, event);
        return status == QDP_OK ? qdp_no_host_memory(err) : status;
    }
    *fence = (qdp_fence){device, stream->id, ++fences_made, .references = 2, .event = event};
    timeline *line = *link;
    line->stream_id = stream->id;
    if (line->oldest) line->newest->next = fence;
    else line->oldest = fence;
    line->pending++;
    *out = line->newest = fence;
    return QDP_OK;
}

/* Gives a pending fence's event and keeps it from reuse until leave_event. NULL if it is done. */
static void *use_event(qdp_fence *fence) {
    qdp_lock();
    void *handle = fence->done ? NULL : fence->event->handle;
    if (handle) fence->event_users++;
    qdp_unlock();
    return handle;
}

static void leave_event(qdp_fence *fence, bool seen_done) {
    qdp_lock();
    timeline **link = find_timeline(fence->device, fence->stream_id);
    fence->event_users--;
    recycle_event(fence);
    if (seen_done && *link) retire(link, fence->sequence);
    qdp_unlock();
}

static qdp_status wait_on_host(qdp_fence *fence, bool interruptible, qdp_error *err) {
    void *event = use_event(fence);
    if (!event) return QDP_OK;
    const qdp_device *device = fence->device;
    qdp_status status = QDP_OK;
    bool done = false;
    const double spin_end =
        qdp_is_gpu(device) && !qdp_on_own_thread() ? qdp_now() + SPIN_SECONDS : 0;
    while (status == QDP_OK) {
        const double seconds = qdp_now() < spin_end ? 0 : WAIT_SLICE_SECONDS;
        status = device->backend->event_wait(device->context, event, seconds, &done, err);
        if (status != QDP_OK || done) break;
        if (seconds == 0) sched_yield();
        else if (interruptible) status = qdp_check_interrupt(err);
    }
    leave_event(fence, status == QDP_OK);
    return status;
}

void qdp_fence_spin(qdp_fence *fence, double seconds) {
    void *event = fence ? use_event(fence) : NULL;
    if (!event) return;
    const qdp_device *device = fence->device;
    const double end = qdp_now() + seconds;
    bool done = false;
    while (device->backend->event_wait(device->context, event, 0, &done, NULL) == QDP_OK && !done &&
           qdp_now() < end)
        sched_yield();
    leave_event(fence, done);
}

qdp_status qdp_stream_throttle(const qdp_stream_ref *stream, qdp_error *err) {
    qdp_lock();
    const timeline *line = *find_timeline(stream->device, stream->id);
    qdp_fence *oldest =
        line && line->pending > MOST_PENDING ? qdp_fence_retain_locked(line->oldest) : NULL;
    qdp_unlock();
    if (!oldest) return QDP_OK;
    const qdp_status status = wait_on_host(oldest, true, err);
    qdp_fence_release(oldest);
    return status;
}

/* The task by which a CPU stream waits for a GPU. If the GPU has failed, the next wait on the host
 * says so. */
static void await_gpu(const void *args) {
    qdp_fence *fence = *(qdp_fence *const *)args;
    wait_on_host(fence, false, NULL);
    qdp_fence_release(fence);
}

qdp_status qdp_fence_wait(qdp_fence *fence, const qdp_stream_ref *stream, qdp_error *err) {
    if (!fence) return QDP_OK;
    if (!stream || (qdp_is_gpu(stream->device) && !qdp_is_gpu(fence->device)))
        return wait_on_host(fence, true, err);
    const qdp_device *device = stream->device;
    void *queue = stream->queue;
    if (device->backend != fence->device->backend) {
        static const qdp_kernel kernel = {"await", sizeof(qdp_fence *), await_gpu, NULL};
        qdp_lock();
        qdp_fence_retain_locked(fence);
        qdp_unlock();
        const qdp_status status =
            device->backend->launch(device->context, queue, &kernel, (const void *)&fence, err);
        if (status != QDP_OK) qdp_fence_release(fence);
        return status;
    }
    void *event = use_event(fence);
    if (!event) return QDP_OK;
    const qdp_status status = device->backend->queue_wait(device->context, queue, event, err);
    leave_event(fence, false);
    return status;
}

void qdp_fence_set_add_locked(qdp_fence_set *set, qdp_fence *fence) {
    if (!fence || fence->done) return;
    for (int i = 0; i < set->count; i++) {
        if (set->fences[i]->stream_id != fence->stream_id) continue;
        if (set->fences[i]->sequence < fence->sequence) {
            qdp_fence_release_locked(set->fences[i]);
            set->fences[i] = qdp_fence_retain_locked(fence);
        }
        return;
    }
    qdp_fence **grown =
        (qdp_fence **)realloc((void *)set->fences, (size_t)(set->count + 1) * sizeof(qdp_fence *));
    if (!grown) {
        set->out_of_memory = true;
        return;
    }
    grown[set->count++] = qdp_fence_retain_locked(fence);
    set->fences = grown;
}

void qdp_fence_set_add_device_locked(qdp_fence_set *set, qdp_device *device) {
    for (const timeline *line = devices[device->index].timelines; line; line = line->next)
        qdp_fence_set_add_locked(set, line->newest);
}

qdp_status qdp_fence_set_wait(qdp_fence_set *set, const qdp_stream_ref *stream, qdp_error *err) {
    qdp_status status = set->out_of_memory ? qdp_no_host_memory(err) : QDP_OK;
    for (int i = 0; i < set->count; i++) {
        if (status == QDP_OK) status = qdp_fence_wait(set->fences[i], stream, err);
        qdp_fence_release(set->fences[i]);
    }
    free((void *)set->fences);
    return status;
}
