/* A loop over up to three strided views at once, and its conversion to the walks of kernels. */
#pragma once

#include "kernels/walk.h"

enum { QDP_LOOP_VIEWS = 3 };

typedef struct {
    int64_t length, strides[QDP_LOOP_VIEWS];
} qdp_loop_axis;

typedef struct {
    int axes;
    qdp_loop_axis axis[QDP_WALK_AXES]; /* the fastest first */
    int64_t start[QDP_LOOP_VIEWS];     /* the offset of each view's first item, in elements */
} qdp_loop;

int64_t qdp_loop_count(const qdp_loop *loop);
/* Drops axes of length 1, sorts the rest by their strides in view 0, and joins those that every
 * view steps through evenly. */
void qdp_loop_simplify(qdp_loop *loop);
void qdp_loop_insert(qdp_loop *loop, int at, qdp_loop_axis axis);
qdp_loop_axis qdp_loop_remove(qdp_loop *loop, int at);
/* Cuts an axis into whole tiles of `tile` items and a rest, and returns the loop over the rest,
 * which may be empty. In `loop`, the axis then runs over one tile, and the next over the tiles. */
qdp_loop qdp_loop_split(qdp_loop *loop, int at, int64_t tile);

/* Calls `launch` for pieces of the loop that are small enough for a walk, and not empty. */
typedef qdp_status qdp_loop_launch(const qdp_loop *piece, void *context, qdp_error *err);
qdp_status qdp_loop_pieces(const qdp_loop *loop, qdp_loop_launch *launch, void *context,
                           qdp_error *err);
/* The walk of one view of a piece. `data` may be NULL. */
qdp_walk qdp_loop_walk(const qdp_loop *piece, int view, void *data, qdp_dtype dtype);
