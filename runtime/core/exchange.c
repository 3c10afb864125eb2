/* DLPack import and export. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/internal.h"
#include "qdp/dlpack.h"

/* An exported tensor of either kind, in one block with all that it points to. */
typedef struct {
    union {
        struct DLManagedTensorVersioned versioned;
        struct DLManagedTensor legacy;
    };
    qdp_layout layout;
    qdp_allocation *allocation;
    qdp_stream *consumer;
    uint64_t consumer_id;
} export_record;

/* The consumer may still have work queued on the tensor when it calls the deleter, so this adds a
 * use that is pending on its stream. Returns false if that work may be somewhere else. */
static bool add_consumer_use(const export_record *record) {
    qdp_fence *fence = NULL;
    qdp_use *use = malloc(sizeof *use);
    if (!use || !record->consumer ||
        qdp_stream_new_fence(record->consumer, "release a tensor on", NULL, &fence, NULL) !=
            QDP_OK) {
        free(use);
        return false;
    }
    /* The handle of CUDA's per-thread stream means another stream on another thread. */
    const bool same_stream = fence->stream_id == record->consumer_id;
    *use = (qdp_use){.allocation = record->allocation,
                     .region = qdp_region_of(&record->layout),
                     .write = !record->layout.read_only};
    qdp_lock();
    qdp_use_commit_locked(use, fence);
    qdp_fence_release_locked(fence);
    qdp_unlock();
    return same_stream;
}

static void end_export(export_record *record) {
    if (!add_consumer_use(record) && (record->consumer || qdp_is_gpu(record->layout.device))) {
        qdp_lock();
        record->allocation->unknown_consumer = true;
        qdp_unlock();
    }
    qdp_stream_release(record->consumer);
    record->allocation->exports--;
    qdp_allocation_release(record->allocation);
    free(record);
}

static void delete_versioned(struct DLManagedTensorVersioned *tensor) {
    end_export(tensor->manager_ctx);
}
static void delete_legacy(struct DLManagedTensor *tensor) { end_export(tensor->manager_ctx); }

/* Orders the consumer after our pending work. It may write, so it waits for our reads too. */
static qdp_status order_consumer(qdp_buffer *buffer, const qdp_consumer *consumer, uint64_t *id,
                                 qdp_error *err) {
    const bool write = !buffer->layout.read_only;
    if (!consumer || (!consumer->stream && !consumer->unordered))
        return qdp_buffer_await(buffer, write, NULL, err);
    if (!consumer->stream) return QDP_OK;
    qdp_device *device = consumer->stream->device;
    if (device != buffer->layout.device && qdp_is_gpu(buffer->layout.device))
        return qdp_fail(err, QDP_EINVAL, "the buffer is on %s, but the stream belongs to %s",
                        buffer->layout.device->name, device->name);
    qdp_queue_state state = {0};
    QDP_TRY(device->backend->queue_state(device->context, consumer->stream->queue, &state, err));
    *id = state.id;
    if (consumer->unordered) return QDP_OK;
    /* A captured stream cannot wait for an event from before the capture, so the host waits. */
    const qdp_stream_ref stream = {device, consumer->stream->queue, state.id};
    return qdp_buffer_await(buffer, write, state.capturing ? NULL : &stream, err);
}

static qdp_status begin_export(qdp_buffer *buffer, const qdp_consumer *consumer,
                               export_record **out, DLTensor *tensor, qdp_error *err) {
    uint64_t id = 0;
    QDP_TRY(order_consumer(buffer, consumer, &id, err));
    export_record *record = malloc(sizeof *record);
    if (!record) return qdp_no_host_memory(err);
    *record = (export_record){.layout = buffer->layout,
                              .allocation = qdp_allocation_retain(buffer->allocation),
                              .consumer = qdp_stream_retain(consumer ? consumer->stream : NULL),
                              .consumer_id = id};
    record->allocation->exports++;
    qdp_layout *layout = &record->layout;
    *tensor = (DLTensor){.data = layout->data,
                         .device = {kDLCPU, 0}, /* even if pinned: not all know kDLCUDAHost */
                         .ndim = layout->shape.ndim,
                         .dtype.lanes = 1,
                         .shape = layout->shape.dims,
                         .strides = layout->strides};
    if (qdp_is_gpu(layout->device))
        tensor->device = (DLDevice){kDLCUDA, qdp_device_gpu_index(layout->device)};
    qdp_dtype_to_dlpack(layout->dtype, &tensor->dtype.code, &tensor->dtype.bits);
    *out = record;
    return QDP_OK;
}

qdp_status qdp_buffer_export(qdp_buffer *buffer, const qdp_consumer *consumer,
                             struct DLManagedTensorVersioned **out, qdp_error *err) {
    export_record *record = NULL;
    DLTensor tensor;
    QDP_TRY(begin_export(buffer, consumer, &record, &tensor, err));
    record->versioned = (struct DLManagedTensorVersioned){
        .version = {QDP_DLPACK_MAJOR, 0},
        .manager_ctx = record,
        .deleter = delete_versioned,
        .flags = buffer->layout.read_only ? DLPACK_FLAG_BITMASK_READ_ONLY : 0,
        .dl_tensor = tensor};
    *out = &record->versioned;
    return QDP_OK;
}

qdp_status qdp_buffer_export_legacy(qdp_buffer *buffer, const qdp_consumer *consumer,
                                    struct DLManagedTensor **out, qdp_error *err) {
    if (buffer->layout.read_only)
        return qdp_fail(err, QDP_EINVAL,
                        "the buffer is read-only, which DLPack can say only from version 1 on");
    export_record *record = NULL;
    DLTensor tensor;
    QDP_TRY(begin_export(buffer, consumer, &record, &tensor, err));
    record->legacy = (struct DLManagedTensor){tensor, record, delete_legacy};
    *out = &record->legacy;
    return QDP_OK;
}

