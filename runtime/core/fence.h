/* A fence is a point in a stream's work. Every call ends with one, and all ordering is between
 * them.
 *
 * A fence holds a back-end event only while it is pending, so the number of events follows the work
 * in flight. The pending fences of one stream form a lane, which outlives the stream. */
#ifndef QDP_CORE_FENCE_H
#define QDP_CORE_FENCE_H

#include "core/device.h"

typedef struct qdp_fence {
    qdp_device *device;
    uint64_t lane;  /* the id of its stream's queue */
    uint64_t order; /* rises with every fence of the process */
    /* The rest is guarded by the core's lock. */
    bool done;
    int references;
    int event_users; /* threads that are using the event outside the lock */
    struct qdp_spare_event *event;
    struct qdp_check *checks; /* read once it is done */
    struct qdp_fence *next;
} qdp_fence;

qdp_status qdp_fence_record_locked(qdp_device *device, void *queue, uint64_t lane_id,
                                   qdp_fence **out, qdp_error *err);
qdp_fence *qdp_fence_retain_locked(qdp_fence *fence);
void qdp_fence_release_locked(qdp_fence *fence);
void qdp_fence_release(qdp_fence *fence);

/* Marks as done what the device has finished. */
qdp_status qdp_poll_locked(qdp_device *device, qdp_error *err);
/* How many fences have been marked done: nothing that waits for one changes unless this does. */
uint64_t qdp_fences_done_locked(void);
bool qdp_lane_is_busy_locked(qdp_device *device, uint64_t lane_id);

/* Blocks the host. */
qdp_status qdp_fence_wait(qdp_fence *fence, qdp_error *err);
/* Polls for up to `seconds` without a nap, even on qdp's own threads. Errors are left to the wait.
 */
void qdp_fence_watch(qdp_fence *fence, double seconds);
/* Blocks the host where a lane is too far ahead of its device, as CUDA's own queues do. */
qdp_status qdp_lane_throttle(qdp_device *device, uint64_t lane_id, qdp_error *err);
/* Makes a queue wait. A GPU cannot wait for the CPU's streams, so there the host does. */
qdp_status qdp_fence_order(qdp_fence *fence, qdp_device *device, void *queue, qdp_error *err);

/* The latest of some pending fences in each lane, which stands for the rest. Starts as {0}. */
typedef struct {
    qdp_fence **fences;
    int count;
    bool out_of_memory;
} qdp_fence_set;

void qdp_fence_set_add_locked(qdp_fence_set *set, qdp_fence *fence);
void qdp_fence_set_add_lanes_locked(qdp_fence_set *set, qdp_device *device);
/* Makes `queue` wait for them all, or the host with NULL, and empties the set. */
qdp_status qdp_fence_set_await(qdp_fence_set *set, qdp_device *device, void *queue, qdp_error *err);

#endif
