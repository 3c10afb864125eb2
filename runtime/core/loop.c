/* Loops over strided views. */
#include "core/loop.h"

#include <stdlib.h>

int64_t qdp_loop_count(const qdp_loop *loop) {
    int64_t count = 1;
    for (int k = 0; k < loop->axes; k++) count *= loop->axis[k].length;
    return count;
}

void qdp_loop_insert(qdp_loop *loop, int at, qdp_loop_axis axis) {
    for (int k = loop->axes++; k > at; k--) loop->axis[k] = loop->axis[k - 1];
    loop->axis[at] = axis;
}

qdp_loop_axis qdp_loop_remove(qdp_loop *loop, int at) {
    const qdp_loop_axis removed = loop->axis[at];
    loop->axes--;
    for (int k = at; k < loop->axes; k++) loop->axis[k] = loop->axis[k + 1];
    return removed;
}

static bool continues(const qdp_loop_axis *inner, const qdp_loop_axis *outer) {
    for (int view = 0; view < QDP_LOOP_VIEWS; view++)
        if (outer->strides[view] != inner->length * inner->strides[view]) return false;
    return true;
}

void qdp_loop_simplify(qdp_loop *loop) {
    const qdp_loop given = *loop;
    loop->axes = 0;
    for (int k = 0; k < given.axes; k++) {
        const qdp_loop_axis *axis = &given.axis[k];
        int at = loop->axes;
        while (at > 0 && llabs(loop->axis[at - 1].strides[0]) > llabs(axis->strides[0])) at--;
        if (axis->length != 1) qdp_loop_insert(loop, at, *axis);
    }
    for (int k = loop->axes - 1; k > 0; k--) {
        /* NOLINTNEXTLINE(*.ArrayBound): the loop has no more axes than it was given */
        if (!continues(&loop->axis[k - 1], &loop->axis[k])) continue;
        const int64_t length = qdp_loop_remove(loop, k).length;
        loop->axis[k - 1].length *= length;
    }
}

/* The loop over `count` items of one axis, from item `first`. */
static qdp_loop part_of(const qdp_loop *loop, int at, int64_t first, int64_t count) {
    qdp_loop part = *loop;
    part.axis[at].length = count;
    for (int view = 0; view < QDP_LOOP_VIEWS; view++)
        part.start[view] += first * loop->axis[at].strides[view];
    return part;
}

qdp_loop qdp_loop_split(qdp_loop *loop, int at, int64_t tile) {
    qdp_loop_axis tiles = loop->axis[at];
    const qdp_loop rest = part_of(loop, at, tiles.length / tile * tile, tiles.length % tile);
    tiles.length /= tile;
    for (int view = 0; view < QDP_LOOP_VIEWS; view++) tiles.strides[view] *= tile;
    loop->axis[at].length = tile;
    qdp_loop_insert(loop, at + 1, tiles);
    return rest;
}

qdp_status qdp_loop_pieces(const qdp_loop *loop, qdp_loop_launch *launch, void *context,
                           qdp_error *err) {
    const int64_t count = qdp_loop_count(loop);
    if (count < QDP_WALK_ITEMS) return count ? launch(loop, context, err) : QDP_OK;
    int at = loop->axes - 1;
    while (loop->axis[at].length == 1) at--;
    /* A power of two keeps the second piece as well aligned as the first. */
    const int64_t length = loop->axis[at].length;
    int64_t head = 1;
    while (2 * head < length) head *= 2;
    const qdp_loop first = part_of(loop, at, 0, head),
                   rest = part_of(loop, at, head, length - head);
    QDP_TRY(qdp_loop_pieces(&first, launch, context, err));
    return qdp_loop_pieces(&rest, launch, context, err);
}

qdp_walk qdp_loop_walk(const qdp_loop *piece, int view, void *data, qdp_dtype dtype) {
    qdp_walk walk = {.dtype = dtype, .axes = 1, .axis = {qdp_walk_axis_of(1, 0)}};
    if (data) walk.data = (char *)data + piece->start[view] * (int64_t)qdp_dtype_size(dtype);
    for (int k = 0; k < piece->axes; k++) {
        const int64_t length = piece->axis[k].length, stride = piece->axis[k].strides[view];
        qdp_walk_axis *last = &walk.axis[walk.axes - 1];
        if (length == 1) continue;
        if (last->length == 1) *last = qdp_walk_axis_of(length, stride);
        else if (stride == last->length * last->stride)
            *last = qdp_walk_axis_of(last->length * length, last->stride);
        else walk.axis[walk.axes++] = qdp_walk_axis_of(length, stride);
    }
    return walk;
}
