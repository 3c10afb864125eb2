/* The life of an allocation: finding memory within the limit, counting it, and giving it back. */
#include "core/memory.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/threads.h"
#include "core/buffer.h"

typedef struct {
    _Atomic uint64_t live_bytes, limit_bytes; /* the atomic fields need no lock */
    atomic_int captures;
    uint64_t held_bytes; /* the live ones, and those that are released but not yet freed */
    uint64_t peak_bytes, pinned_bytes;
} device_memory;

/* Guarded by the core's lock. */
static device_memory devices[QDP_MAX_DEVICES];
static qdp_allocation *released;   /* these wait for their pending work */
static qdp_allocation *exported;   /* these have an unknown consumer, and wait for a drain */
static qdp_allocation *returnable; /* these are foreign, and wait only for their deleters to run */
static uint64_t swept_at;          /* the number of fences that were done at the last sweep */
static uint64_t drains_begun;

static atomic_int foreign_released; /* the foreign allocations in those lists */
static atomic_int deleters_due;     /* those of them that have a deleter */
static _Thread_local int held_streams;

static device_memory *memory_of(const qdp_device *device) { return &devices[device->index]; }

void qdp_count_held_streams(int change) { held_streams += change; }

void qdp_count_captures(qdp_device *device, int change) { memory_of(device)->captures += change; }

static void push(qdp_allocation **list, qdp_allocation *allocation) {
    allocation->next = *list;
    *list = allocation;
}

static qdp_allocation *unlink_at(qdp_allocation **link) {
    qdp_allocation *allocation = *link;
    *link = allocation->next;
    return allocation;
}

static size_t counted_bytes(const qdp_allocation *allocation) {
    return allocation->flags & (QDP_INTERNAL | QDP_FOREIGN) ? 0 : allocation->bytes;
}

static void count_live(const qdp_allocation *allocation, bool live) {
    device_memory *memory = memory_of(allocation->device);
    const uint64_t bytes = counted_bytes(allocation), change = live ? bytes : 0 - bytes;
    memory->live_bytes += change;
    if (allocation->flags & QDP_PINNED) memory->pinned_bytes += change;
    if (memory->live_bytes > memory->peak_bytes) memory->peak_bytes = memory->live_bytes;
}

/* Puts a released allocation on `list`, for deallocate_all, or on `returnable` if it is foreign. */
static void give_up_locked(qdp_allocation *allocation, qdp_allocation **list) {
    qdp_uses_drop_locked(allocation, true);
    memory_of(allocation->device)->held_bytes -= counted_bytes(allocation);
    push(allocation->flags & QDP_FOREIGN ? &returnable : list, allocation);
}

static void deallocate_all(qdp_allocation *list, void *queue) {
    while (list) {
        qdp_allocation *old = unlink_at(&list);
        const qdp_device *device = old->pinned_by ? old->pinned_by : old->device;
        if (old->pinned_by)
            device->backend->host_deallocate(device->context, old->memory, old->bytes);
        else device->backend->deallocate(device->context, old->memory, old->bytes, queue);
        free(old);
    }
}

static bool is_unused(qdp_allocation *allocation) {
    qdp_uses_drop_locked(allocation, false);
    return !allocation->uses && !allocation->unknown_consumer;
}

/* Frees the released allocations whose work is known to be done. `poll` asks the devices first. */
static void sweep(bool poll) {
    qdp_allocation *unused = NULL;
    qdp_lock();
    const qdp_device *polled = NULL;
    for (const qdp_allocation *old = released; poll && old; old = old->next) {
        if (!old->uses || old->uses->fence->device == polled) continue;
        polled = old->uses->fence->device;
        qdp_poll_locked(old->uses->fence->device, NULL);
    }
    if (swept_at != qdp_fences_done_locked()) {
        swept_at = qdp_fences_done_locked();
        for (qdp_allocation **link = &released; *link;) {
            if (is_unused(*link)) give_up_locked(unlink_at(link), &unused);
            else link = &(*link)->next;
        }
    }
    qdp_unlock();
    deallocate_all(unused, NULL);
}

void qdp_collect(void) {
    if (!foreign_released || held_streams || qdp_on_own_thread()) return;
    sweep(deleters_due > 0);
    qdp_allocation *due = NULL;
    qdp_lock();
    for (qdp_allocation **link = &returnable; *link;) {
        if (memory_of((*link)->device)->captures) link = &(*link)->next;
        else push(&due, unlink_at(link));
    }
    qdp_unlock();
    while (due) {
        qdp_allocation *old = unlink_at(&due);
        foreign_released--;
        deleters_due -= old->deleter != NULL;
        if (old->deleter) old->deleter(old->owner);
        free(old);
    }
}

qdp_allocation *qdp_allocation_retain(qdp_allocation *allocation) {
    allocation->references++;
    return allocation;
}

