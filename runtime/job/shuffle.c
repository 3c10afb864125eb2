/* A Feistel network permutes the numbers of 2 * `half` bits. Applying it until the result is below
 * `size` (cycle walking) makes that a permutation of [0, size). */
#include "job/shuffle.h"

#include "base/hash.h"

/* A network on very few bits favours some permutations. */
enum { ROUNDS = 8, LEAST_HALF_BITS = 4 };

static uint64_t feistel(const uint64_t keys[ROUNDS], int half, uint64_t x) {
    const uint64_t mask = ((uint64_t)1 << half) - 1;
    uint64_t left = x >> half, right = x & mask;
    for (int round = 0; round < ROUNDS; round++) {
        const uint64_t mixed = left ^ (qdp_hash_number(keys[round], right) & mask);
        left = right;
        right = mixed;
    }
    return left << half | right;
}

void qdp_permutation(uint64_t key, int64_t size, int64_t first, int64_t count, int64_t *out) {
    int half = LEAST_HALF_BITS;
    while (half < 32 && (uint64_t)size > (uint64_t)1 << 2 * half) half++;
    uint64_t keys[ROUNDS];
    for (int round = 0; round < ROUNDS; round++)
        keys[round] = qdp_hash_number(qdp_hash_number(0, key), (uint64_t)round);

    for (int64_t i = 0; i < count; i++) {
        uint64_t x = (uint64_t)(first + i);
        do x = feistel(keys, half, x);
        while (x >= (uint64_t)size);
        out[i] = (int64_t)x;
    }
}
