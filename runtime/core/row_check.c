/* Row checks, sets of them, and raising their errors. */
#include "core/row_check.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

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
    uint64_t last_set;     /* the id of the set that it was last added to */
    bool finished, seen, is_unseen;
    uint64_t *streams; /* the ids of those whose work depends on it */
    int stream_count;
    LIST_ENTRY(qdp_row_check) link; /* in `unseen` */
    char origin[];
};

struct qdp_check_set {
    uint64_t id, last_set; /* its own, and that of the set that it was last merged into */
    int references, count, capacity;
    qdp_row_check *checks[];
};

/* The checks that found a bad row which a stream or a device has still to raise. */
static LIST_HEAD(, qdp_row_check) unseen;
static _Atomic uint64_t raised;

uint64_t qdp_bad_rows_raised(void) { return raised; }

/* A report is one word for the lowest bad row. With `keep_bad_rows` two arrays of a byte a row
 * follow. The kernel marks bad rows in the first, and the host overwritten ones in the second. */
static size_t report_bytes(const qdp_checked_rows *rows) {
    return sizeof(uint64_t) + (rows->keep_bad_rows ? 2 * (size_t)rows->rows : 0);
}

qdp_row_check *qdp_row_check_open(qdp_device *device, const qdp_checked_rows *rows) {
    const size_t origin_bytes = rows->origin ? strlen(rows->origin) + 1 : 0;
    const size_t bytes = report_bytes(rows);
    qdp_row_check *check = malloc(sizeof *check + origin_bytes);
    uint64_t *lowest = check ? device->backend->host_allocate(device->context, bytes) : NULL;
    if (!lowest) {
        free(check);
        return NULL;
    }
    *lowest = NO_BAD_ROW;
    *check = (qdp_row_check){
        .references = 1, .device = device, .covered = *rows, .report.lowest = lowest};
    if (rows->keep_bad_rows) check->report.bad = memset(lowest + 1, 0, bytes - sizeof *lowest);
    if (rows->origin) check->covered.origin = memcpy(check->origin, rows->origin, origin_bytes);
    return check;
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

qdp_row_check *qdp_row_check_retain_locked(qdp_row_check *check) {
    check->references++;
    return check;
}

void qdp_row_check_release_locked(qdp_row_check *check) {
    if (!check || --check->references) return;
    drop_report(check);
    free(check->streams);
    free(check);
}

/* Once this is false, it stays false. */
static bool may_raise(const qdp_row_check *check) {
    return !check->covered.keep_bad_rows && !check->seen &&
           (!check->finished || check->lowest != NO_BAD_ROW);
}

static void read_report(qdp_fence_callback *callback) {
    qdp_row_check *check = (qdp_row_check *)callback;
    check->fence = NULL;
    check->lowest = *check->report.lowest;
    check->finished = true;
    if (!check->covered.keep_bad_rows || check->lowest == NO_BAD_ROW) drop_report(check);
    check->is_unseen = may_raise(check) && !check->covered.awaited;
    if (check->is_unseen) LIST_INSERT_HEAD(&unseen, check, link); /* takes over the reference */
    else qdp_row_check_release_locked(check);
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

void qdp_row_check_dismiss_locked(qdp_row_check *check) {
    check->seen = true;
    if (!check->is_unseen) return;
    check->is_unseen = false;
    LIST_REMOVE(check, link);
    qdp_row_check_release_locked(check);
}

/* ---- Checks with `keep_bad_rows` ---- */

bool qdp_row_check_may_list_locked(const qdp_row_check *check) { return check->report.bad != NULL; }

bool qdp_row_check_lists_locked(const qdp_row_check *check, int64_t row) {
    const uint8_t *bad = check->report.bad;
    const int64_t rows = check->covered.rows;
    return check->finished && bad && row >= 0 && row < rows && bad[row] && !bad[rows + row];
}

void qdp_row_check_unlist_locked(qdp_row_check *check, int64_t row) {
    check->report.bad[check->covered.rows + row] = true;
}

bool qdp_row_check_is_newer_locked(const qdp_row_check *check, const qdp_row_check *other) {
    return check->sequence > other->sequence;
}

/* ---- Sets ---- */

static bool make_room(qdp_check_set **set) {
    static uint64_t sets_made;
    const qdp_check_set head = *set ? **set : (qdp_check_set){.id = ++sets_made, .references = 1};
    if (head.count < head.capacity) return true;
    const int capacity = 2 * head.capacity + 1;
    qdp_check_set *grown = realloc(*set, sizeof head + (size_t)capacity * sizeof(qdp_row_check *));
    if (!grown) return false;
    *grown = head;
    grown->capacity = capacity;
    *set = grown;
    return true;
}

/* A check may be added twice if another thread has added it to its own set in between. That does
 * no harm, and the next merge drops the repeat. */
bool qdp_check_set_add_locked(qdp_check_set **set, qdp_row_check *check) {
    if (!may_raise(check) || (*set && check->last_set == (*set)->id)) return true;
    if (!make_room(set)) return false;
    check->last_set = (*set)->id;
    (*set)->checks[(*set)->count++] = qdp_row_check_retain_locked(check);
    return true;
}

static int count_of(const qdp_check_set *set) { return set ? set->count : 0; }

bool qdp_check_set_merge_locked(qdp_check_set **set, qdp_check_set *other) {
    if (!qdp_check_set_may_raise_locked(other) || (*set && other->last_set == (*set)->id))
        return true;
    for (int i = 0; i < other->count; i++)
        if (!qdp_check_set_add_locked(set, other->checks[i])) return false;
    other->last_set = *set ? (*set)->id : 0;
    return true;
}

qdp_check_set *qdp_check_set_retain_locked(qdp_check_set *set) {
    set->references++;
    return set;
}

void qdp_check_set_release_locked(qdp_check_set *set) {
    if (!set || --set->references) return;
    for (int i = 0; i < set->count; i++) qdp_row_check_release_locked(set->checks[i]);
    free(set);
}

/* Drops checks from the end as they are found to be over, so that none is looked at twice. */
bool qdp_check_set_may_raise_locked(qdp_check_set *set) {
    while (count_of(set) && !may_raise(set->checks[set->count - 1]))
        qdp_row_check_release_locked(set->checks[--set->count]);
    return count_of(set) > 0;
}

static bool is_tied_to(const qdp_row_check *check, uint64_t stream_id) {
    for (int i = 0; i < check->stream_count; i++)
        if (check->streams[i] == stream_id) return true;
    return false;
}

bool qdp_check_set_tie_to_stream_locked(const qdp_check_set *set, uint64_t stream_id) {
    for (int i = 0; i < count_of(set); i++) {
        qdp_row_check *check = set->checks[i];
        if (!may_raise(check) || is_tied_to(check, stream_id)) continue;
        uint64_t *grown =
            realloc(check->streams, (size_t)(check->stream_count + 1) * sizeof *grown);
        if (!grown) return false;
        grown[check->stream_count++] = stream_id;
        check->streams = grown;
    }
    return true;
}

/* ---- Raising ---- */

static void describe(qdp_row_fault fault, int64_t row, const char *origin, qdp_error *err) {
    if (qdp_rowless_fault_text(fault)) {
        qdp_fail(err, QDP_EDATA, "%s", qdp_rowless_fault_text(fault));
        return;
    }
    qdp_fail(err, QDP_EDATA, "row %" PRId64 " %s", row + 1, qdp_row_fault_text(fault));
    qdp_with_cause(err, qdp_with_row(err, QDP_EDATA, row), QDP_CAUSE_BAD_ROW);
    if (origin) qdp_fail_within(err, QDP_EDATA, "%s", origin);
}

/* Marks a finished check as seen. Its error becomes the one to raise if it is the oldest so far,
 * and *oldest is the sequence number of that one. */
static void see(qdp_row_check *check, uint64_t *oldest, qdp_error *err) {
    if (may_raise(check) && check->sequence < *oldest) {
        raised++;
        *oldest = check->sequence;
        const int64_t row = check->covered.first_row + (int64_t)(check->lowest >> 8);
        describe((qdp_row_fault)(check->lowest & 0xff), row, check->covered.origin, err);
    }
    qdp_row_check_dismiss_locked(check);
}

qdp_status qdp_check_set_raise(const qdp_check_set *set, qdp_error *err) {
    if (!set) return QDP_OK;
    qdp_fence_set pending = {0};
    qdp_lock();
    for (int i = 0; i < set->count; i++) qdp_fence_set_add_locked(&pending, set->checks[i]->fence);
    qdp_unlock();
    QDP_TRY(qdp_fence_set_wait(&pending, NULL, err));
    uint64_t oldest = UINT64_MAX;
    qdp_lock();
    for (int i = 0; i < set->count; i++) see(set->checks[i], &oldest, err);
    qdp_unlock();
    return oldest == UINT64_MAX ? QDP_OK : QDP_EDATA;
}

/* Raises the unseen checks of a device, or with NULL those that are tied to a stream. */
static qdp_status raise_unseen(const qdp_device *device, uint64_t stream_id, qdp_error *err) {
    uint64_t oldest = UINT64_MAX;
    qdp_lock();
    for (qdp_row_check *check = LIST_FIRST(&unseen), *next; check; check = next) {
        next = LIST_NEXT(check, link);
        if (device ? check->device == device : is_tied_to(check, stream_id))
            see(check, &oldest, err);
    }
    qdp_unlock();
    return oldest == UINT64_MAX ? QDP_OK : QDP_EDATA;
}

qdp_status qdp_row_checks_raise_on_stream(uint64_t stream_id, qdp_error *err) {
    return raise_unseen(NULL, stream_id, err);
}

qdp_status qdp_row_checks_raise_on_device(const qdp_device *device, qdp_error *err) {
    return raise_unseen(device, 0, err);
}
