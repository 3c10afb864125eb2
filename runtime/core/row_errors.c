/* The map from an allocation's bytes to the row checks that they depend on. */
#include "core/row_errors.h"

#include <stdlib.h>

/* Either some bytes and the checks that may raise for them, or a result that keeps its bad rows. */
typedef struct {
    qdp_interval interval;
    qdp_region region;
    qdp_check_set *raising;
    qdp_row_check *keeping;
    uintptr_t first_row; /* these two go with `keeping` */
    int64_t row_bytes;
} pending_error;

#define EACH_ERROR_NEAR(error, errors, region)                                                     \
    QDP_EACH_INTERVAL(pending_error, error, (errors)->tree, (region)->start, (region)->end)

static const qdp_region ALL_BYTES = {.end = UINTPTR_MAX};

qdp_status qdp_checked_result_add(qdp_checked_result **list, const qdp_checked_result *model,
                                  qdp_device *device, const qdp_checked_rows *rows,
                                  qdp_row_report *out, qdp_error *err) {
    qdp_checked_result *result = malloc(sizeof *result);
    qdp_row_check *check = result ? qdp_row_check_open(device, rows) : NULL;
    if (!check) {
        free(result);
        return qdp_no_host_memory(err);
    }
    *result = *model;
    result->check = check;
    result->next = *list;
    *list = result;
    *out = qdp_row_check_report(check);
    return QDP_OK;
}

void qdp_checked_results_free_locked(qdp_checked_result *list) {
    for (qdp_checked_result *next; list; list = next) {
        next = list->next;
        qdp_row_check_release_locked(list->check);
        free(list);
    }
}

static bool is_over(const pending_error *error) {
    return error->keeping ? !qdp_row_check_may_list_locked(error->keeping)
                          : !qdp_check_set_may_raise_locked(error->raising);
}

static void drop(qdp_row_errors *errors, pending_error *error) {
    qdp_intervals_remove(&errors->tree, &error->interval);
    errors->count--;
    qdp_check_set_release_locked(error->raising);
    qdp_row_check_release_locked(error->keeping);
    free(error);
}

/* Drops all errors that are over, each time that their number has doubled. So the work for each
 * write stays constant, and so does the memory when no row is bad. */
static void prune(qdp_row_errors *errors) {
    if (errors->count <= 2 * errors->count_when_pruned) return;
    EACH_ERROR_NEAR(error, errors, &ALL_BYTES) {
        if (is_over(error)) drop(errors, error);
    }
    errors->count_when_pruned = errors->count;
}

/* Gives NULL when out of memory. The caller sets the error's checks. */
static pending_error *add(qdp_row_errors *errors, const qdp_region *region) {
    prune(errors);
    pending_error *error = calloc(1, sizeof *error);
    if (!error) return NULL;
    error->region = *region;
    qdp_intervals_add(&errors->tree, &error->interval, region->start, region->end);
    errors->count++;
    return error;
}

bool qdp_row_errors_collect_locked(const qdp_row_errors *errors, const qdp_region *read,
                                   qdp_check_set **set) {
    EACH_ERROR_NEAR(error, errors, read) {
        if (qdp_regions_overlap(&error->region, read) &&
            !qdp_check_set_merge_locked(set, error->raising))
            return false;
    }
    return true;
}

bool qdp_row_errors_attach_locked(qdp_row_errors *errors, const qdp_region *written,
                                  qdp_check_set *set) {
    if (written->start == written->end || !qdp_check_set_may_raise_locked(set)) return true;
    pending_error *error = add(errors, written);
    if (error) error->raising = qdp_check_set_retain_locked(set);
    return error != NULL;
}

bool qdp_row_errors_keep_locked(const qdp_checked_result *result) {
    if (!result->errors || result->region.start == result->region.end ||
        !qdp_row_check_may_list_locked(result->check))
        return true;
    pending_error *error = add(result->errors, &result->region);
    if (!error) return false;
    error->keeping = qdp_row_check_retain_locked(result->check);
    error->first_row = result->first_row;
    error->row_bytes = result->row_bytes;
    return true;
}

static int64_t row_at(const pending_error *error, uintptr_t address) {
    return error->row_bytes ? (int64_t)(address - error->first_row) / error->row_bytes : 0;
}

/* Notes the rows of a checked result that are overwritten whole. They no longer count as bad. */
static void unlist_overwritten_rows(const pending_error *error, const qdp_region *written) {
    const qdp_region *all = &error->region;
    const uintptr_t step = (uintptr_t)llabs(error->row_bytes);
    if (!step || !all->solid || !qdp_regions_overlap(all, written)) return;
    const uintptr_t skipped = written->start > all->start ? written->start - all->start : 0;
    qdp_region row = {.start = all->start + skipped / step * step};
    for (; row.start < all->end && row.start < written->end; row.start += step) {
        row.end = row.start + (all->pitch ? all->run : step);
        if (qdp_region_contains(written, &row))
            qdp_row_check_unlist_locked(error->keeping, row_at(error, row.start));
    }
}

void qdp_row_errors_overwrite_locked(qdp_row_errors *errors, const qdp_region *written) {
    EACH_ERROR_NEAR(error, errors, written) {
        if (is_over(error) || (written->solid && qdp_region_contains(written, &error->region)))
            drop(errors, error);
        else if (written->solid && error->keeping) unlist_overwritten_rows(error, written);
    }
}

void qdp_row_errors_free_locked(qdp_row_errors *errors) {
    while (errors->tree) drop(errors, (pending_error *)errors->tree);
}

bool qdp_any_kept_bad_row_locked(const qdp_row_errors *errors, const qdp_region *region) {
    EACH_ERROR_NEAR(error, errors, region) {
        if (error->keeping && !is_over(error)) return true;
    }
    return false;
}

bool qdp_is_kept_bad_row_locked(const qdp_row_errors *errors, const qdp_region *row) {
    const pending_error *last = NULL;
    EACH_ERROR_NEAR(error, errors, row) {
        if (error->keeping && qdp_regions_overlap(&error->region, row) &&
            (!last || qdp_row_check_is_newer_locked(error->keeping, last->keeping)))
            last = error;
    }
    return last && qdp_row_check_lists_locked(last->keeping, row_at(last, row->start));
}
