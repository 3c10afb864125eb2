/* Expectations of Pauli words. The CPU runs these probes, and a GPU a reading made from them.
 *
 * A word flips the index bits in a mask x and takes a sign from those in a mask z, so it pairs
 * amplitude j with amplitude j ^ x. A tile is a subspace of indices, over GF(2), that contains the
 * lowest bits and the x of each of its words. Both halves of a pair are then in the same tile, so
 * one pass over the states serves all the words that share a tile. */
#pragma once

#include "kernels/reading.h"
#include "kernels/rounding.h"

QDP_BEGIN_C

enum {
    QDP_PAULI_TILE_BYTES = 32 << 10,
    QDP_PAULI_MOST_TILE_BITS = 12,
};

/* A probe takes three sums over the pairs of amplitudes a at j and b at j ^ x, where j has x's
 * highest bit clear. The terms are Re(conj(a) b), Im(conj(a) b), and |a|^2 +- |b|^2, whose sign is
 * the parity of x & z. Each term is signed by the parity of j & z.
 *
 * A word's expectation needs one of the sums, and a qubit's Bloch vector needs all three. */
typedef struct {
    uint32_t x, z; /* in the tile's coordinates; x is never 0 */
    uint64_t global_z;
    int32_t column[3]; /* the result's column for each sum, or -1 to drop it */
    float factor[3];
} qdp_probe;

typedef struct {
    const void *states; /* compact */
    qdp_dtype dtype;
    int64_t rows;
    int qubits, tile_bits;
    uint64_t basis[QDP_MOST_READING_BITS];
    uint64_t outside; /* the bits that number the tiles of a state */
    const qdp_probe *probes;
    int probe_count, columns;
    void *out; /* [rows, columns, tiles of a state] */
    qdp_dtype out_dtype;
} qdp_pauli_args;

void qdp_cpu_pauli(const void *packed);

QDP_END_C