static void list_as_released_locked(qdp_allocation *allocation) {
    count_live(allocation, false);
    qdp_row_errors_free_locked(&allocation->row_errors);
    qdp_meta_map_free_locked(&allocation->meta);
    allocation->drains_before_release = drains_begun;
    if (allocation->flags & QDP_FOREIGN) foreign_released++;
    deleters_due += allocation->deleter != NULL;
    push(allocation->unknown_consumer ? &exported : &released, allocation);
}

void qdp_allocation_release_locked(qdp_allocation *allocation) {
    if (--allocation->references) return;
    list_as_released_locked(allocation);
    if (!allocation->uses) swept_at = UINT64_MAX; /* the next sweep must not skip it */
}

void qdp_allocation_release(qdp_allocation *allocation) {
    if (!allocation || --allocation->references) return;
    qdp_allocation *unused = NULL;
    qdp_lock();
    list_as_released_locked(allocation);
    if (is_unused(allocation)) give_up_locked(unlink_at(&released), &unused);
    qdp_unlock();
    deallocate_all(unused, NULL);
}

qdp_status qdp_drain(qdp_device *device, qdp_error *err) {
    if (memory_of(device)->captures)
        return qdp_fail(err, QDP_EINVAL, "cannot wait for %s while a stream captures",
                        device->name);
    qdp_fence_set pending = {0};
    qdp_lock();
    const uint64_t this_drain = ++drains_begun;
    qdp_fence_set_add_device_locked(&pending, device);
    qdp_unlock();
    QDP_TRY(qdp_fence_set_wait(&pending, NULL, err)); /* Ctrl-C can end only this wait */
    QDP_TRY(device->backend->drain(device->context, err));
    qdp_lock();
    /* What unknown consumers had queued before this drain began has now run too. */
    for (qdp_allocation **link = &exported; *link;) {
        if ((*link)->device == device && (*link)->drains_before_release < this_drain) {
            (*link)->unknown_consumer = false;
            push(&released, unlink_at(link));
        } else {
            link = &(*link)->next;
        }
    }
    swept_at = UINT64_MAX;
    qdp_unlock();
    sweep(true);
    qdp_collect();
    return QDP_OK;
}

qdp_device_stats qdp_memory_stats(qdp_device *device) {
    const device_memory *memory = memory_of(device);
    uint64_t available = device->backend->memory_info(device->context).free_bytes;
    qdp_lock();
    qdp_device_stats stats = {.live_bytes = memory->live_bytes,
                              .peak_bytes = memory->peak_bytes,
                              .pinned_bytes = memory->pinned_bytes,
                              .limit_bytes = memory->limit_bytes,
                              .total_bytes = device->total_bytes};
    available += memory->held_bytes - stats.live_bytes; /* released memory will come free */
    qdp_unlock();
    const uint64_t limit = stats.limit_bytes ? stats.limit_bytes : stats.total_bytes;
    const uint64_t allowed = limit > stats.live_bytes ? limit - stats.live_bytes : 0;
    stats.free_bytes = available < allowed ? available : allowed;
    return stats;
}

uint64_t qdp_device_live_bytes(qdp_device *device) { return memory_of(device)->live_bytes; }

void qdp_memory_reset_peak(qdp_device *device) {
    qdp_lock();
    memory_of(device)->peak_bytes = memory_of(device)->live_bytes;
    qdp_unlock();
}

double qdp_free_bytes_for(qdp_device *device, double wanted) {
    const double surely_free = 4 << 20;
    if (!memory_of(device)->limit_bytes &&
        (wanted <= surely_free || wanted <= (double)device->backend->spare_bytes(device->context)))
        return INFINITY;
    return (double)qdp_memory_stats(device).free_bytes;
}

void qdp_device_set_memory_limit(qdp_device *device, uint64_t bytes) {
    memory_of(device)->limit_bytes = bytes;
}

qdp_status qdp_out_of_memory(qdp_device *device, double bytes, qdp_error *err) {
    const qdp_device_stats stats = qdp_memory_stats(device);
    char exact[40] = "";
    if (bytes >= 1024 && bytes < 1e21) (void)snprintf(exact, sizeof exact, " (%.0f bytes)", bytes);
    qdp_fail(err, QDP_ENOMEM, "out of memory on %s: %s needed%s, %s free%s%s", device->name,
             qdp_format_size(bytes).text, exact, qdp_format_size((double)stats.free_bytes).text,
             stats.limit_bytes ? " under the limit of " : "",
             stats.limit_bytes ? qdp_format_size((double)stats.limit_bytes).text : "");
    return QDP_ENOMEM;
}

static bool is_only_on_stream(const qdp_allocation *allocation, uint64_t stream_id) {
    for (const qdp_use *use = allocation->uses; use; use = use->next)
        if (!use->fence->done && use->fence->stream_id != stream_id) return false;
    return true;
}

/* Takes over the memory of a released allocation of the same size that only this stream still uses.
 * If there is none, a GPU's pool gets back those of other sizes, in the stream's order. */