static qdp_status find_device(DLDevice place, qdp_layout *layout, qdp_error *err) {
    enum { CUDA_MANAGED = 13 };
    const int type = (int)place.device_type;
    layout->pinned = type == kDLCUDAHost;
    if (type == kDLCPU || type == kDLCUDAHost) return QDP_OK;
    if (type != kDLCUDA && type != CUDA_MANAGED)
        return qdp_fail(err, QDP_EINVAL, "DLPack device type %d is neither the CPU nor CUDA", type);
    char name[24];
    (void)snprintf(name, sizeof name, "cuda:%d", place.device_id);
    return qdp_device_open(name, &layout->device, err);
}

static qdp_status read_layout(const DLTensor *tensor, qdp_layout *layout, qdp_error *err) {
    QDP_TRY(find_device(tensor->device, layout, err));
    QDP_TRY(qdp_dtype_from_dlpack(tensor->dtype.code, tensor->dtype.bits, tensor->dtype.lanes,
                                  &layout->dtype, err));
    if (tensor->ndim < 0 || tensor->ndim > QDP_MAX_DIMS || (tensor->ndim && !tensor->shape))
        return qdp_fail(err, QDP_EINVAL, "the tensor has %d axes; qdp takes at most %d",
                        tensor->ndim, QDP_MAX_DIMS);
    layout->shape = (qdp_shape){tensor->ndim ? tensor->ndim : 1, {1}}; /* a scalar is one value */
    const size_t bytes = (size_t)tensor->ndim * sizeof(int64_t);
    if (bytes) memcpy(layout->shape.dims, tensor->shape, bytes);
    if (bytes && tensor->strides) memcpy(layout->strides, tensor->strides, bytes);
    else qdp_set_compact_strides(layout);
    layout->data = tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL;
    return QDP_OK;
}

static void release_versioned(void *owner) {
    struct DLManagedTensorVersioned *tensor = owner;
    if (tensor->deleter) tensor->deleter(tensor);
}

static void release_legacy(void *owner) {
    struct DLManagedTensor *tensor = owner;
    if (tensor->deleter) tensor->deleter(tensor);
}

/* Our own export comes back as a view of its allocation, so that its uses stay ordered. */
static qdp_status take_back(export_record *record, qdp_layout *layout, qdp_stream *stream,
                            qdp_buffer **out, qdp_error *err) {
    qdp_buffer *buffer = NULL;
    layout->pinned = record->layout.pinned;
    qdp_status status = qdp_layout_check(layout, err);
    if (status == QDP_OK) status = qdp_buffer_over(record->allocation, layout, &buffer, err);
    end_export(record);
    if (status == QDP_OK) status = qdp_buffer_ready_on(buffer, stream, err);
    return qdp_buffer_deliver(status, buffer, out);
}

static qdp_status import(const DLTensor *tensor, bool read_only, void (*release)(void *),
                         void *owner, export_record *ours, qdp_stream *stream, qdp_buffer **out,
                         qdp_error *err) {
    qdp_layout layout = {.device = qdp_cpu(), .read_only = read_only};
    const qdp_status status = read_layout(tensor, &layout, err);
    if (status != QDP_OK) {
        release(owner);
        return status;
    }
    if (ours) return take_back(ours, &layout, stream, out, err);
    return qdp_buffer_wrap(&layout, release, owner, stream, out, err);
}

qdp_status qdp_buffer_import(struct DLManagedTensorVersioned *tensor, qdp_stream *stream,
                             qdp_buffer **out, qdp_error *err) {
    /* Of another major version, only the version and the deleter may be read. */
    const DLPackVersion version = tensor->version;
    if (version.major != QDP_DLPACK_MAJOR) {
        release_versioned(tensor);
        return qdp_fail(err, QDP_EINVAL,
                        "the tensor is of DLPack version %u.%u; qdp reads version %d",
                        version.major, version.minor, QDP_DLPACK_MAJOR);
    }
    return import(
        &tensor->dl_tensor, tensor->flags & DLPACK_FLAG_BITMASK_READ_ONLY, release_versioned,
        tensor, tensor->deleter == delete_versioned ? tensor->manager_ctx : NULL, stream, out, err);
}

qdp_status qdp_buffer_import_legacy(struct DLManagedTensor *tensor, qdp_stream *stream,
                                    qdp_buffer **out, qdp_error *err) {
    return import(&tensor->dl_tensor, false, release_legacy, tensor,
                  tensor->deleter == delete_legacy ? tensor->manager_ctx : NULL, stream, out, err);
}

bool qdp_buffer_is_shared_outside(const qdp_buffer *buffer) {
    const qdp_allocation *allocation = buffer->allocation;
    if (allocation->flags & QDP_FOREIGN || allocation->exports > 0) return true;
    qdp_lock();
    const bool in_use = allocation->unknown_consumer || allocation->in_foreign_graph;
    qdp_unlock();
    return in_use;
}

bool qdp_buffer_is_exclusive(const qdp_buffer *buffer) {
    return buffer->references == 1 && buffer->allocation->references == 1 &&
           !qdp_buffer_is_shared_outside(buffer);
}

qdp_status qdp_buffer_await_idle(qdp_buffer *buffer, qdp_error *err) {
    return qdp_buffer_await(buffer, true, NULL, err);
}
