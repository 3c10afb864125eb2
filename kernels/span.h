/* Linear algebra over GF(2). A 64-bit word is a vector, and adding is XOR. */
#pragma once

#include "kernels/kernel.h"

QDP_SHARED uint64_t qdp_bit(int position) { return (uint64_t)1 << position; }

/* The dot product, which is the parity of the bits that both words have. */
QDP_SHARED bool qdp_dot(uint64_t a, uint64_t b) {
#ifdef __CUDA_ARCH__
    return __popc((unsigned)(a & b) ^ (unsigned)((a & b) >> 32)) & 1;
#else
    return __builtin_parityll(a & b);
#endif
}

static inline int qdp_highest_bit(uint64_t vector) { return 63 - __builtin_clzll(vector); }

/* A subspace in reduced echelon form. The highest bit of a basis vector is its pivot, and no other
 * basis vector has that bit, so the pivot bits of a member are its coordinates. */
typedef struct {
    uint64_t pivots;
    int rank;
    uint64_t basis[64]; /* by pivot */
} qdp_span;

/* Adds basis vectors to `vector` until it has no pivot bit. A member of the span reduces to
 * zero. */
static inline uint64_t qdp_span_reduce(const qdp_span *span, uint64_t vector) {
    for (uint64_t rest = vector & span->pivots; rest; rest &= rest - 1)
        vector ^= span->basis[__builtin_ctzll(rest)];
    return vector;
}

/* Adds a vector to the span. Returns false if it was a member already. */
static inline bool qdp_span_add(qdp_span *span, uint64_t vector) {
    vector = qdp_span_reduce(span, vector);
    if (!vector) return false;
    const int pivot = qdp_highest_bit(vector);
    for (uint64_t rest = span->pivots; rest; rest &= rest - 1) {
        uint64_t *member = &span->basis[__builtin_ctzll(rest)];
        if (*member & qdp_bit(pivot)) *member ^= vector;
    }
    span->basis[pivot] = vector;
    span->pivots |= qdp_bit(pivot);
    span->rank++;
    return true;
}

static inline bool qdp_span_orthogonal(const qdp_span *span, uint64_t vector) {
    for (uint64_t rest = span->pivots; rest; rest &= rest - 1)
        if (qdp_dot(span->basis[__builtin_ctzll(rest)], vector)) return false;
    return true;
}

/* Writes the `rank` basis vectors, by rising pivot. */
static inline void qdp_span_list(const qdp_span *span, uint64_t *out) {
    for (uint64_t rest = span->pivots; rest; rest &= rest - 1)
        *out++ = span->basis[__builtin_ctzll(rest)];
}

/* Bit a of the result is the dot product of `mask` and vectors[a]. */
static inline uint32_t qdp_dots(uint64_t mask, const uint64_t *vectors, int count) {
    uint32_t dots = 0;
    for (int a = 0; a < count; a++) dots |= (uint32_t)qdp_dot(mask, vectors[a]) << a;
    return dots;
}

/* Spreads the low bits of `packed` over the set bits of `mask`, as x86's PDEP does. */
QDP_SHARED uint64_t qdp_deposit_bits(uint64_t packed, uint64_t mask) {
    uint64_t spread = 0;
    for (; mask && packed; mask &= mask - 1, packed >>= 1)
        if (packed & 1) spread |= mask & (0 - mask);
    return spread;
}

/* Packs together the bits of `vector` that `mask` selects, as x86's PEXT does. */
static inline uint32_t qdp_extract_bits(uint64_t vector, uint64_t mask) {
    uint32_t packed = 0;
    for (int a = 0; mask; mask &= mask - 1, a++)
        packed |= (uint32_t)(vector >> __builtin_ctzll(mask) & 1) << a;
    return packed;
}

/* The first index of a row's tile `number`: its bits, spread over those that are not pivots. */
QDP_SHARED uint64_t qdp_tile_origin(uint64_t number, uint64_t pivots) {
    while (pivots) { /* opens a gap for each run of pivots */
        const uint64_t low = pivots & (0 - pivots), past = (pivots + low) & ~pivots;
#ifdef __CUDA_ARCH__
        const int length = __popcll(past - low);
#else
        const int length = __builtin_popcountll(past - low);
#endif
        number = (number & (low - 1)) | (number & (0 - low)) << length;
        pivots &= 0 - past;
    }
    return number;
}
