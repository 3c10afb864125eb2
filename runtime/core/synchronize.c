/* Waiting for all the work of a stream or of a device, and the other calls on a whole device. */
#include "core/internal.h"
#include "core/staging.h"

qdp_status qdp_stream_synchronize(qdp_stream *stream, qdp_error *err) {
    qdp_fence *fence = NULL;
    QDP_TRY(qdp_stream_new_fence(stream, "synchronize", NULL, &fence, err));
    qdp_status status = qdp_fence_wait(fence, NULL, err);
    const uint64_t id = fence->stream_id;
    qdp_lock();
    qdp_fence_release_locked(fence);
    /* Its work may depend on row checks of other streams, which a poll will read. */
    if (status == QDP_OK) status = qdp_poll_locked(stream->device, err);
    qdp_unlock();
    QDP_TRY(status);
    qdp_collect();
    return qdp_row_checks_raise_on_stream(id, err);
}

qdp_status qdp_device_synchronize(qdp_device *device, qdp_error *err) {
    QDP_TRY(qdp_drain(device, err));
    return qdp_row_checks_raise_on_device(device, err);
}

qdp_status qdp_synchronize_all(qdp_error *err) {
    for (int ordinal = 0; ordinal < QDP_MAX_GPUS; ordinal++) {
        qdp_device *gpu = qdp_gpu_if_open(ordinal);
        if (gpu) QDP_TRY(qdp_device_synchronize(gpu, err));
    }
    return qdp_device_synchronize(qdp_cpu(), err);
}

qdp_status qdp_device_trim(qdp_device *device, qdp_error *err) {
    QDP_TRY(qdp_drain(device, err));
    qdp_staging_trim(device);
    device->backend->trim(device->context);
    qdp_memory_reset_peak(device);
    return QDP_OK;
}

qdp_device_stats qdp_device_get_stats(qdp_device *device) {
    qdp_device_stats stats = qdp_memory_stats(device);
    stats.scratch_overflows = qdp_scratch_overflows(device);
    qdp_lock();
    stats.live_streams = qdp_live_streams_locked(device);
    stats.events_created = qdp_events_created_locked(device);
    qdp_unlock();
    return stats;
}
