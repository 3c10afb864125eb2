/* Errors about bad rows, which a kernel finds after the call that launched it has returned.
 *
 * A row check is the host memory in which one call's kernels report their bad rows. It is read when
 * the call's fence is done. A pending row error ties a check to the bytes that were computed from
 * its rows, so that the error is raised where the host first looks at any of them. */
#pragma once

#include "core/fence.h"
#include "core/region.h"

typedef struct qdp_row_check qdp_row_check;

/* The rows that a check covers, and what to do about the bad ones. */
typedef struct {
    int64_t rows, first_row; /* messages count the rows on from `first_row` */
    bool keep_bad_rows;      /* list them for qdp_buffer_bad_rows, and raise nothing */
    /* The error is raised when these rows are read, not when a stream or device is synchronised. */
    bool awaited;
    const char *origin; /* names the data in messages, or is NULL */
} qdp_checked_rows;

typedef struct qdp_pending_row_error {
    qdp_row_check *check;
    qdp_region region;
    /* If the region is the checked call's own result: its first row, and the step to the next. */
    uintptr_t first_row;
    int64_t row_bytes;
    struct qdp_pending_row_error *next;
} qdp_pending_row_error;

/* Adds a copy of `model` with a new check to the list, and gives the report for its kernels. */
qdp_status qdp_row_check_open(qdp_pending_row_error **list, const qdp_pending_row_error *model,
                              qdp_device *device, const qdp_checked_rows *rows, qdp_row_report *out,
                              qdp_error *err);
const qdp_checked_rows *qdp_row_check_rows(const qdp_row_check *check);
qdp_row_report qdp_row_check_report(const qdp_row_check *check);
/* Has the report read once `fence` is done, or at once if that is NULL. */
void qdp_row_check_submit_locked(qdp_row_check *check, qdp_fence *fence);

/* These three return false when out of memory. The first adds a copy of `model` to the list. */
bool qdp_row_errors_add_locked(qdp_pending_row_error **list, const qdp_pending_row_error *model);
/* Adds to `to`, over `region`, each error in `from` that may still be raised and that overlaps
 * `source`. A NULL `source` stands for everything. */
bool qdp_row_errors_inherit_locked(qdp_pending_row_error **to, const qdp_region *region,
                                   const qdp_pending_row_error *from, const qdp_region *source);
/* Notes that the stream's work depends on these checks, so that synchronising it raises them. */
bool qdp_row_errors_tie_to_stream_locked(const qdp_pending_row_error *list, uint64_t stream_id);

/* Drops the errors that can no longer be raised, and those whose bytes are being overwritten. */
void qdp_row_errors_overwrite_locked(qdp_pending_row_error **list, const qdp_region *written);
void qdp_row_errors_free_locked(qdp_pending_row_error **list);

/* Each of these raises the oldest unseen error of a set, and marks the whole set as seen. The first
 * waits for the list's checks, and frees the list. */
qdp_status qdp_row_errors_raise(qdp_pending_row_error **list, qdp_error *err);
qdp_status qdp_row_errors_raise_on_stream(uint64_t stream_id, qdp_error *err);
qdp_status qdp_row_errors_raise_on_device(const qdp_device *device, qdp_error *err);
/* Marks the list's errors as seen without raising them. */
void qdp_row_errors_dismiss(const qdp_pending_row_error *list);

/* Whether a finished check with `keep_bad_rows` found any bad row, or the one at `row`. */
bool qdp_any_kept_bad_row_locked(const qdp_pending_row_error *list);
bool qdp_is_kept_bad_row_locked(const qdp_pending_row_error *list, const qdp_region *row);
