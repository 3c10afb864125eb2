/* Random numbers that depend only on a seed and a position, so any thread can compute any one. */
#pragma once

#include "base/hash.h"

/* The number at `position` in the seed's sequence, in [0, 1). It is the same on every device. */
QDP_SHARED double qdp_uniform(uint64_t seed, uint64_t position) {
    const uint64_t step = UINT64_C(0x9e3779b97f4a7c15);
    return (double)(qdp_mix(qdp_mix(seed + step) + (position + 1) * step) >> 11) * 0x1p-53;
}

/* The seed of an independent sequence, one for each `place`. */
QDP_SHARED uint64_t qdp_subkey(uint64_t key, int64_t place) {
    return qdp_mix(qdp_mix(~key) + (uint64_t)place * UINT64_C(0x9e3779b97f4a7c15));
}

/* The shots of a batch. A row's draws depend on its number, and not on its place in the batch. */
typedef struct {
    int64_t rows, shots;
    uint64_t seed;
    int64_t first_row;
    const int64_t *numbers; /* of the rows, or NULL if they count up from `first_row` */
} qdp_draws;

QDP_SHARED uint64_t qdp_row_key(const qdp_draws *draws, int64_t row) {
    const int64_t number = draws->numbers ? draws->numbers[row] : draws->first_row + row;
    return qdp_mix(draws->seed) ^ qdp_mix(~(uint64_t)number);
}
