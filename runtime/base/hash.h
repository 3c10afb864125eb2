/* The one hash function. It gives the same values on every host, and is not cryptographic. */
#pragma once

#include <string.h>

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

/* Folds the bytes in eight at a time, and then their number. */
static inline uint64_t qdp_hash_bytes(uint64_t hash, const void *bytes, size_t size) {
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, size - at < sizeof word ? size - at : sizeof word);
        hash = qdp_hash_number(hash, word);
    }
    return qdp_hash_number(hash, size);
}

/* NULL counts as an empty string. */
static inline uint64_t qdp_hash_text(uint64_t hash, const char *text) {
    return qdp_hash_bytes(hash, text, text ? strlen(text) : 0);
}
