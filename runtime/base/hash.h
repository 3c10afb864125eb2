/* Hashes that are the same on every host. They tell jobs apart, and guard against no attacker. */
#ifndef QDP_BASE_HASH_H
#define QDP_BASE_HASH_H

#include "base/common.h"

/* SplitMix64's output function. */
QDP_SHARED uint64_t qdp_mix(uint64_t z) {
    z = (z ^ z >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ z >> 27) * UINT64_C(0x94d049bb133111eb);
    return z ^ z >> 31;
}

/* Folds `value` into `hash` with a step of SplitMix64. */
static inline uint64_t qdp_hash_number(uint64_t hash, uint64_t value) {
    return qdp_mix((hash ^ value) + 0x9e3779b97f4a7c15U);
}

/* NULL counts as empty. */
static inline uint64_t qdp_hash_text(uint64_t hash, const char *text) {
    for (; text && *text; text++) hash = qdp_hash_number(hash, (unsigned char)*text);
    return hash;
}

#endif
