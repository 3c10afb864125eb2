/* What the core asks of a device. A queue runs what it is given in order, and no entry waits unless
 * its comment says so. Every entry may be called from any thread. */
#pragma once

#include "kernels/kernel.h"

QDP_BEGIN_C

typedef struct {
    void *context; /* the first argument of every entry */
    qdp_traits traits;
    char model[128];
} qdp_hardware;

typedef struct {
    uint64_t free_bytes, total_bytes;
} qdp_memory_info;

typedef struct {
    uint64_t id; /* never shared with another queue of the process; not set while capturing */
    bool capturing;
} qdp_queue_state;

typedef struct {
    int (*count)(qdp_error *why); /* of GPUs; the CPU has no such entry */
    qdp_status (*open)(int ordinal, qdp_hardware *out, qdp_error *err);
    /* Waits for every queue, those of other libraries too. */
    qdp_status (*drain)(void *context, qdp_error *err);

    /* Memory is aligned to 256 bytes. It is valid in `queue`'s order, or at once with NULL.
     * QDP_ENOMEM comes without a message: the core knows the figures. */
    qdp_status (*allocate)(void *context, size_t bytes, void *queue, void **out, qdp_error *err);
    /* Frees in `queue`'s order, or at once with NULL. Only a device with pools is given a queue. */
    void (*deallocate)(void *context, void *memory, size_t bytes, void *queue);
    /* Host memory that the device's kernels can reach; NULL when it has run out. */
    void *(*host_allocate)(void *context, size_t bytes);
    void (*host_deallocate)(void *context, void *memory, size_t bytes);
    void (*trim)(void *context); /* may wait */
    qdp_memory_info (*memory_info)(void *context);
    /* The part of the free memory that is kept for reuse. This is quick to find. */
    uint64_t (*spare_bytes)(void *context);

    qdp_status (*queue_open)(void *context, int priority, void **out, qdp_error *err);
    void (*queue_close)(void *context, void *queue); /* what is queued still runs */
    qdp_status (*queue_state)(void *context, void *queue, qdp_queue_state *out, qdp_error *err);
    qdp_status (*queue_idle)(void *context, void *queue, bool *idle, qdp_error *err);
    void (*queue_drain)(void *context, void *queue); /* waits; for when an event has failed */
    /* Waits, on the device, for the event's latest record as of this call. */
    qdp_status (*queue_wait)(void *context, void *queue, void *event, qdp_error *err);

    /* The core reuses its events, and never closes one. */
    qdp_status (*event_open)(void *context, bool timing, void **out, qdp_error *err);
    qdp_status (*event_record)(void *context, void *event, void *queue, qdp_error *err);
    /* Waits for at most `seconds`, which may be 0. */
    qdp_status (*event_wait)(void *context, void *event, double seconds, bool *done,
                             qdp_error *err);
    qdp_status (*event_elapsed)(void *context, void *start, void *stop, double *ms, qdp_error *err);

    qdp_status (*launch)(void *context, void *queue, const qdp_kernel *kernel, const void *args,
                         qdp_error *err);
    /* Copies between any memory that the device can reach. */
    qdp_status (*transfer)(void *context, void *queue, void *to, const void *from, size_t bytes,
                           qdp_error *err);

    qdp_status (*capture_begin)(void *context, void *queue, qdp_error *err);
    /* Ends the capture even when it fails. */
    qdp_status (*capture_end)(void *context, void *queue, void **graph, qdp_error *err);
    qdp_status (*graph_launch)(void *context, void *graph, void *queue, qdp_error *err);
    void (*graph_close)(void *context, void *graph); /* launches that are queued still run */
} qdp_backend;

extern const qdp_backend qdp_cpu_backend;
extern const qdp_backend qdp_cuda_backend; /* only where QDP_WITH_CUDA */

QDP_END_C
