/* A device as the runtime sees it, and the lock over the core's bookkeeping. */
#pragma once

#include <stdatomic.h>

#include "backend/backend.h"
#include "qdp/device.h"

enum { QDP_MAX_DEVICES = 1 + QDP_MAX_GPUS };

/* A file that has state for each device keeps it in its own array, at the device's `index`. */
struct qdp_device {
    const qdp_backend *backend;
    void *context;
    int index; /* 0 for the CPU, and 1 + N for cuda:N */
    qdp_hardware hardware;
    uint64_t total_bytes;
    char name[16];
};

/* A stream in the form that fences and allocations need: its queue and its identity. A function
 * that takes a pointer to one takes NULL for the host. */
typedef struct {
    qdp_device *device;
    void *queue;
    uint64_t id; /* unique in the process, even after the stream has been closed */
} qdp_stream_ref;

/* The core's lock guards all its bookkeeping, and is never held across a wait or a kernel launch.
 * A function whose name ends in _locked needs it held, and the others need it free. */
void qdp_lock(void);
void qdp_unlock(void);

static inline bool qdp_is_gpu(const qdp_device *device) { return device->hardware.traits.gpu; }
static inline const qdp_traits *qdp_device_traits(const qdp_device *device) {
    return &device->hardware.traits;
}

/* NULL unless this process has opened cuda:`ordinal`. */
qdp_device *qdp_gpu_if_open(int ordinal);
/* The GPU through which host memory is pinned, or the CPU where there is none. */
qdp_device *qdp_pinning_device(void);
