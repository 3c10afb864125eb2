/* A region bounds the bytes that a view may touch. They lie in [start, end), and within that range
 * in the first `run` of every `pitch` bytes. This is enough to tell apart both the row ranges and
 * the column ranges of a matrix. */
#pragma once

#include "qdp/buffer.h"

typedef struct {
    uintptr_t start, end;
    uintptr_t pitch, run; /* both 0 where nothing is skipped */
    bool solid;           /* the view touches every byte of the region */
} qdp_region;

qdp_region qdp_region_of(const qdp_layout *layout);
/* May say true for regions that only interleave. */
bool qdp_regions_overlap(const qdp_region *a, const qdp_region *b);
/* May say false where the pitches differ. */
bool qdp_region_contains(const qdp_region *outer, const qdp_region *inner);
