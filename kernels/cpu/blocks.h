/* Moves items between a strided view and a compact block, on which plain vector loops can work. */
#pragma once

#include "kernels/walk.h"

/* The address of `count` items from item `first`, or NULL if they are not side by side. */
static inline void *qdp_items_in_place(const qdp_walk *walk, uint32_t first, uint32_t count) {
    const qdp_walk_axis *axis = &walk->axis[0];
    const uint32_t column = first - qdp_walk_quotient(axis, first) * axis->length;
    if (axis->stride != 1 || column + count > axis->length) return NULL;
    return (char *)walk->data +
           qdp_walk_offset(walk, 0, first) * (int64_t)qdp_dtype_size(walk->dtype);
}

/* Converts the items to `dtype`, which is float32, float64, complex64 or complex128. */
void qdp_gather_block(void *block, qdp_dtype dtype, const qdp_walk *walk, uint32_t first,
                      uint32_t count);
/* The block has the walk's dtype, which is one of those four. */
void qdp_scatter_block(const qdp_walk *walk, uint32_t first, uint32_t count, const void *block);
