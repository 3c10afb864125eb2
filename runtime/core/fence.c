#include "core/fence.h"

#include <sched.h>
#include <stdlib.h>

#include "core/check.h"

enum { MOST_PENDING = 1024 };
/* Asking a GPU about an event costs a good part of a launch, and one answer can retire many. */
enum { WORTH_A_POLL = 32 };
static const double WAIT_SLICE_SECONDS = 0.02; /* how soon a wait notices Ctrl-C */

typedef struct qdp_spare_event {
    void *handle;
    struct qdp_spare_event *next;
} pooled_event;

/* Exists only while it has pending fences. */
typedef struct qdp_lane {
    uint64_t id;
    qdp_fence *oldest, *newest;
    int pending;
    struct qdp_lane *next;
} lane;

static uint64_t fences_made, fences_done;

uint64_t qdp_fences_done_locked(void) { return fences_done; }

static lane **find_lane(qdp_device *device, uint64_t lane_id) {
    lane **link = &device->lanes;
    while (*link && (*link)->id != lane_id) link = &(*link)->next;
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
    fence->event->next = fence->device->spare_events;
    fence->device->spare_events = fence->event;
    fence->event = NULL;
}

/* Marks the lane's fences done, up to `order`. Returns whether the lane is left. */
static bool retire(lane **link, uint64_t order) {
    lane *l = *link;
    while (l->oldest && l->oldest->order <= order) {
        qdp_fence *fence = l->oldest;
        l->oldest = fence->next;
        l->pending--;
        fences_done++;
        fence->done = true;
        recycle_event(fence);
        qdp_checks_resolve_locked(fence);
        qdp_fence_release_locked(fence);
    }
    if (l->oldest) return true;
    *link = l->next;
    free(l);
    return false;
}

/* Looks for the last fence that is done, in growing steps. Afterwards *link is the same lane, or
 * the next if this one is gone. */
static qdp_status poll_lane(qdp_device *device, lane **link, qdp_error *err) {
    for (int step = 1; step > 0;) {
        if (step > (*link)->pending) step = (*link)->pending;
        const qdp_fence *probe = (*link)->oldest;
        for (int i = 1; i < step; i++) probe = probe->next;
        bool done;
        QDP_TRY(device->backend->event_wait(device->context, probe->event->handle, 0, &done, err));
        if (done && !retire(link, probe->order)) break;
        step = done ? 2 * step : step / 2;
    }
    return QDP_OK;
}

qdp_status qdp_poll_locked(qdp_device *device, qdp_error *err) {
    for (lane **link = &device->lanes; *link;) {
        const uint64_t lane_id = (*link)->id;
        QDP_TRY(poll_lane(device, link, err));
        if (*link && (*link)->id == lane_id) link = &(*link)->next;
    }
    return QDP_OK;
}

bool qdp_lane_is_busy_locked(qdp_device *device, uint64_t lane_id) {
    lane **link = find_lane(device, lane_id);
    if (*link) poll_lane(device, link, NULL);
    return *link && (*link)->id == lane_id;
}

static qdp_status ensure_spare_event(qdp_device *device, qdp_error *err) {
    if (!device->spare_events && fences_made - fences_done >= WORTH_A_POLL)
        QDP_TRY(qdp_poll_locked(device, err));
    if (device->spare_events) return QDP_OK;
    pooled_event *event = calloc(1, sizeof *event);
    if (!event) return qdp_no_host_memory(err);
    const qdp_status status =
        device->backend->event_open(device->context, false, &event->handle, err);
    if (status != QDP_OK) {
        free(event);
        return status;
    }
    device->events_created++;
    device->spare_events = event;
    return QDP_OK;
}

/* Records under the lock, so that a lane's fences stand in the order of their events even when two
 * threads wrap one stream. */
