/* Row checks and pending row errors. row_errors.h explains both. */
#include "core/row_errors.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/errors.h"
#include "kernels/row_fault.h"

#define NO_BAD_ROW UINT64_MAX

/* Guarded by the core's lock once it is submitted. */
struct qdp_row_check {
    qdp_fence_callback callback; /* first, so that the callback's address is the check's */
    int references;
    qdp_device *device;
    qdp_checked_rows covered;
    qdp_row_report report; /* freed once it has been read, unless it lists kept bad rows */
    qdp_fence *fence;      /* NULL unless it is pending */
    uint64_t sequence;     /* rises with each check that is submitted */
    uint64_t lowest;       /* what the report said, once the check is `finished` */
    bool finished, seen;
    uint64_t *streams; /* the ids of those whose work depends on it */
    int stream_count;
    qdp_row_check *next_unseen;
    char origin[];
};

/* The checks that found a bad row which has not been raised. */
static qdp_row_check *unseen;

/* A report is one word for the lowest bad row. With `keep_bad_rows` two arrays of a byte a row
 * follow. The kernel marks bad rows in the first, and the host overwritten ones in the second. */
static size_t report_bytes(const qdp_checked_rows *rows) {
    return sizeof(uint64_t) + (rows->keep_bad_rows ? 2 * (size_t)rows->rows : 0);
}

static uint8_t *overwritten_rows(const qdp_row_check *check) {
    return check->report.bad + check->covered.rows;
}

qdp_status qdp_row_check_open(qdp_pending_row_error **list, const qdp_pending_row_error *model,
                              qdp_device *device, const qdp_checked_rows *rows, qdp_row_report *out,
                              qdp_error *err) {
    const size_t origin_bytes = rows->origin ? strlen(rows->origin) + 1 : 0;
    const size_t bytes = report_bytes(rows);
    qdp_row_check *check = malloc(sizeof *check + origin_bytes);
    qdp_pending_row_error *error = malloc(sizeof *error);
    uint64_t *lowest =
        check && error ? device->backend->host_allocate(device->context, bytes) : NULL;
    if (!lowest) {
        free(check);
        free(error);
        return qdp_no_host_memory(err);
    }
    *lowest = NO_BAD_ROW;
    *out = (qdp_row_report){.lowest = lowest};
    if (rows->keep_bad_rows) out->bad = memset(lowest + 1, 0, bytes - sizeof *lowest);
    *check = (qdp_row_check){.references = 1, .device = device, .covered = *rows, .report = *out};
    if (rows->origin) check->covered.origin = memcpy(check->origin, rows->origin, origin_bytes);
    *error =
        (qdp_pending_row_error){check, model->region, model->first_row, model->row_bytes, *list};
    *list = error;
    return QDP_OK;
}

const qdp_checked_rows *qdp_row_check_rows(const qdp_row_check *check) { return &check->covered; }
qdp_row_report qdp_row_check_report(const qdp_row_check *check) { return check->report; }

static void drop_report(qdp_row_check *check) {
    const qdp_device *device = check->device;
    if (check->report.lowest)
        device->backend->host_deallocate(device->context, check->report.lowest,
                                         report_bytes(&check->covered));
    check->report = (qdp_row_report){0};
}

static void release_check(qdp_row_check *check) {
    if (--check->references) return;
    drop_report(check);
    free(check->streams);
    free(check);
}

static bool may_raise(const qdp_row_check *check) {
    return !check->covered.keep_bad_rows && !check->seen &&
           (!check->finished || check->lowest != NO_BAD_ROW);
}

static void list_as_unseen(qdp_row_check *check) {
    if (!may_raise(check)) return;
    check->references++;
    check->next_unseen = unseen;
    unseen = check;
}

