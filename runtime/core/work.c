/* A work's life: its claims, the waits that they need, and the fence that ends it. */
#include <stdlib.h>

#include "core/graph.h"
#include "core/work_internal.h"

qdp_status qdp_work_begin(qdp_work *work, qdp_device *device, qdp_stream *stream, qdp_error *err) {
    *work = (qdp_work){.device = device, .stream = stream, .borrowed = !stream};
    if (stream && stream->device != device)
        return qdp_fail(err, QDP_EINVAL, "the work runs on %s, but the stream belongs to %s",
                        device->name, stream->device->name);
    qdp_queue_state state = {0};
    if (!stream) QDP_TRY(qdp_stream_borrow(device, &work->stream, err));
    /* Another library may capture one of our streams too, through its handle. */
    else if (qdp_is_gpu(device) && stream->kind != QDP_STREAM_INTERNAL)
        QDP_TRY(device->backend->queue_state(device->context, stream->queue, &state, err));
    stream = work->stream;
    qdp_hold_deleters();
    pthread_mutex_lock(&stream->lock);
    if (stream->kind == QDP_STREAM_WRAPPED) stream->lane = state.id;
    work->foreign_capture = state.capturing && !stream->capture;
    work->arena_mark = stream->arena_used;
    return QDP_OK;
}

bool qdp_work_is_captured(const qdp_work *work) {
    return work->foreign_capture || work->stream->capture;
}

static qdp_status inherit_taints(qdp_work *work, const qdp_allocation *allocation,
                                 const qdp_region *region, qdp_error *err) {
    qdp_lock();
    const bool listed =
        qdp_taints_spread_locked(&work->inherited, &(qdp_region){0}, allocation->taints, region);
    qdp_unlock();
    return listed ? QDP_OK : qdp_no_host_memory(err);
}

static void add_claim(qdp_work *work, qdp_use *claim) {
    qdp_allocation_retain(claim->allocation);
    claim->next = work->claims;
    work->claims = claim;
}

qdp_status qdp_work_claim(qdp_work *work, qdp_allocation *allocation, qdp_region region, bool write,
                          qdp_error *err) {
    qdp_use use = {.allocation = allocation, .region = region, .write = write};
    /* A graph is ordered when it is launched. */
    if (!qdp_work_is_captured(work)) {
        const qdp_stream_ref order = {work->stream->queue, work->stream->lane};
        QDP_TRY(qdp_use_await(&use, work->device, order, err));
        if (!write) QDP_TRY(inherit_taints(work, allocation, &region, err));
    }
    qdp_use *claim = malloc(sizeof *claim);
    if (!claim) return qdp_no_host_memory(err);
    *claim = use;
    add_claim(work, claim);
    return QDP_OK;
}

static qdp_status declare(qdp_work *work, qdp_buffer *buffer, bool write, qdp_error *err) {
    if (qdp_is_gpu(work->device) && qdp_is_pageable(buffer)) {
        /* The host stages it, within this call. */
        if (qdp_work_is_captured(work))
            return qdp_fail(err, QDP_EINVAL,
                            "a graph on %s cannot use pageable host memory: put the data on the "
                            "device or in a pinned buffer before the capture",
                            work->device->name);
        QDP_TRY(qdp_buffer_await(buffer, write, NULL, (qdp_stream_ref){0}, err));
    }
    return qdp_work_claim(work, buffer->allocation, qdp_region_of(&buffer->layout), write, err);
}

qdp_status qdp_work_read(qdp_work *work, qdp_buffer *buffer, qdp_error *err) {
    return declare(work, buffer, false, err);
}

qdp_status qdp_work_write(qdp_work *work, qdp_buffer *buffer, qdp_error *err) {
    if (buffer->layout.read_only) return qdp_fail(err, QDP_EINVAL, "the buffer is read-only");
    QDP_TRY(declare(work, buffer, true, err));
    return qdp_pass_meta(work->stream, buffer, NULL, NULL, err);
}

qdp_status qdp_work_set_meta(qdp_work *work, qdp_buffer *buffer, qdp_meta *meta, qdp_error *err) {
    return qdp_pass_meta(work->stream, buffer, meta, NULL, err);
}

