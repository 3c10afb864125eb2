/* The seed of a call that was given none. */
#pragma once

#include <sys/random.h>

#include "base/common.h"

/* It is below 2^53, so that every language can give it back as an option. */
static inline uint64_t qdp_fresh_seed(void) {
    uint64_t seed = (uint64_t)(qdp_now() * 1e9); /* used if getrandom fails */
    return (getrandom(&seed, sizeof seed, 0) < 0 ? ~seed : seed) & ((UINT64_C(1) << 53) - 1);
}
