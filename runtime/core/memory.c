#include "core/memory.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/threads.h"
#include "core/meta.h"

/* All guarded by the core's lock. */
static qdp_allocation *graveyard;  /* released, with work pending */
static qdp_allocation *returnable; /* borrowed, and due to go back to their owners */
static uint64_t swept_at, drains_begun, uses_added;
static atomic_int foreign_dead; /* in either list */
static atomic_int owed;         /* those of them whose owners wait to hear of it */

static _Thread_local int deleters_held;

void qdp_hold_deleters(void) { deleters_held++; }
void qdp_allow_deleters(void) { deleters_held--; }

static void push(qdp_allocation **list, qdp_allocation *allocation) {
    allocation->next = *list;
    *list = allocation;
}

static qdp_allocation *unlink_at(qdp_allocation **link) {
    qdp_allocation *allocation = *link;
    *link = allocation->next;
    return allocation;
}

static void drop_use(qdp_use **link) {
    qdp_use *use = *link;
    *link = use->next;
    qdp_fence_release_locked(use->fence);
    free(use);
}

static void drop_finished_uses(qdp_allocation *allocation) {
    for (qdp_use **link = &allocation->uses; *link;) {
        if ((*link)->fence->done) drop_use(link);
        else link = &(*link)->next;
    }
}

qdp_status qdp_use_await(qdp_use *use, qdp_device *device, qdp_stream_ref order, qdp_error *err) {
    qdp_fence_set conflicts = {0};
    qdp_lock();
    use->number = uses_added;
    const bool unrun = use->allocation->unrun_writes > 0;
    for (const qdp_use *other = use->allocation->uses; other && !unrun; other = other->next) {
        if ((use->write || other->write) && !(order.queue && other->fence->lane == order.lane) &&
            qdp_regions_overlap(&use->region, &other->region))
            qdp_fence_set_add_locked(&conflicts, other->fence);
    }
    qdp_unlock();
    if (unrun)
        return qdp_fail(
            err, QDP_EINVAL,
            "the buffer is written by a capture that has not ended, so it has no values "
            "yet: use it on the capturing stream, or after the graph's launch");
    return qdp_fence_set_await(&conflicts, device, order.queue, err);
}

/* Whether all that would wait for `earlier` also waits for `later`, which comes after it. Another
 * thread may have added `earlier` since `later` looked for conflicts. */
static bool supersedes(const qdp_use *later, const qdp_use *earlier) {
    const bool waited = later->write && earlier->number <= later->number;
    return (waited || earlier->fence->lane == later->fence->lane) &&
           later->write >= earlier->write && qdp_region_contains(&later->region, &earlier->region);
}

void qdp_use_commit_locked(qdp_use *claim, qdp_fence *fence) {
    if (!fence || claim->region.start == claim->region.end) {
        free(claim);
        return;
    }
    claim->fence = qdp_fence_retain_locked(fence);
    qdp_use **link = &claim->allocation->uses;
    while (*link) {
        if ((*link)->fence->done || supersedes(claim, *link)) drop_use(link);
        else link = &(*link)->next;
    }
    claim->number = ++uses_added;
    claim->next = NULL;
    *link = claim;
}

static size_t counted_bytes(const qdp_allocation *allocation) {
    return allocation->flags & (QDP_OVERHEAD | QDP_FOREIGN) ? 0 : allocation->bytes;
}

static void count_live(qdp_allocation *allocation, bool live) {
    qdp_device *device = allocation->device;
    const uint64_t change =
        live ? counted_bytes(allocation) : 0 - (uint64_t)counted_bytes(allocation);
    device->live_bytes += change;
    if (allocation->flags & QDP_PINNED) device->pinned_bytes += change;
    if (device->live_bytes > device->peak_bytes) device->peak_bytes = device->live_bytes;
}

/* Moves a dead allocation to where it is given back from: `list`, or that of the borrowed. */
static void condemn_locked(qdp_allocation *allocation, qdp_allocation **list) {
    while (allocation->uses) drop_use(&allocation->uses);
    allocation->device->held_bytes -= counted_bytes(allocation);
    push(allocation->flags & QDP_FOREIGN ? &returnable : list, allocation);
}

static void deallocate_all(qdp_allocation *list, void *queue) {
    while (list) {
        qdp_allocation *dead = unlink_at(&list);
        const qdp_device *device = dead->pinned_by ? dead->pinned_by : dead->device;
        if (dead->pinned_by)
            device->backend->host_deallocate(device->context, dead->memory, dead->bytes);
        else device->backend->deallocate(device->context, dead->memory, dead->bytes, queue);
        free(dead);
    }
}

static bool is_unused(qdp_allocation *allocation) {
    drop_finished_uses(allocation);
    return !allocation->uses && !allocation->exposed;
}