qdp_status qdp_fence_record_locked(qdp_device *device, void *queue, uint64_t lane_id,
                                   qdp_fence **out, qdp_error *err) {
    QDP_TRY(ensure_spare_event(device, err));
    pooled_event *event = device->spare_events;
    QDP_TRY(device->backend->event_record(device->context, event->handle, queue, err));
    qdp_fence *fence = malloc(sizeof *fence);
    lane **link = find_lane(device, lane_id);
    if (fence && !*link) *link = calloc(1, sizeof **link);
    if (!fence || !*link) {
        free(fence);
        return qdp_no_host_memory(err);
    }
    device->spare_events = event->next;
    *fence = (qdp_fence){
        .device = device, .lane = lane_id, .order = ++fences_made, .references = 2, .event = event};
    lane *l = *link;
    l->id = lane_id;
    if (l->oldest) l->newest->next = fence;
    else l->oldest = fence;
    l->pending++;
    *out = l->newest = fence;
    return QDP_OK;
}

/* The event of a pending fence, kept from reuse until leave_event; NULL for a fence that is done.
 */
static void *use_event(qdp_fence *fence) {
    qdp_lock();
    void *handle = fence->done ? NULL : fence->event->handle;
    if (handle) fence->event_users++;
    qdp_unlock();
    return handle;
}

static void leave_event(qdp_fence *fence, bool seen_done) {
    qdp_lock();
    lane **link = find_lane(fence->device, fence->lane);
    fence->event_users--;
    recycle_event(fence);
    if (seen_done && *link) retire(link, fence->order);
    qdp_unlock();
}

static qdp_status wait(qdp_fence *fence, bool interruptible, qdp_error *err) {
    void *event = use_event(fence);
    if (!event) return QDP_OK;
    const qdp_device *device = fence->device;
    qdp_status status = QDP_OK;
    bool done = false;
    while (status == QDP_OK && !done) {
        status =
            device->backend->event_wait(device->context, event, WAIT_SLICE_SECONDS, &done, err);
        if (status == QDP_OK && !done && interruptible) status = qdp_check_interrupt(err);
    }
    leave_event(fence, status == QDP_OK);
    return status;
}

qdp_status qdp_fence_wait(qdp_fence *fence, qdp_error *err) {
    return fence ? wait(fence, true, err) : QDP_OK;
}

void qdp_fence_watch(qdp_fence *fence, double seconds) {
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

qdp_status qdp_lane_throttle(qdp_device *device, uint64_t lane_id, qdp_error *err) {
    qdp_lock();
    const lane *l = *find_lane(device, lane_id);
    qdp_fence *oldest = l && l->pending > MOST_PENDING ? qdp_fence_retain_locked(l->oldest) : NULL;
    qdp_unlock();
    const qdp_status status = qdp_fence_wait(oldest, err);
    qdp_fence_release(oldest);
    return status;
}

/* A task of a CPU stream. If the GPU has failed, the next wait on the host says so. */
static void await_gpu(const void *args) {
    qdp_fence *fence = *(qdp_fence *const *)args;
    wait(fence, false, NULL);
    qdp_fence_release(fence);
}

qdp_status qdp_fence_order(qdp_fence *fence, qdp_device *device, void *queue, qdp_error *err) {
    if (qdp_is_gpu(device) && !qdp_is_gpu(fence->device)) return qdp_fence_wait(fence, err);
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
        if (set->fences[i]->lane != fence->lane) continue;
        if (set->fences[i]->order < fence->order) {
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

void qdp_fence_set_add_lanes_locked(qdp_fence_set *set, qdp_device *device) {
    for (const lane *l = device->lanes; l; l = l->next) qdp_fence_set_add_locked(set, l->newest);
}

qdp_status qdp_fence_set_await(qdp_fence_set *set, qdp_device *device, void *queue,
                               qdp_error *err) {
    qdp_status status = set->out_of_memory ? qdp_no_host_memory(err) : QDP_OK;
    for (int i = 0; i < set->count; i++) {
        if (status == QDP_OK)
            status = queue ? qdp_fence_order(set->fences[i], device, queue, err)
                           : qdp_fence_wait(set->fences[i], err);
        qdp_fence_release(set->fences[i]);
    }
    free((void *)set->fences);
    *set = (qdp_fence_set){0};
    return status;
}
