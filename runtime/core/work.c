/* A work's life: its claims, the waits that they need, and the fence that ends it. */
#include <stdlib.h>

#include "backend/cpu/cpu.h"
#include "core/capture.h"
#include "core/elementwise.h"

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
    qdp_count_held_streams(1);
    pthread_mutex_lock(&stream->lock);
    const uint64_t id = stream->kind == QDP_STREAM_WRAPPED ? state.id : stream->id;
    work->stream_ref = (qdp_stream_ref){device, stream->queue, id};
    work->foreign_capture = state.capturing && !stream->capture;
    work->arena_mark = stream->arena_used;
    return QDP_OK;
}

bool qdp_work_is_captured(const qdp_work *work) {
    return work->foreign_capture || work->stream->capture;
}

static qdp_status inherit_row_errors(qdp_work *work, const qdp_allocation *allocation,
                                     const qdp_region *region, qdp_error *err) {
    qdp_lock();
    const bool listed =
        qdp_row_errors_collect_locked(&allocation->row_errors, region, &work->checks);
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
    /* A captured work waits for nothing, since its graph is ordered at each launch. */
    if (!qdp_work_is_captured(work)) {
        QDP_TRY(qdp_use_wait(&use, &work->stream_ref, err));
        if (!write) QDP_TRY(inherit_row_errors(work, allocation, &region, err));
    }
    qdp_use *claim = malloc(sizeof *claim);
    if (!claim) return qdp_no_host_memory(err);
    *claim = use;
    add_claim(work, claim);
    return QDP_OK;
}

static qdp_status declare(qdp_work *work, qdp_buffer *buffer, bool write, qdp_error *err) {
    if (qdp_is_gpu(work->device) && qdp_is_pageable(buffer)) {
        /* The host will copy this memory through pinned memory, so it is the host that waits. */
        if (qdp_work_is_captured(work))
            return qdp_fail(err, QDP_EINVAL,
                            "a graph on %s cannot use pageable host memory: put the data on the "
                            "device or in a pinned buffer before the capture",
                            work->device->name);
        QDP_TRY(qdp_buffer_await(buffer, write, NULL, err));
    }
    return qdp_work_claim(work, buffer->allocation, qdp_region_of(&buffer->layout), write, err);
}

qdp_status qdp_work_read(qdp_work *work, qdp_buffer *buffer, qdp_error *err) {
    return declare(work, buffer, false, err);
}

qdp_status qdp_work_write_with_meta(qdp_work *work, qdp_buffer *buffer, qdp_meta *meta,
                                    qdp_error *err) {
    if (buffer->layout.read_only) return qdp_fail(err, QDP_EINVAL, "the buffer is read-only");
    QDP_TRY(declare(work, buffer, true, err));
    return qdp_work_set_meta(work, buffer, meta, err);
}

qdp_status qdp_work_write(qdp_work *work, qdp_buffer *buffer, qdp_error *err) {
    return qdp_work_write_with_meta(work, buffer, NULL, err);
}

qdp_status qdp_work_set_meta(qdp_work *work, qdp_buffer *buffer, qdp_meta *meta, qdp_error *err) {
    return qdp_pass_meta(work->stream->capture ? work->stream : NULL, buffer, meta, NULL, err);
}

/* The producer's write is entered as a work that launches nothing. That work reads the buffer too,
 * so that an export which comes back keeps its row errors. */
qdp_status qdp_buffer_ready_on(qdp_buffer *buffer, qdp_stream *stream, qdp_error *err) {
    /* A GPU's stream cannot have written memory that it cannot reach. */
    if (!stream || (qdp_is_pageable(buffer) && qdp_is_gpu(stream->device))) return QDP_OK;
    qdp_work work;
    qdp_device *device = buffer->layout.pinned ? stream->device : buffer->layout.device;
    QDP_TRY(qdp_work_begin(&work, device, stream, err));
    if (qdp_work_is_captured(&work)) return qdp_work_end(&work, QDP_OK, err);
    qdp_status status = declare(&work, buffer, false, err);
    if (status == QDP_OK) status = declare(&work, buffer, true, err);
    return qdp_work_end(&work, status, err);
}

