/* Pending row errors. Each ties row checks to the bytes that were computed from their rows, so that
 * an error is raised where the host first looks at any of those bytes. */
#pragma once

#include "base/intervals.h"
#include "core/region.h"
#include "core/row_check.h"

/* The pending row errors of one allocation. It is private, and starts as zero. */
typedef struct {
    qdp_interval *tree;
    int64_t count, count_when_pruned;
} qdp_row_errors;

/* A check, and the result of the call that it checks. A work and a graph each keep a list of these,
 * and their claims keep the result's allocation alive. */
typedef struct qdp_checked_result {
    qdp_row_check *check;
    qdp_row_errors *errors; /* of the result's allocation; NULL if they are not followed */
    qdp_region region;
    uintptr_t first_row; /* its address */
    int64_t row_bytes;   /* the step to the next row */
    struct qdp_checked_result *next;
} qdp_checked_result;

/* Adds a copy of `model` with a new check to the list, and gives the report for its kernels. */
qdp_status qdp_checked_result_add(qdp_checked_result **list, const qdp_checked_result *model,
                                  qdp_device *device, const qdp_checked_rows *rows,
                                  qdp_row_report *out, qdp_error *err);
void qdp_checked_results_free_locked(qdp_checked_result *list);

/* These three return false when out of memory. The first adds to `set` the checks that the bytes of
 * `read` depend on. The second notes that the bytes of `written` depend on `set`. The third lets a
 * result list its bad rows, if its check keeps them. */
bool qdp_row_errors_collect_locked(const qdp_row_errors *errors, const qdp_region *read,
                                   qdp_check_set **set);
bool qdp_row_errors_attach_locked(qdp_row_errors *errors, const qdp_region *written,
                                  qdp_check_set *set);
bool qdp_row_errors_keep_locked(const qdp_checked_result *result);

/* Drops the errors of bytes that are being overwritten. */
void qdp_row_errors_overwrite_locked(qdp_row_errors *errors, const qdp_region *written);
void qdp_row_errors_free_locked(qdp_row_errors *errors);

/* Whether a check with `keep_bad_rows` may list a row within `region`. */
bool qdp_any_kept_bad_row_locked(const qdp_row_errors *errors, const qdp_region *region);
/* Whether the last call that wrote `row`, and kept its bad rows, found it bad. */
bool qdp_is_kept_bad_row_locked(const qdp_row_errors *errors, const qdp_region *row);