static void read_report(qdp_fence_callback *callback) {
    qdp_row_check *check = (qdp_row_check *)callback;
    check->fence = NULL;
    check->lowest = *check->report.lowest;
    check->finished = true;
    if (!check->covered.keep_bad_rows || check->lowest == NO_BAD_ROW) drop_report(check);
    if (!check->covered.awaited) list_as_unseen(check);
    release_check(check);
}

void qdp_row_check_submit_locked(qdp_row_check *check, qdp_fence *fence) {
    static uint64_t submitted;
    check->sequence = ++submitted;
    check->references++; /* for read_report */
    check->fence = fence;
    check->callback = (qdp_fence_callback){read_report, fence ? fence->callbacks : NULL};
    if (fence) fence->callbacks = &check->callback;
    else read_report(&check->callback);
}

bool qdp_row_errors_add_locked(qdp_pending_row_error **list, const qdp_pending_row_error *model) {
    qdp_pending_row_error *error = malloc(sizeof *error);
    if (!error) return false;
    *error = *model;
    error->check->references++;
    error->next = *list;
    *list = error;
    return true;
}

static bool is_listed(const qdp_pending_row_error *list, const qdp_row_check *check,
                      const qdp_region *region) {
    for (; list; list = list->next)
        if (list->check == check && qdp_region_contains(&list->region, region)) return true;
    return false;
}

bool qdp_row_errors_inherit_locked(qdp_pending_row_error **to, const qdp_region *region,
                                   const qdp_pending_row_error *from, const qdp_region *source) {
    for (; from; from = from->next) {
        if (!may_raise(from->check) || (source && !qdp_regions_overlap(&from->region, source)) ||
            is_listed(*to, from->check, region))
            continue;
        if (!qdp_row_errors_add_locked(
                to, &(qdp_pending_row_error){.check = from->check, .region = *region}))
            return false;
    }
    return true;
}

static void drop_error(qdp_pending_row_error **link) {
    qdp_pending_row_error *error = *link;
    *link = error->next;
    release_check(error->check);
    free(error);
}

static int64_t row_at(const qdp_pending_row_error *error, uintptr_t address) {
    return error->row_bytes ? (int64_t)(address - error->first_row) / error->row_bytes : 0;
}

/* Notes the rows of a checked result that are overwritten whole. They no longer count as bad. */
static void mark_overwritten_rows(const qdp_pending_row_error *error, const qdp_region *written) {
    const qdp_region *all = &error->region;
    const uintptr_t step = (uintptr_t)llabs(error->row_bytes);
    if (!step || !all->solid || !qdp_regions_overlap(all, written)) return;
    const uintptr_t skipped = written->start > all->start ? written->start - all->start : 0;
    qdp_region row = {.start = all->start + skipped / step * step};
    for (; row.start < all->end && row.start < written->end; row.start += step) {
        row.end = row.start + (all->pitch ? all->run : step);
        if (qdp_region_contains(written, &row))
            overwritten_rows(error->check)[row_at(error, row.start)] = true;
    }
}

void qdp_row_errors_overwrite_locked(qdp_pending_row_error **list, const qdp_region *written) {
    while (*list) {
        const qdp_row_check *check = (*list)->check;
        const bool overwritten = written->solid && qdp_region_contains(written, &(*list)->region);
        if (overwritten || !(may_raise(check) || check->report.bad)) {
            drop_error(list);
            continue;
        }
        if (written->solid && check->report.bad) mark_overwritten_rows(*list, written);
        list = &(*list)->next;
    }
}

void qdp_row_errors_free_locked(qdp_pending_row_error **list) {
    while (*list) drop_error(list);
}

static bool is_tied_to(const qdp_row_check *check, uint64_t stream_id) {
    for (int i = 0; i < check->stream_count; i++)
        if (check->streams[i] == stream_id) return true;
    return false;
}

