/* A device as the core sees it, and the lock over the core's bookkeeping. */
#ifndef QDP_CORE_DEVICE_H
#define QDP_CORE_DEVICE_H

#include <stdatomic.h>

#include "backend/backend.h"
#include "qdp/device.h"

struct qdp_device {
    const qdp_backend *backend;
    void *context;
    qdp_hardware hardware;
    char name[16];
    _Atomic uint64_t live_bytes, scratch_overflows;
    /* The rest is guarded by the core's lock, and each field belongs to the file named. */
    uint64_t held_bytes; /* memory.c: live, or released with work pending */
    uint64_t peak_bytes, pinned_bytes, limit_bytes, total_bytes;
    struct qdp_lane *lanes; /* fence.c */
    struct qdp_spare_event *spare_events;
    uint64_t events_created;
    qdp_event *spare_timers;                 /* event.c */
    qdp_stream *open_streams, *idle_streams; /* stream.c */
    uint64_t live_streams;
    int captures;                /* graph.c */
    struct qdp_ring *idle_rings; /* staging.c */
};

/* Guards fences, uses, checks and the fields above. It is never held across a wait or a kernel
 * launch. A function whose name ends in _locked needs it held; the others need it free. */
void qdp_lock(void);
void qdp_unlock(void);

static inline bool qdp_is_gpu(const qdp_device *device) { return device->hardware.traits.gpu; }

/* The GPU through which host memory is pinned, or the CPU where there is none. */
qdp_device *qdp_pinning_device(void);

#endif