qdp_status qdp_work_buffer(qdp_work *work, qdp_dtype dtype, qdp_shape shape, qdp_buffer **out,
                           qdp_error *err) {
    if (work->foreign_capture && !work->stream->lender)
        return qdp_fail(err, QDP_EINVAL,
                        "qdp cannot allocate inside another library's graph capture: give it "
                        "compact input on the device, `out` and scratch");
    qdp_use *claim = malloc(sizeof *claim); /* first, so that new memory is always claimed */
    if (!claim) return qdp_no_host_memory(err);
    /* The memory of our own graphs is allocated at the capture, and not at each launch. */
    const qdp_stream_ref *stream = work->stream->capture ? NULL : &work->stream_ref;
    const qdp_status status =
        work->foreign_capture
            ? qdp_borrow_buffer(work->stream, dtype, shape, out, err)
            : qdp_buffer_allocate(work->device, dtype, shape, 0, stream, out, err);
    if (status != QDP_OK) {
        free(claim);
        return status;
    }
    *claim = (qdp_use){
        .allocation = (*out)->allocation, .region = qdp_region_of(&(*out)->layout), .write = true};
    add_claim(work, claim);
    return QDP_OK;
}

/* Nobody reads internal memory on the host, so its row errors are not followed. */
static qdp_row_errors *row_errors_of(qdp_allocation *allocation) {
    return allocation->flags & QDP_INTERNAL ? NULL : &allocation->row_errors;
}

qdp_status qdp_work_report(qdp_work *work, qdp_buffer *result, qdp_checked_rows rows,
                           qdp_row_report *out, qdp_error *err) {
    *out = (qdp_row_report){0};
    if (work->foreign_capture) return QDP_OK;
    const qdp_layout *layout = &result->layout;
    rows.awaited |= work->borrowed;
    const qdp_checked_result model = {.errors = row_errors_of(result->allocation),
                                      .region = qdp_region_of(layout),
                                      .first_row = (uintptr_t)layout->data,
                                      .row_bytes = layout->strides[0] *
                                                   (int64_t)qdp_dtype_size(layout->dtype)};
    return qdp_checked_result_add(&work->results, &model, work->device, &rows, out, err);
}

qdp_status qdp_work_launch(qdp_work *work, const qdp_kernel *kernel, const void *args,
                           qdp_error *err) {
    const qdp_device *device = work->device;
    return device->backend->launch(device->context, work->stream->queue, kernel, args, err);
}

qdp_status qdp_work_launch_sized(qdp_work *work, const qdp_kernel *kernel, const void *args,
                                 double operations, qdp_error *err) {
    if (!work->borrowed || operations > 0x1p21) return qdp_work_launch(work, kernel, args, err);
    const bool before = qdp_run_kernels_on_caller(true);
    const qdp_status status = qdp_work_launch(work, kernel, args, err);
    qdp_run_kernels_on_caller(before);
    return status;
}

qdp_status qdp_work_transfer(qdp_work *work, void *to, const void *from, size_t bytes,
                             qdp_error *err) {
    const qdp_device *device = work->device;
    if (!bytes) return QDP_OK;
    return device->backend->transfer(device->context, work->stream->queue, to, from, bytes, err);
}

qdp_status qdp_work_copy(qdp_work *work, const qdp_layout *to, const qdp_layout *from,
                         const int64_t *rows, qdp_error *err) {
    static const qdp_kernel copy = QDP_KERNEL(copy, qdp_copy_args);
    const qdp_copy_args args = qdp_copy_args_of(to, from, rows);
    if (!args.count) return QDP_OK;
    if (!rows && to->dtype == from->dtype && args.shape.ndim == 1 && args.to.strides[0] == 1 &&
        args.from.strides[0] == 1)
        return qdp_work_transfer(work, to->data, from->data,
                                 (size_t)args.count * qdp_dtype_size(to->dtype), err);
    if (!rows && qdp_is_working_dtype(to->dtype))
        return qdp_work_elementwise(
            work, &(qdp_elementwise){QDP_MATH_COPY, to->dtype, .in = {from}}, to, err);
    return qdp_work_launch(work, &copy, &args, err);
}

/* Submits the work's own checks. The bytes that it wrote then depend on those, and on the checks of
 * the bytes that it read. Returns false when out of memory. */
