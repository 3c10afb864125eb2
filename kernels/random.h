/* Random numbers that depend only on a seed and a position, so any thread can compute any one. */
#pragma once

#include "base/hash.h"

/* The number at `position` in the seed's sequence, in [0, 1). It is the same on every device. */
QDP_SHARED double qdp_uniform(uint64_t seed, uint64_t position) {
    const uint64_t step = UINT64_C(0x9e3779b97f4a7c15);
    return (double)(qdp_mix(qdp_mix(seed + step) + (position + 1) * step) >> 11) * 0x1p-53;
}