qdp_status qdp_work_produced(qdp_work *work, qdp_buffer *buffer, qdp_error *err) {
    if (qdp_work_is_captured(work)) return QDP_OK;
    QDP_TRY(declare(work, buffer, false, err)); /* keeps its bad rows, if it was ours before */
    return declare(work, buffer, true, err);
}

qdp_status qdp_work_buffer(qdp_work *work, qdp_dtype dtype, qdp_shape shape, qdp_buffer **out,
                           qdp_error *err) {
    if (work->foreign_capture)
        return qdp_fail(err, QDP_EINVAL,
                        "qdp cannot allocate inside another library's graph capture: give it "
                        "compact input on the device, `out` and scratch");
    qdp_use *claim = malloc(sizeof *claim); /* first: new memory must not go unclaimed */
    if (!claim) return qdp_no_host_memory(err);
    const qdp_stream *stream = work->stream;
    /* Our own graphs allocate outside themselves. */
    const qdp_stream_ref order =
        stream->capture ? (qdp_stream_ref){0} : (qdp_stream_ref){stream->queue, stream->lane};
    const qdp_status status = qdp_buffer_allocate(work->device, dtype, shape, 0, order, out, err);
    if (status != QDP_OK) {
        free(claim);
        return status;
    }
    *claim = (qdp_use){
        .allocation = (*out)->allocation, .region = qdp_region_of(&(*out)->layout), .write = true};
    add_claim(work, claim);
    return QDP_OK;
}

qdp_status qdp_work_check(qdp_work *work, const qdp_check_subject *subject, const qdp_taint *model,
                          qdp_row_report *out, qdp_error *err) {
    qdp_taint taint = *model;
    QDP_TRY(qdp_check_open(work->device, subject, &taint.check, err));
    *out = qdp_check_report(taint.check);
    qdp_lock();
    const bool added = qdp_taint_add_locked(&work->reports, &taint);
    qdp_check_release_locked(taint.check);
    qdp_unlock();
    return added ? QDP_OK : qdp_no_host_memory(err);
}

qdp_status qdp_work_report(qdp_work *work, qdp_buffer *result, qdp_check_subject subject,
                           qdp_row_report *out, qdp_error *err) {
    *out = (qdp_row_report){0};
    if (work->foreign_capture) return QDP_OK;
    const qdp_layout *layout = &result->layout;
    subject.awaited |= work->borrowed;
    const qdp_taint model = {.region = qdp_region_of(layout),
                             .first_row = (uintptr_t)layout->data,
                             .row_bytes =
                                 layout->strides[0] * (int64_t)qdp_dtype_size(layout->dtype)};
    return qdp_work_check(work, &subject, &model, out, err);
}

qdp_status qdp_work_launch(qdp_work *work, const qdp_kernel *kernel, const void *args,
                           qdp_error *err) {
    const qdp_device *device = work->device;
    return device->backend->launch(device->context, work->stream->queue, kernel, args, err);
}

qdp_status qdp_work_transfer(qdp_work *work, void *to, const void *from, size_t bytes,
                             qdp_error *err) {
    const qdp_device *device = work->device;
    if (!bytes) return QDP_OK;
    return device->backend->transfer(device->context, work->stream->queue, to, from, bytes, err);
}

/* Marks what the work wrote with the checks behind it. False when out of memory. */
static bool taint_locked(const qdp_work *work, const qdp_use *claim) {
    qdp_taint **taints = &claim->allocation->taints;
    if (claim->allocation->flags & QDP_OVERHEAD) return true;
    bool complete = qdp_taints_spread_locked(taints, &claim->region, work->inherited, NULL);
    for (const qdp_taint *report = work->reports; report; report = report->next) {
        if (qdp_regions_overlap(&claim->region, &report->region))
            complete &= qdp_taint_add_locked(taints, report);
    }
    return complete && qdp_taints_spread_locked(taints, &claim->region, work->reports, NULL);
}

