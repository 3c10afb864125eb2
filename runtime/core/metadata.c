/* The map from an allocation's rows to their metadata. */
#include "core/metadata.h"

#include <stdlib.h>
#include <string.h>

#include "base/intervals.h"
#include "core/region.h"

/* Evenly spaced rows of one allocation that carry the same metadata. Neighbours are joined, so a
 * view has metadata only if one span holds all of its rows. */
typedef struct qdp_meta_span {
    qdp_interval interval;
    qdp_layout rows; /* in the order of their addresses */
    qdp_region region;
    qdp_meta *meta;
    qdp_meta_map *map;
    LIST_ENTRY(qdp_meta_span) link;
} qdp_meta_span;

/* The spans of all allocations, by address and guarded by the core's lock. Foreign memory may be
 * the same memory as any other allocation, as when an export comes back through another library.
 * So a write clears the metadata at its addresses, whichever allocation that belongs to. */
static qdp_interval *all_spans;

qdp_meta *qdp_meta_create(const char *json) {
    const size_t bytes = strlen(json) + 1;
    qdp_meta *meta = malloc(sizeof *meta + bytes);
    if (!meta) return NULL;
    atomic_init(&meta->references, 1);
    memcpy(meta->json, json, bytes);
    return meta;
}

qdp_meta *qdp_meta_retain(qdp_meta *meta) {
    if (meta) meta->references++;
    return meta;
}

void qdp_meta_release(qdp_meta *meta) {
    if (meta && --meta->references == 0) free(meta);
}

/* ---- Rows ---- */

static int64_t count_of(const qdp_layout *rows) { return rows->shape.dims[0]; }

static int64_t step_of(const qdp_layout *rows) {
    return rows->strides[0] * (int64_t)qdp_dtype_size(rows->dtype);
}

static int64_t distance(const qdp_layout *from, const qdp_layout *to) {
    return (int64_t)((uintptr_t)to->data - (uintptr_t)from->data);
}

static qdp_layout some_of(qdp_layout rows, int64_t first, int64_t count) {
    rows.data = (char *)rows.data + first * step_of(&rows);
    rows.shape.dims[0] = count;
    return rows;
}

/* The distinct rows of a view that is not empty, with a positive step. */
static qdp_layout ascending(qdp_layout rows) {
    if (rows.strides[0] < 0) rows = some_of(rows, count_of(&rows) - 1, count_of(&rows));
    if (rows.strides[0] == 0) rows.shape.dims[0] = 1;
    rows.strides[0] = rows.strides[0] ? llabs(rows.strides[0]) : 1;
    return rows;
}

/* Whether a row of `a` has the same dtype, shape and strides as a row of `b`. */
static bool are_alike(const qdp_layout *a, const qdp_layout *b) {
    bool alike = a->dtype == b->dtype && a->shape.ndim == b->shape.ndim;
    for (int axis = 1; alike && axis < a->shape.ndim; axis++)
        alike = a->shape.dims[axis] == b->shape.dims[axis] &&
                (a->shape.dims[axis] == 1 || a->strides[axis] == b->strides[axis]);
    return alike;
}

static bool are_among(const qdp_layout *some, const qdp_layout *all) {
    const int64_t step = step_of(all), first = distance(all, some);
    const int64_t last = first + (count_of(some) - 1) * step_of(some);
    return are_alike(some, all) && first >= 0 && first % step == 0 && last / step < count_of(all) &&
           (count_of(some) == 1 || step_of(some) % step == 0);
}

static bool are_followed_by(const qdp_layout *rows, const qdp_layout *next) {
    return distance(rows, next) == count_of(rows) * step_of(rows) &&
           step_of(rows) == step_of(next) && are_alike(rows, next);
}

/* ---- Spans ---- */

static bool insert_span(qdp_meta_map *map, qdp_layout rows, qdp_meta *meta) {
    qdp_meta_span *span = malloc(sizeof *span);
    if (!span) return false;
    *span = (qdp_meta_span){
        .rows = rows, .region = qdp_region_of(&rows), .meta = qdp_meta_retain(meta), .map = map};
    qdp_intervals_add(&all_spans, &span->interval, span->region.start, span->region.end);
    LIST_INSERT_HEAD(map, span, link);
    return true;
}

static void drop_span(qdp_meta_span *span) {
    qdp_intervals_remove(&all_spans, &span->interval);
    LIST_REMOVE(span, link);
    qdp_meta_release(span->meta);
    free(span);
}

/* Replaces a span with its rows before `written` and those after. False when out of memory. */
static bool cut_span(qdp_meta_span *span, const qdp_region *written) {
    const int64_t count = count_of(&span->rows), step = step_of(&span->rows);
    const qdp_region *all = &span->region;
    const int64_t before = written->start > all->start ? (int64_t)(written->start - all->start) : 0;
    const int64_t after = written->end < all->end ? (int64_t)(all->end - written->end) : 0;
    const int64_t row_bytes = (int64_t)(all->end - all->start) - (count - 1) * step;
    const int64_t head = before < row_bytes ? 0 : (before - row_bytes) / step + 1;
    const int64_t tail = after < row_bytes ? 0 : (after - row_bytes) / step + 1;
    const bool complete =
        (!head || insert_span(span->map, some_of(span->rows, 0, head), span->meta)) &&
        (!tail || insert_span(span->map, some_of(span->rows, count - tail, tail), span->meta));
    drop_span(span);
    return complete;
}

/* Adds rows that take up `region`, and joins them with their neighbours. */
static bool add_span(qdp_meta_map *map, qdp_layout rows, const qdp_region *region, qdp_meta *meta) {
    const uintptr_t step = (uintptr_t)step_of(&rows);
    const uintptr_t start = region->start > step ? region->start - step : 0;
    QDP_EACH_INTERVAL(qdp_meta_span, span, all_spans, start, region->end + step) {
        const bool precedes = are_followed_by(&span->rows, &rows);
        if (span->map != map || !(precedes || are_followed_by(&rows, &span->rows)) ||
            strcmp(span->meta->json, meta->json) != 0)
            continue;
        if (precedes) rows.data = span->rows.data;
        rows.shape.dims[0] += count_of(&span->rows);
        drop_span(span);
    }
    return insert_span(map, rows, meta);
}

void qdp_meta_map_free_locked(qdp_meta_map *map) {
    for (qdp_meta_span *span = LIST_FIRST(map), *next; span; span = next) {
        next = LIST_NEXT(span, link);
        drop_span(span);
    }
}

qdp_meta *qdp_meta_map_find_locked(const qdp_meta_map *map, const qdp_layout *view) {
    if (LIST_EMPTY(map)) return NULL;
    const qdp_layout rows = ascending(*view);
    const uintptr_t first = (uintptr_t)rows.data;
    QDP_EACH_INTERVAL(qdp_meta_span, span, all_spans, first, first + 1) {
        if (span->map == map && are_among(&rows, &span->rows)) return span->meta;
    }
    return NULL;
}

bool qdp_meta_map_set_locked(qdp_meta_map *map, const qdp_layout *view, qdp_meta *meta) {
    const qdp_region written = qdp_region_of(view);
    const qdp_layout rows = ascending(*view);
    bool complete = true, has_it = false; /* as when a loop writes to the same `out` */
    QDP_EACH_INTERVAL(qdp_meta_span, span, all_spans, written.start, written.end) {
        if (span->map == map && span->meta == meta && are_among(&rows, &span->rows)) has_it = true;
        else if (qdp_regions_overlap(&span->region, &written)) complete &= cut_span(span, &written);
    }
    return complete && (!meta || has_it || add_span(map, rows, &written, meta));
}