bool qdp_row_errors_tie_to_stream_locked(const qdp_pending_row_error *list, uint64_t stream_id) {
    for (; list; list = list->next) {
        qdp_row_check *check = list->check;
        if (!may_raise(check) || is_tied_to(check, stream_id)) continue;
        uint64_t *grown =
            realloc(check->streams, (size_t)(check->stream_count + 1) * sizeof *grown);
        if (!grown) return false;
        grown[check->stream_count++] = stream_id;
        check->streams = grown;
    }
    return true;
}

static void describe(const qdp_row_check *check, qdp_error *err) {
    const int64_t row = check->covered.first_row + (int64_t)(check->lowest >> 8);
    qdp_fail(err, QDP_EDATA, "row %" PRId64 " %s", row + 1,
             qdp_row_fault_text((qdp_row_fault)(check->lowest & 0xff)));
    qdp_with_cause(err, qdp_with_row(err, QDP_EDATA, row), QDP_CAUSE_BAD_ROW);
    if (check->covered.origin) qdp_fail_within(err, QDP_EDATA, "%s", check->covered.origin);
}

/* Removes from `unseen` the checks that were just marked as seen, and raises the oldest of them. */
static qdp_status raise_seen_and_unlock(qdp_error *err) {
    uint64_t oldest = UINT64_MAX;
    for (qdp_row_check **link = &unseen, *check; (check = *link);) {
        if (!check->seen) {
            link = &check->next_unseen;
            continue;
        }
        if (check->sequence < oldest) {
            oldest = check->sequence;
            describe(check, err);
        }
        *link = check->next_unseen;
        release_check(check);
    }
    qdp_unlock();
    return oldest == UINT64_MAX ? QDP_OK : QDP_EDATA;
}

qdp_status qdp_row_errors_raise(qdp_pending_row_error **list, qdp_error *err) {
    if (!*list) return QDP_OK;
    qdp_fence_set pending = {0};
    qdp_lock();
    for (const qdp_pending_row_error *error = *list; error; error = error->next)
        qdp_fence_set_add_locked(&pending, error->check->fence);
    qdp_unlock();
    const qdp_status status = qdp_fence_set_wait(&pending, NULL, err);
    qdp_lock();
    for (const qdp_pending_row_error *error = *list; error && status == QDP_OK;
         error = error->next) {
        if (error->check->covered.awaited) list_as_unseen(error->check);
        error->check->seen = true;
    }
    qdp_row_errors_free_locked(list);
    const qdp_status raised = raise_seen_and_unlock(err);
    return status == QDP_OK ? raised : status;
}

void qdp_row_errors_dismiss(const qdp_pending_row_error *list) {
    qdp_lock();
    for (; list; list = list->next) list->check->seen = true;
    raise_seen_and_unlock(NULL);
}

qdp_status qdp_row_errors_raise_on_stream(uint64_t stream_id, qdp_error *err) {
    qdp_lock();
    for (qdp_row_check *check = unseen; check; check = check->next_unseen)
        check->seen = is_tied_to(check, stream_id);
    return raise_seen_and_unlock(err);
}

qdp_status qdp_row_errors_raise_on_device(const qdp_device *device, qdp_error *err) {
    qdp_lock();
    for (qdp_row_check *check = unseen; check; check = check->next_unseen)
        check->seen = check->device == device;
    return raise_seen_and_unlock(err);
}

bool qdp_any_kept_bad_row_locked(const qdp_pending_row_error *list) {
    for (; list; list = list->next)
        if (list->check->finished && list->check->report.bad) return true;
    return false;
}

bool qdp_is_kept_bad_row_locked(const qdp_pending_row_error *list, const qdp_region *row) {
    for (; list; list = list->next) {
        const qdp_row_check *check = list->check;
        if (!check->covered.keep_bad_rows || !qdp_regions_overlap(&list->region, row)) continue;
        const int64_t index = row_at(list, row->start);
        /* The list is newest first, so this check's call is the one that wrote the row last. */
        return check->finished && check->report.bad && index >= 0 && index < check->covered.rows &&
               check->report.bad[index] && !overwritten_rows(check)[index];
    }
    return false;
}
