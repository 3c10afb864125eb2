/* How a kernel finds item `i` of a strided view, in a few instructions for each axis. */
#pragma once

#include "kernels/kernel.h"

QDP_BEGIN_C

/* A launch has fewer items than this, so that an item's number fits in 31 bits with room to spare.
 * A view's axes may gain two from tiling. */
enum { QDP_WALK_ITEMS = 1 << 30, QDP_WALK_AXES = QDP_MAX_DIMS + 2 };

/* An axis, with the constants that turn a division by its length into a multiplication. */
typedef struct {
    int64_t stride;
    uint32_t length, multiplier, shift;
} qdp_walk_axis;

typedef struct {
    void *data;
    qdp_dtype dtype;
    int axes;                          /* at least 1 */
    qdp_walk_axis axis[QDP_WALK_AXES]; /* the fastest first; strides are in elements */
} qdp_walk;

static inline qdp_walk_axis qdp_walk_axis_of(int64_t length, int64_t stride) {
    uint32_t shift = 0;
    while (INT64_C(1) << shift < length) shift++;
    /* NOLINTNEXTLINE(*.DivideZero): an empty loop is never walked */
    const int64_t multiplier = (((INT64_C(1) << shift) - length) << 32) / length + 1;
    const qdp_walk_axis axis = {stride, (uint32_t)length, (uint32_t)multiplier, shift};
    return axis;
}

/* `i` divided by the axis's length. */
QDP_SHARED uint32_t qdp_walk_quotient(const qdp_walk_axis *axis, uint32_t i) {
    return ((uint32_t)((uint64_t)i * axis->multiplier >> 32) + i) >> axis->shift;
}

/* The offset of item `i` among the axes from `first` on. */
QDP_SHARED int64_t qdp_walk_offset(const qdp_walk *walk, int first, uint32_t i) {
    int64_t offset = 0;
    for (int k = first; k < walk->axes - 1; k++) {
        const uint32_t rest = qdp_walk_quotient(&walk->axis[k], i);
        offset += (int64_t)(i - rest * walk->axis[k].length) * walk->axis[k].stride;
        i = rest;
    }
    return offset + (int64_t)i * walk->axis[walk->axes - 1].stride;
}

QDP_END_C
