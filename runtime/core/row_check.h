/* Checks for bad rows, which a kernel finds after the call that launched it has returned.
 *
 * A row check is the host memory in which one call's kernels report their bad rows. It is read when
 * the call's fence is done. row_errors.h ties checks to the bytes that were computed from their
 * rows. */
#pragma once

#include "core/fence.h"

typedef struct qdp_row_check qdp_row_check;

/* The rows that a check covers, and what to do about the bad ones. */
typedef struct {
    int64_t rows, first_row; /* messages count the rows on from `first_row` */
    bool keep_bad_rows;      /* list them for qdp_buffer_bad_rows, and raise nothing */
    /* The error is raised when these rows are read, not when a stream or device is synchronised. */
    bool awaited;
    const char *origin; /* names the data in messages, or is NULL */
} qdp_checked_rows;

/* Gives a new reference, or NULL when out of memory. */
qdp_row_check *qdp_row_check_open(qdp_device *device, const qdp_checked_rows *rows);
qdp_row_check *qdp_row_check_retain_locked(qdp_row_check *check);
void qdp_row_check_release_locked(qdp_row_check *check);
const qdp_checked_rows *qdp_row_check_rows(const qdp_row_check *check);
/* Where its kernels report. */
qdp_row_report qdp_row_check_report(const qdp_row_check *check);
/* Has the report read once `fence` is done, or at once if that is NULL. */
void qdp_row_check_submit_locked(qdp_row_check *check, qdp_fence *fence);
/* Marks the check's error as seen without raising it. */
void qdp_row_check_dismiss_locked(qdp_row_check *check);

/* ---- Checks with `keep_bad_rows` ---- */

/* Whether the check is still pending, or has found a bad row. */
bool qdp_row_check_may_list_locked(const qdp_row_check *check);
/* Whether the check has finished, and found this row bad, and the row has not been overwritten. */
bool qdp_row_check_lists_locked(const qdp_row_check *check, int64_t row);
/* Notes that a row has been overwritten. The check must be one that may list bad rows. */
void qdp_row_check_unlist_locked(qdp_row_check *check, int64_t row);
bool qdp_row_check_is_newer_locked(const qdp_row_check *check, const qdp_row_check *other);

/* ---- Checks that raise ---- */

/* The checks that some result depends on, and that may still raise an error. NULL is the empty set.
 * A set grows only until it is shared. */
typedef struct qdp_check_set qdp_check_set;

/* These two return false when out of memory. */
bool qdp_check_set_add_locked(qdp_check_set **set, qdp_row_check *check);
bool qdp_check_set_merge_locked(qdp_check_set **set, qdp_check_set *other);
qdp_check_set *qdp_check_set_retain_locked(qdp_check_set *set);
void qdp_check_set_release_locked(qdp_check_set *set);
bool qdp_check_set_may_raise_locked(qdp_check_set *set);
/* Notes that the stream's work depends on these checks, so that synchronising it raises them.
 * Returns false when out of memory. */
bool qdp_check_set_tie_to_stream_locked(const qdp_check_set *set, uint64_t stream_id);

/* Rises whenever the process raises a bad row. */
uint64_t qdp_bad_rows_raised(void);

/* Each of these raises the oldest unseen error among some checks, and marks them all as seen. The
 * first waits for its checks. */
qdp_status qdp_check_set_raise(const qdp_check_set *set, qdp_error *err);
qdp_status qdp_row_checks_raise_on_stream(uint64_t stream_id, qdp_error *err);
qdp_status qdp_row_checks_raise_on_device(const qdp_device *device, qdp_error *err);
