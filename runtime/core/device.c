/* Finding and opening devices. */
#include "core/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/threads.h"
#include "qdp/shard.h"

static pthread_mutex_t core_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;
static const qdp_backend *const gpu_backend = QDP_IF_CUDA(&qdp_cuda_backend);
static qdp_device cpu, gpus[QDP_MAX_GPUS];
static atomic_bool gpu_is_open[QDP_MAX_GPUS];
static qdp_device *_Atomic chosen_default;

void qdp_lock(void) { pthread_mutex_lock(&core_lock); }
void qdp_unlock(void) { pthread_mutex_unlock(&core_lock); }

/* The parent's GPUs are of no use to a child, whose back end refuses to open them again. */
static void after_fork_in_child(void) {
    for (int i = 0; i < QDP_MAX_GPUS; i++) gpu_is_open[i] = false;
    qdp_unlock();
}

QDP_GUARD_OUTER_LOCK static void guard_lock(void) {
    pthread_atfork(qdp_lock, qdp_unlock, after_fork_in_child);
}

static qdp_status start(qdp_device *device, const qdp_backend *backend, int ordinal,
                        qdp_error *err) {
    QDP_TRY(backend->open(ordinal, &device->hardware, err));
    device->backend = backend;
    device->context = device->hardware.context;
    device->index = qdp_is_gpu(device) ? 1 + ordinal : 0;
    device->total_bytes = backend->memory_info(device->context).total_bytes;
    if (qdp_is_gpu(device)) (void)snprintf(device->name, sizeof device->name, "cuda:%d", ordinal);
    else (void)snprintf(device->name, sizeof device->name, "cpu");
    return QDP_OK;
}

static void start_cpu(void) { start(&cpu, &qdp_cpu_backend, 0, NULL); }

qdp_device *qdp_cpu(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_cpu);
    return &cpu;
}

int qdp_gpu_count(qdp_error *why) {
    if (!gpu_backend) {
        qdp_fail(why, QDP_EDEVICE, "this qdp was built without the CUDA toolkit");
        return 0;
    }
    const int count = gpu_backend->count(why);
    return count < QDP_MAX_GPUS ? count : QDP_MAX_GPUS;
}

static qdp_status open_gpu(long ordinal, qdp_device **out, qdp_error *err) {
    if (ordinal < 0 || ordinal >= QDP_MAX_GPUS || !gpu_is_open[ordinal]) {
        const int count = qdp_gpu_count(err);
        if (ordinal < 0 || ordinal >= count || ordinal >= QDP_MAX_GPUS) {
            if (count) qdp_fail(err, QDP_EDEVICE, "the last GPU is cuda:%d", count - 1);
            return qdp_fail_within(err, QDP_EDEVICE, "device cuda:%ld is not available", ordinal);
        }
        pthread_mutex_lock(&opening);
        qdp_status status = QDP_OK;
        if (!gpu_is_open[ordinal]) status = start(&gpus[ordinal], gpu_backend, (int)ordinal, err);
        gpu_is_open[ordinal] = status == QDP_OK;
        pthread_mutex_unlock(&opening);
        if (status != QDP_OK) return qdp_fail_within(err, status, "cannot open cuda:%ld", ordinal);
    }
    *out = &gpus[ordinal];
    return QDP_OK;
}

static qdp_status open_named(const char *name, qdp_device **out, qdp_error *err) {
    if (strcmp(name, "cpu") == 0) {
        *out = qdp_cpu();
        return QDP_OK;
    }
    if (strcmp(name, "cuda") == 0) { /* under a launcher, the ranks take the GPUs in turn */
        const int count = qdp_gpu_count(NULL);
        return open_gpu(count > 1 ? qdp_find_launcher().local_rank % count : 0, out, err);
    }
    if (strncmp(name, "cuda:", strlen("cuda:")) == 0) {
        const char *number = name + strlen("cuda:");
        if (*number && !number[strspn(number, "0123456789")])
            return open_gpu(strtol(number, NULL, 10), out, err);
    }
    return qdp_fail(err, QDP_EINVAL, "unknown device '%s'; use cpu, cuda or cuda:N", name);
}

/* A driver that cannot be used is the one reason for the CPU that the user would not expect. */
static const char *best_device(void) {
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    qdp_error why;
    if (qdp_gpu_count(&why)) return "cuda";
    if (why.cause == QDP_CAUSE_DRIVER && !atomic_flag_test_and_set(&warned))
        qdp_warn("using the CPU, since %s; set QDP_DEVICE=cpu if that is what you want", why.text);
    return "cpu";
}

qdp_status qdp_device_open(const char *name, qdp_device **out, qdp_error *err) {
    if (name) return open_named(name, out, err);
    if (chosen_default) {
        *out = chosen_default;
        return QDP_OK;
    }
    name = getenv("QDP_DEVICE");
    if (!name || !*name) return open_named(best_device(), out, err);
    const qdp_status status = open_named(name, out, err);
    return status == QDP_OK ? status : qdp_fail_within(err, status, "QDP_DEVICE");
}

qdp_status qdp_set_default_device(const char *name, qdp_error *err) {
    qdp_device *device = NULL;
    if (name) QDP_TRY(open_named(name, &device, err));
    chosen_default = device;
    return QDP_OK;
}

qdp_device *qdp_gpu_if_open(int ordinal) { return gpu_is_open[ordinal] ? &gpus[ordinal] : NULL; }

qdp_device *qdp_pinning_device(void) {
    for (int i = 0; i < QDP_MAX_GPUS; i++)
        if (gpu_is_open[i]) return &gpus[i];
    qdp_device *device = NULL;
    return qdp_device_open(NULL, &device, NULL) == QDP_OK ? device : qdp_cpu();
}

const char *qdp_device_name(const qdp_device *device) { return device->name; }
const char *qdp_device_model(const qdp_device *device) { return device->hardware.model; }
int qdp_device_gpu_index(const qdp_device *device) { return device->hardware.traits.ordinal; }
