/* Expectations of Pauli words.
 *
 * A word flips the index bits in a mask x and takes a sign from those in a mask z, so it pairs
 * amplitude j with amplitude j ^ x. A tile is a subspace of indices, over GF(2), that contains the
 * lowest bits and the x of each of its words. Both halves of a pair are then in the same tile, so
 * one pass over the states serves all the words that share a tile. */
#pragma once

#include "kernels/rounding.h"
#include "kernels/span.h"

QDP_BEGIN_C

enum {
    QDP_PAULI_TILE_BYTES = 32 << 10,
    QDP_PAULI_MOST_TILE_BITS = 12,
    QDP_PAULI_LOW_BITS = 3, /* every tile has these bits, so it reads runs of 8 amplitudes */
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
    uint64_t basis[QDP_PAULI_MOST_TILE_BITS];
    uint64_t outside; /* the bits that number the tiles of a state */
    const qdp_probe *probes;
    int probe_count, columns;
    void *out; /* [rows, columns, tiles of a state] */
    qdp_dtype out_dtype;
} qdp_pauli_args;

QDP_DECLARE_KERNEL(pauli);

QDP_SHARED uint64_t qdp_tile_offset(const qdp_pauli_args *args, uint32_t local) {
    uint64_t offset = 0;
    for (int k = 0; k < args->tile_bits; k++)
        if (local >> k & 1) offset ^= args->basis[k];
    return offset;
}

/* Stores a probe's sums for one tile. Tiles are numbered across all rows, and `base` is the index
 * of this tile's first amplitude. */
QDP_SHARED void qdp_store_probe(const qdp_pauli_args *args, const qdp_probe *probe, int64_t tile,
                                uint64_t base, const double sums[3]) {
    const int outside_bits = args->qubits - args->tile_bits;
    const int64_t row = tile >> outside_bits, part = tile - (row << outside_bits);
    const double sign = qdp_dot(base, probe->global_z) ? -1 : 1;
    for (int i = 0; i < 3; i++)
        if (probe->column[i] >= 0)
            qdp_store_within_one(args->out, args->out_dtype,
                                 ((row * args->columns + probe->column[i]) << outside_bits) + part,
                                 sign * probe->factor[i] * sums[i]);
}

QDP_END_C
