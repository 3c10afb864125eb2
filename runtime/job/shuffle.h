/* A seeded permutation that is computed and never stored, so that any part of it costs no memory
 * and a shard or a resumed job can start in its middle. */
#pragma once

#include <stdint.h>

/* Writes elements [first, first + count) of the permutation of [0, size) that `key` picks. */
void qdp_permutation(uint64_t key, int64_t size, int64_t first, int64_t count, int64_t *out);