/* Frees the dead whose work is known to be done; with `poll`, after asking the devices. */
static void sweep(bool poll) {
    qdp_allocation *unused = NULL;
    qdp_lock();
    const qdp_device *polled = NULL;
    for (const qdp_allocation *dead = graveyard; poll && dead; dead = dead->next) {
        if (!dead->uses || dead->uses->fence->device == polled) continue;
        polled = dead->uses->fence->device;
        qdp_poll_locked(dead->uses->fence->device, NULL);
    }
    if (swept_at != qdp_fences_done_locked()) {
        swept_at = qdp_fences_done_locked();
        for (qdp_allocation **link = &graveyard; *link;) {
            if (is_unused(*link)) condemn_locked(unlink_at(link), &unused);
            else link = &(*link)->next;
        }
    }
    qdp_unlock();
    deallocate_all(unused, NULL);
}

void qdp_collect(void) {
    if (!foreign_dead || deleters_held || qdp_on_own_thread()) return;
    sweep(owed > 0);
    qdp_allocation *due = NULL;
    qdp_lock();
    for (qdp_allocation **link = &returnable; *link;) {
        /* A deleter may free or synchronise, which would end a capture. */
        if ((*link)->device->captures) link = &(*link)->next;
        else push(&due, unlink_at(link));
    }
    qdp_unlock();
    while (due) {
        qdp_allocation *dead = unlink_at(&due);
        foreign_dead--;
        owed -= dead->release != NULL;
        if (dead->release) dead->release(dead->owner);
        free(dead);
    }
}

qdp_allocation *qdp_allocation_retain(qdp_allocation *allocation) {
    allocation->references++;
    return allocation;
}

static void bury_locked(qdp_allocation *allocation) {
    count_live(allocation, false);
    qdp_taints_free_locked(&allocation->taints);
    qdp_forget_meta_locked(allocation);
    allocation->died_after_drain = drains_begun;
    if (allocation->flags & QDP_FOREIGN) foreign_dead++;
    owed += allocation->release != NULL;
    push(&graveyard, allocation);
}

void qdp_allocation_release_locked(qdp_allocation *allocation) {
    if (--allocation->references) return;
    bury_locked(allocation);
    if (!allocation->uses) swept_at = UINT64_MAX;
}

void qdp_allocation_release(qdp_allocation *allocation) {
    if (!allocation || --allocation->references) return;
    qdp_allocation *unused = NULL;
    qdp_lock();
    bury_locked(allocation);
    if (is_unused(allocation)) condemn_locked(unlink_at(&graveyard), &unused);
    qdp_unlock();
    deallocate_all(unused, NULL);
}

qdp_status qdp_drain(qdp_device *device, qdp_error *err) {
    qdp_fence_set pending = {0};
    qdp_lock();
    const bool capturing = device->captures > 0;
    const uint64_t this_drain = ++drains_begun;
    if (!capturing) qdp_fence_set_add_lanes_locked(&pending, device);
    qdp_unlock();
    if (capturing)
        return qdp_fail(err, QDP_EINVAL, "cannot wait for %s while a stream captures",
                        device->name);
    QDP_TRY(qdp_fence_set_await(&pending, NULL, NULL, err)); /* first, since Ctrl-C can end this */
    QDP_TRY(device->backend->drain(device->context, err));
    qdp_lock();
    for (qdp_allocation *dead = graveyard; dead; dead = dead->next)
        if (dead->device == device && dead->died_after_drain < this_drain) dead->exposed = false;
    swept_at = UINT64_MAX;
    qdp_unlock();
    sweep(true);
    qdp_collect();
    return QDP_OK;
}

void qdp_trim_caches(qdp_device *device) { device->backend->trim(device->context); }

uint64_t qdp_free_bytes(qdp_device *device) {
    const uint64_t available = device->backend->memory_info(device->context).free_bytes;
    qdp_lock();
    const uint64_t limit = device->limit_bytes ? device->limit_bytes : device->total_bytes;
    const uint64_t allowed = limit > device->live_bytes ? limit - device->live_bytes : 0;
    const uint64_t dying = device->held_bytes - device->live_bytes;
    qdp_unlock();
    return available + dying < allowed ? available + dying : allowed;
}

qdp_status qdp_out_of_memory(qdp_device *device, double bytes, qdp_error *err) {
    const qdp_device_stats stats = qdp_device_get_stats(device);
    char exact[40] = "";
    if (bytes >= 1024 && bytes < 1e21) (void)snprintf(exact, sizeof exact, " (%.0f bytes)", bytes);
    qdp_fail(err, QDP_ENOMEM, "out of memory on %s: %s needed%s, %s free%s%s", device->name,
             qdp_format_size(bytes).text, exact, qdp_format_size((double)stats.free_bytes).text,
             stats.limit_bytes ? " under the limit of " : "",
             stats.limit_bytes ? qdp_format_size((double)stats.limit_bytes).text : "");
    return QDP_ENOMEM;
}

static bool is_only_in_lane(const qdp_allocation *allocation, uint64_t lane) {
    for (const qdp_use *use = allocation->uses; use; use = use->next)
        if (!use->fence->done && use->fence->lane != lane) return false;
    return !allocation->exposed;
}

/* Takes over the memory of a dead allocation of the same size that only this stream still uses.
 * Failing that, a GPU's pool gets all such memory back, in the stream's order. */
