/* Deferred row errors. A check is the report of one encode, read when its fence is done. A taint
 * says that some bytes come from a check's rows, so that the error is raised where they are seen.
 */
#ifndef QDP_CORE_CHECK_H
#define QDP_CORE_CHECK_H

#include "core/fence.h"
#include "core/region.h"

typedef struct qdp_check qdp_check;

/* What a check says about its rows. */
typedef struct {
    int64_t rows, first_row;
    bool keep_bad_rows;
    bool awaited; /* only a look at its rows raises it, and no stream or device does */
    const char *origin;
} qdp_checked_rows;
typedef qdp_checked_rows qdp_check_subject;

typedef struct qdp_taint {
    qdp_check *check;
    qdp_region region;
    /* For the encode's own result, the address of its first row and the step to the next. */
    uintptr_t first_row;
    int64_t row_bytes;
    struct qdp_taint *next;
} qdp_taint;

/* Copies the subject. */
qdp_status qdp_check_open(qdp_device *device, const qdp_check_subject *subject, qdp_check **out,
                          qdp_error *err);
void qdp_check_release_locked(qdp_check *check);
const qdp_check_subject *qdp_check_get_subject(const qdp_check *check);
qdp_row_report qdp_check_report(const qdp_check *check);

/* Reads the report once `fence` is done, or now with NULL. */
void qdp_check_submit_locked(qdp_check *check, qdp_fence *fence);
void qdp_checks_resolve_locked(qdp_fence *fence);

/* Adds a copy of `model` to the list. False when out of memory; likewise below. */
bool qdp_taint_add_locked(qdp_taint **list, const qdp_taint *model);
/* Adds to `to`, as taints of `region`, the errors in `from` that overlap `source` (NULL: all of
 * them) and may still be raised. */
bool qdp_taints_spread_locked(qdp_taint **to, const qdp_region *region, const qdp_taint *from,
                              const qdp_region *source);
/* Drops the taints that no longer matter, and what a write of `written` replaces of the rest. */
void qdp_taints_prune_locked(qdp_taint **list, const qdp_region *written);
void qdp_taints_free_locked(qdp_taint **list);
/* Notes that work in `lane` depends on these checks. */
bool qdp_taints_reach_lane_locked(const qdp_taint *list, uint64_t lane);

/* Each gives QDP_EDATA for the oldest unseen error of a set, and counts the whole set as seen. */
qdp_status qdp_raise_taints(qdp_taint **list, qdp_error *err); /* waits for them, frees the list */
qdp_status qdp_raise_on_lane(uint64_t lane, qdp_error *err);
qdp_status qdp_raise_on_device(const qdp_device *device, qdp_error *err);
/* Makes sure that these checks raise nothing. */
void qdp_taints_dismiss(const qdp_taint *list);

/* Whether a check in the list, done by now, kept a bad row that overlaps `row`. */
bool qdp_taints_kept_bad_row_locked(const qdp_taint *list, const qdp_region *row);
bool qdp_taints_keep_bad_rows_locked(const qdp_taint *list);

#endif