static bool reuse_memory(qdp_allocation *allocation, const qdp_stream_ref *stream) {
    qdp_allocation *others = NULL, **same = NULL;
    qdp_lock();
    for (qdp_allocation **link = &released; *link && !same; link = &(*link)->next) {
        const qdp_allocation *old = *link;
        if (old->device == allocation->device && old->flags == allocation->flags &&
            old->bytes == allocation->bytes && is_only_on_stream(old, stream->id))
            same = link;
    }
    if (same) {
        qdp_allocation *old = unlink_at(same);
        allocation->memory = old->memory;
        qdp_uses_drop_locked(old, true); /* the stream runs them before the new write */
        free(old);
        count_live(allocation, true);
    }
    for (qdp_allocation **link = &released;
         !same && qdp_device_traits(allocation->device)->pools && *link;) {
        const qdp_allocation *old = *link;
        if (old->device == allocation->device && !(old->flags & QDP_FOREIGN) &&
            is_only_on_stream(old, stream->id))
            give_up_locked(unlink_at(link), &others);
        else link = &(*link)->next;
    }
    qdp_unlock();
    deallocate_all(others, stream->queue);
    return same != NULL;
}

/* Whether the allocation stays within the device's limit beside `others` bytes. */
static bool fits_locked(const qdp_allocation *allocation, uint64_t others) {
    const uint64_t bytes = counted_bytes(allocation), total = others + bytes;
    const uint64_t limit = memory_of(allocation->device)->limit_bytes;
    return !bytes || (total <= allocation->device->total_bytes && (!limit || total <= limit));
}

static qdp_status obtain(qdp_allocation *allocation, const qdp_stream_ref *stream, qdp_error *err) {
    qdp_device *device = allocation->device;
    const qdp_device *pinner = allocation->pinned_by;
    qdp_lock();
    const bool fits = fits_locked(allocation, memory_of(device)->held_bytes);
    if (fits) memory_of(device)->held_bytes += counted_bytes(allocation);
    qdp_unlock();
    if (!fits) return QDP_ENOMEM;
    qdp_status status;
    if (pinner) {
        allocation->memory = pinner->backend->host_allocate(pinner->context, allocation->bytes);
        status = allocation->memory ? QDP_OK : QDP_ENOMEM;
    } else {
        status = device->backend->allocate(device->context, allocation->bytes,
                                           stream ? stream->queue : NULL, &allocation->memory, err);
    }
    qdp_lock();
    if (status == QDP_OK) count_live(allocation, true);
    else memory_of(device)->held_bytes -= counted_bytes(allocation);
    qdp_unlock();
    return status;
}

static qdp_status find_memory(qdp_allocation *allocation, const qdp_stream_ref *stream,
                              qdp_error *err) {
    qdp_device *device = allocation->device, *pinner = allocation->pinned_by;
    qdp_lock();
    const bool possible = fits_locked(allocation, memory_of(device)->live_bytes);
    qdp_unlock();
    if (!possible) return QDP_ENOMEM; /* no wait would help */
    if (stream && !pinner && reuse_memory(allocation, stream)) return QDP_OK;
    sweep(true);
    const qdp_status status = obtain(allocation, stream, err);
    if (status != QDP_ENOMEM) return status;

    /* Host memory may be waiting for a GPU too. */
    qdp_device *involved[] = {device, qdp_is_gpu(device) ? NULL : pinner};
    for (int i = 0; i < 2 && involved[i]; i++) {
        const qdp_status drained = qdp_drain(involved[i], err);
        if (drained == QDP_EINVAL) return QDP_ENOMEM; /* a capture forbids the wait */
        QDP_TRY(drained);
        involved[i]->backend->trim(involved[i]->context);
    }
    return obtain(allocation, stream, err);
}

qdp_status qdp_allocate(qdp_device *device, double bytes, unsigned flags,
                        const qdp_stream_ref *stream, qdp_allocation **out, qdp_error *err) {
    if (bytes > (double)device->total_bytes) return qdp_out_of_memory(device, bytes, err);
    qdp_allocation *allocation = malloc(sizeof *allocation);
    if (!allocation) return qdp_no_host_memory(err);
    *allocation = (qdp_allocation){.references = 1, .device = device, .flags = flags};
    allocation->bytes = bytes < 1 ? 1 : (size_t)bytes;
    if (flags & QDP_PINNED) allocation->pinned_by = qdp_pinning_device();
    const qdp_status status = find_memory(allocation, stream, err);
    if (status == QDP_OK) {
        *out = allocation;
        return QDP_OK;
    }
    free(allocation);
    return status == QDP_ENOMEM ? qdp_out_of_memory(device, bytes, err) : status;
}

qdp_status qdp_allocation_wrap(qdp_device *device, bool pinned, void (*deleter)(void *),
                               void *owner, qdp_allocation **out, qdp_error *err) {
    qdp_allocation *allocation = malloc(sizeof *allocation);
    if (!allocation) {
        if (deleter) deleter(owner);
        return qdp_no_host_memory(err);
    }
    *allocation = (qdp_allocation){.references = 1,
                                   .device = device,
                                   .flags = QDP_FOREIGN | (pinned ? QDP_PINNED : 0),
                                   .deleter = deleter,
                                   .owner = owner};
    *out = allocation;
    return QDP_OK;
}
