/* The regions of views, and how two of them relate. */
#include "core/region.h"

#include <stdlib.h>

qdp_region qdp_region_of(const qdp_layout *layout) {
    const int64_t size = (int64_t)qdp_dtype_size(layout->dtype);
    int64_t lowest = 0, span = 1, row_span = 1, row_count = 1;
    bool compact_rows = true;
    for (int axis = layout->shape.ndim - 1; axis >= 0; axis--) {
        const int64_t length = layout->shape.dims[axis], stride = layout->strides[axis];
        if (length == 0) return (qdp_region){0};
        if (stride < 0) lowest += (length - 1) * stride;
        span += (length - 1) * llabs(stride);
        if (axis == 0) break;
        compact_rows &= length == 1 || llabs(stride) == row_count;
        row_count *= length;
        row_span = span;
    }
    qdp_region region = {.start = (uintptr_t)layout->data + (uintptr_t)(lowest * size)};
    region.end = region.start + (uintptr_t)(span * size);
    const int64_t pitch = layout->shape.dims[0] > 1 ? llabs(layout->strides[0]) : row_span;
    if (pitch > row_span) {
        region.pitch = (uintptr_t)(pitch * size);
        region.run = (uintptr_t)(row_span * size);
    }
    region.solid = compact_rows && pitch >= row_span;
    return region;
}

/* The offset of b's start within a pitch of a. */
static uintptr_t phase(const qdp_region *a, const qdp_region *b) {
    return (b->start % a->pitch + a->pitch - a->start % a->pitch) % a->pitch;
}

/* The length of b's runs, seen from a. With another pitch than a's, all of b counts as one run. */
static uintptr_t run_within(const qdp_region *a, const qdp_region *b) {
    return b->pitch == a->pitch ? b->run : b->end - b->start;
}

static bool lies_in_gaps(const qdp_region *a, const qdp_region *b) {
    return a->pitch && phase(a, b) >= a->run && phase(a, b) + run_within(a, b) <= a->pitch;
}

bool qdp_regions_overlap(const qdp_region *a, const qdp_region *b) {
    return a->start < b->end && b->start < a->end && !lies_in_gaps(a, b) && !lies_in_gaps(b, a);
}

bool qdp_region_contains(const qdp_region *outer, const qdp_region *inner) {
    if (inner->start < outer->start || inner->end > outer->end) return false;
    return !outer->pitch || phase(outer, inner) + run_within(outer, inner) <= outer->run;
}