/* Ends the work with a fence, and turns its claims into uses that are pending until then. */
static qdp_status commit(qdp_work *work, qdp_fence **fence, qdp_error *err) {
    qdp_stream *stream = work->stream;
    qdp_device *device = work->device;
    qdp_lock();
    const qdp_status status =
        qdp_fence_record_locked(device, stream->queue, stream->lane, fence, err);
    if (status != QDP_OK) { /* nothing could tell later when the work has ended */
        qdp_unlock();
        device->backend->queue_drain(device->context, stream->queue);
        qdp_lock();
    }
    for (const qdp_taint *report = work->reports; report; report = report->next)
        qdp_check_submit_locked(report->check, *fence);
    bool complete = qdp_taints_reach_lane_locked(work->reports, stream->lane);
    complete &= qdp_taints_reach_lane_locked(work->inherited, stream->lane);
    for (const qdp_use *claim = work->claims; claim; claim = claim->next)
        if (claim->write) qdp_taints_prune_locked(&claim->allocation->taints, &claim->region);
    for (const qdp_use *claim = work->claims; claim; claim = claim->next)
        if (claim->write) complete &= taint_locked(work, claim);
    while (work->claims) {
        qdp_use *claim = work->claims;
        qdp_allocation *allocation = claim->allocation;
        work->claims = claim->next;
        /* Staging is done with pageable memory by now, and the host need not wait for the GPU. */
        const bool staged = allocation->device != device && !(allocation->flags & QDP_PINNED);
        qdp_use_commit_locked(claim, staged ? NULL : *fence);
        qdp_allocation_release_locked(allocation);
    }
    qdp_unlock();
    return status == QDP_OK && !complete ? qdp_no_host_memory(err) : status;
}

/* Another library's graph may be replayed for as long as the process lives. What that library lent
 * is its own to keep alive. */
static void keep_for_good(qdp_work *work) {
    while (work->claims) {
        qdp_use *claim = work->claims;
        qdp_allocation *allocation = claim->allocation;
        work->claims = claim->next;
        free(claim);
        qdp_lock();
        const bool keep = !(allocation->flags & QDP_FOREIGN) && !allocation->immortal;
        allocation->immortal |= keep;
        qdp_unlock();
        if (!keep) qdp_allocation_release(allocation);
    }
}

static qdp_status flush_temporary_outputs(qdp_work *work, qdp_status status, qdp_error *err) {
    while (work->temporary_outputs) {
        qdp_temporary_output *stand_in = work->temporary_outputs;
        work->temporary_outputs = stand_in->next;
        if (status == QDP_OK)
            status = qdp_work_copy(work, &stand_in->result->layout, &stand_in->memory->layout, NULL,
                                   err);
        qdp_buffer_release(stand_in->memory);
        qdp_buffer_release(stand_in->result);
        free(stand_in);
    }
    return status;
}

qdp_status qdp_work_end(qdp_work *work, qdp_status status, qdp_error *err) {
    qdp_stream *stream = work->stream;
    const uint64_t lane = stream->lane;
    const bool captured = qdp_work_is_captured(work);
    qdp_fence *fence = NULL;
    status = flush_temporary_outputs(work, status, err);
    if (work->foreign_capture) {
        keep_for_good(work);
    } else if (captured) {
        qdp_graph_adopt(stream->capture, work->claims, work->reports);
        work->reports = NULL;
    } else {
        const qdp_status committed = commit(work, &fence, status == QDP_OK ? err : NULL);
        if (status == QDP_OK) status = committed;
    }
    stream->arena_used = work->arena_mark;
    pthread_mutex_unlock(&stream->lock);
    qdp_allow_deleters();

    if (work->borrowed) {
        if (status == QDP_OK) status = qdp_fence_wait(fence, err);
        if (status == QDP_OK) status = qdp_raise_taints(&work->inherited, err);
        if (status == QDP_OK) status = qdp_raise_taints(&work->reports, err);
        /* The caller has its error, and no result whose rows could be seen later. */
        if (status != QDP_OK) qdp_taints_dismiss(work->reports);
        qdp_stream_give_back(stream);
    } else if (status == QDP_OK && !captured) {
        status = qdp_lane_throttle(work->device, lane, err);
    }
    qdp_lock();
    qdp_fence_release_locked(fence);
    qdp_taints_free_locked(&work->inherited);
    qdp_taints_free_locked(&work->reports);
    qdp_unlock();
    if (!captured) qdp_collect();
    return status;
}

qdp_status qdp_work_finish(qdp_work *work, qdp_status status, qdp_buffer **result, qdp_buffer **out,
                           qdp_error *err) {
    status = qdp_work_end(work, status, err);
    if (status == QDP_OK) *out = *result;
    else qdp_buffer_release(*result);
    return status;
}
