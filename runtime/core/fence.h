/* A fence is a point in a stream's work. Every call ends with one, and all ordering is between
 * fences. A fence holds a back-end event only while it is pending, so the number of events follows
 * the amount of work in flight. */
#pragma once

#include "core/device.h"

/* A back end's event. These are reused and never closed. */
typedef struct qdp_pooled_event {
    void *handle;
    struct qdp_pooled_event *next;
} qdp_pooled_event;

qdp_status qdp_event_pool_take_locked(qdp_device *device, bool timing, qdp_pooled_event **out,
                                      qdp_error *err);
void qdp_event_pool_give_locked(qdp_device *device, bool timing, qdp_pooled_event *event);
uint64_t qdp_events_created_locked(const qdp_device *device);

/* Runs under the core's lock when its fence is found to be done. */
typedef struct qdp_fence_callback {
    void (*run)(struct qdp_fence_callback *self);
    struct qdp_fence_callback *next;
} qdp_fence_callback;

typedef struct qdp_fence {
    qdp_device *device;
    uint64_t stream_id;
    uint64_t sequence; /* rises with every fence of the process */
    /* The rest is guarded by the core's lock. */
    bool done;
    int references;
    int event_users; /* threads that are using the event outside the lock */
    qdp_pooled_event *event;
    qdp_fence_callback *callbacks;
    struct qdp_fence *next; /* the stream's next pending fence */
} qdp_fence;

/* Gives a new reference. All functions below accept a NULL fence, which counts as done. */
qdp_status qdp_fence_record_locked(const qdp_stream_ref *stream, qdp_fence **out, qdp_error *err);
qdp_fence *qdp_fence_retain_locked(qdp_fence *fence);
void qdp_fence_release_locked(qdp_fence *fence);
void qdp_fence_release(qdp_fence *fence);

/* Marks as done the fences that the device has passed. */
qdp_status qdp_poll_locked(qdp_device *device, qdp_error *err);
/* The number of fences marked done so far. While it stays the same, no pending work has ended. */
uint64_t qdp_fences_done_locked(void);
bool qdp_stream_is_busy_locked(const qdp_stream_ref *stream);

/* Makes `stream` wait for the fence, or the host with NULL. A GPU cannot wait for a CPU stream, so
 * in that case the host waits instead. */
qdp_status qdp_fence_wait(qdp_fence *fence, const qdp_stream_ref *stream, qdp_error *err);
/* Polls for up to `seconds` without sleeping, even on qdp's own threads. It reports no errors. */
void qdp_fence_spin(qdp_fence *fence, double seconds);
/* Blocks the host while the stream is too far ahead of its device, as CUDA's own queues do. */
qdp_status qdp_stream_throttle(const qdp_stream_ref *stream, qdp_error *err);

/* Fences to wait for. It keeps only each stream's latest, which implies the rest. Starts as {0}. */
typedef struct {
    qdp_fence **fences;
    int count;
    bool out_of_memory;
} qdp_fence_set;

void qdp_fence_set_add_locked(qdp_fence_set *set, qdp_fence *fence);
/* Adds all that is pending on the device. */
void qdp_fence_set_add_device_locked(qdp_fence_set *set, qdp_device *device);
/* Calls qdp_fence_wait for each fence, and frees the set. */
qdp_status qdp_fence_set_wait(qdp_fence_set *set, const qdp_stream_ref *stream, qdp_error *err);