static bool inherit_memory(qdp_allocation *heir, qdp_stream_ref order) {
    qdp_allocation *others = NULL, **same = NULL;
    qdp_lock();
    for (qdp_allocation **link = &graveyard; *link && !same; link = &(*link)->next) {
        const qdp_allocation *dead = *link;
        if (dead->device == heir->device && dead->flags == heir->flags &&
            dead->bytes == heir->bytes && is_only_in_lane(dead, order.lane))
            same = link;
    }
    if (same) {
        qdp_allocation *dead = unlink_at(same);
        heir->memory = dead->memory;
        while (dead->uses) drop_use(&dead->uses); /* the heir's first write comes after them */
        free(dead);
        count_live(heir, true);
    }
    for (qdp_allocation **link = &graveyard; !same && qdp_is_gpu(heir->device) && *link;) {
        const qdp_allocation *dead = *link;
        if (dead->device == heir->device && !(dead->flags & QDP_FOREIGN) &&
            is_only_in_lane(dead, order.lane))
            condemn_locked(unlink_at(link), &others);
        else link = &(*link)->next;
    }
    qdp_unlock();
    deallocate_all(others, order.queue);
    return same != NULL;
}

/* Whether the allocation stays within the device's limit beside `others` bytes. */
static bool fits_locked(const qdp_allocation *allocation, uint64_t others) {
    const qdp_device *device = allocation->device;
    const uint64_t bytes = counted_bytes(allocation);
    return !bytes || (others + bytes <= device->total_bytes &&
                      (!device->limit_bytes || others + bytes <= device->limit_bytes));
}

static qdp_status obtain(qdp_allocation *allocation, qdp_stream_ref order, qdp_error *err) {
    qdp_device *device = allocation->device;
    const qdp_device *pinner = allocation->pinned_by;
    qdp_lock();
    const bool fits = fits_locked(allocation, device->held_bytes);
    if (fits) device->held_bytes += counted_bytes(allocation);
    qdp_unlock();
    if (!fits) return QDP_ENOMEM;
    qdp_status status;
    if (pinner) {
        allocation->memory = pinner->backend->host_allocate(pinner->context, allocation->bytes);
        status = allocation->memory ? QDP_OK : QDP_ENOMEM;
    } else {
        status = device->backend->allocate(device->context, allocation->bytes, order.queue,
                                           &allocation->memory, err);
    }
    qdp_lock();
    if (status == QDP_OK) count_live(allocation, true);
    else device->held_bytes -= counted_bytes(allocation);
    qdp_unlock();
    return status;
}

static qdp_status find_memory(qdp_allocation *allocation, qdp_stream_ref order, qdp_error *err) {
    qdp_device *device = allocation->device, *pinner = allocation->pinned_by;
    qdp_lock();
    const bool possible = fits_locked(allocation, device->live_bytes);
    qdp_unlock();
    if (!possible) return QDP_ENOMEM; /* no wait would help */
    if (order.queue && !pinner && inherit_memory(allocation, order)) return QDP_OK;
    sweep(true);
    const qdp_status status = obtain(allocation, order, err);
    if (status != QDP_ENOMEM) return status;

    /* Host memory may be waiting for a GPU too. */
    qdp_device *involved[] = {device, qdp_is_gpu(device) ? NULL : pinner};
    for (int i = 0; i < 2 && involved[i]; i++) {
        const qdp_status drained = qdp_drain(involved[i], err);
        if (drained == QDP_EINVAL) return QDP_ENOMEM; /* a capture forbids the wait */
        QDP_TRY(drained);
        qdp_trim_caches(involved[i]);
    }
    return obtain(allocation, order, err);
}

qdp_status qdp_allocate(qdp_device *device, double bytes, unsigned flags, qdp_stream_ref order,
                        qdp_allocation **out, qdp_error *err) {
    if (bytes > (double)device->total_bytes) return qdp_out_of_memory(device, bytes, err);
    qdp_allocation *allocation = malloc(sizeof *allocation);
    if (!allocation) return qdp_no_host_memory(err);
    *allocation = (qdp_allocation){.references = 1, .device = device, .flags = flags};
    allocation->bytes = bytes < 1 ? 1 : (size_t)bytes;
    if (flags & QDP_PINNED) allocation->pinned_by = qdp_pinning_device();
    const qdp_status status = find_memory(allocation, order, err);
    if (status == QDP_OK) {
        *out = allocation;
        return QDP_OK;
    }
    free(allocation);
    return status == QDP_ENOMEM ? qdp_out_of_memory(device, bytes, err) : status;
}

qdp_status qdp_allocation_borrow(qdp_device *device, bool pinned, void (*release)(void *),
                                 void *owner, qdp_allocation **out, qdp_error *err) {
    qdp_allocation *allocation = malloc(sizeof *allocation);
    if (!allocation) {
        if (release) release(owner);
        return qdp_no_host_memory(err);
    }
    *allocation = (qdp_allocation){.references = 1,
                                   .device = device,
                                   .flags = QDP_FOREIGN | (pinned ? QDP_PINNED : 0),
                                   .release = release,
                                   .owner = owner};
    *out = allocation;
    return QDP_OK;
}