static bool pass_row_errors_locked(qdp_work *work, qdp_fence *fence) {
    bool complete = true;
    for (const qdp_checked_result *result = work->results; result; result = result->next) {
        qdp_row_check_submit_locked(result->check, fence);
        complete &= qdp_check_set_add_locked(&work->checks, result->check);
    }
    complete &= qdp_check_set_tie_to_stream_locked(work->checks, work->stream_ref.id);
    for (const qdp_use *claim = work->claims; claim; claim = claim->next) {
        qdp_row_errors *errors = row_errors_of(claim->allocation);
        if (!claim->write || !errors) continue;
        qdp_row_errors_overwrite_locked(errors, &claim->region);
        complete &= qdp_row_errors_attach_locked(errors, &claim->region, work->checks);
    }
    for (const qdp_checked_result *result = work->results; result; result = result->next)
        complete &= qdp_row_errors_keep_locked(result);
    return complete;
}

/* Ends the work with a fence, and turns its claims into uses that are pending until then. */
static qdp_status commit(qdp_work *work, qdp_fence **fence, qdp_error *err) {
    const qdp_stream_ref *stream = &work->stream_ref;
    qdp_device *device = work->device;
    qdp_lock();
    const qdp_status status = qdp_fence_record_locked(stream, fence, err);
    if (status != QDP_OK) { /* without a fence, the only way to know that it has run is to wait */
        qdp_unlock();
        device->backend->queue_drain(device->context, stream->queue);
        qdp_lock();
    }
    const bool complete = pass_row_errors_locked(work, *fence);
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

/* Another library may launch its graph for as long as the process lives, so our memory in it is
 * never freed. Keeping foreign memory alive is up to its owner. */
static void keep_for_foreign_graph(qdp_work *work) {
    while (work->claims) {
        qdp_use *claim = work->claims;
        qdp_allocation *allocation = claim->allocation;
        work->claims = claim->next;
        free(claim);
        qdp_lock();
        const bool keep = !(allocation->flags & QDP_FOREIGN) && !allocation->in_foreign_graph;
        allocation->in_foreign_graph |= keep;
        qdp_unlock();
        if (!keep) qdp_allocation_release(allocation);
    }
}

static qdp_status flush_temporary_outputs(qdp_work *work, qdp_status status, qdp_error *err) {
    while (work->temporary_outputs) {
        qdp_temporary_output *output = work->temporary_outputs;
        work->temporary_outputs = output->next;
        if (status == QDP_OK)
            status =
                qdp_work_copy(work, &output->result->layout, &output->temporary->layout, NULL, err);
        qdp_buffer_release(output->temporary);
        qdp_buffer_release(output->result);
        free(output);
    }
    return status;
}

qdp_status qdp_work_end(qdp_work *work, qdp_status status, qdp_error *err) {
    qdp_stream *stream = work->stream;
    const bool captured = qdp_work_is_captured(work);
    qdp_fence *fence = NULL;
    status = flush_temporary_outputs(work, status, err);
    if (work->foreign_capture) {
        keep_for_foreign_graph(work);
    } else if (captured) {
        qdp_graph_adopt(stream->capture, work->claims, work->results);
        work->results = NULL;
    } else {
        const qdp_status committed = commit(work, &fence, status == QDP_OK ? err : NULL);
        if (status == QDP_OK) status = committed;
    }
    stream->arena_used = work->arena_mark;
    pthread_mutex_unlock(&stream->lock);
    qdp_count_held_streams(-1);

    if (work->borrowed) {
        if (status == QDP_OK) status = qdp_fence_wait(fence, NULL, err);
        if (status == QDP_OK) status = qdp_check_set_raise(work->checks, err);
        qdp_stream_give_back(stream);
    } else if (status == QDP_OK && !captured) {
        status = qdp_stream_throttle(&work->stream_ref, err);
    }
    qdp_lock();
    qdp_fence_release_locked(fence);
    /* A failed call that has waited gives no result, so its bad rows must not be raised later. */
    for (const qdp_checked_result *result = work->results;
         result && work->borrowed && status != QDP_OK; result = result->next)
        qdp_row_check_dismiss_locked(result->check);
    qdp_check_set_release_locked(work->checks);
    qdp_checked_results_free_locked(work->results);
    qdp_unlock();
    if (!captured) qdp_collect();
    return status;
}

qdp_status qdp_work_finish(qdp_work *work, qdp_status status, qdp_buffer **result, qdp_buffer **out,
                           qdp_error *err) {
    return qdp_buffer_deliver(qdp_work_end(work, status, err), *result, out);
}
