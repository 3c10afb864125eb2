/* A reading is a measurement of a tile of amplitudes that a GPU's thread block holds in shared
 * memory. The tile may have been loaded from states, or made by an encoder that never writes them.
 * The CPU's dense engine has one reading too, the overlap.
 *
 * A block holds several short states, or one tile of a long one. A thread takes a *slice* of 16
 * amplitudes into its registers at a time, and a state of fewer is padded with zeros. The slices of
 * one state that a warp holds form a *group*, whose sums are added up first. */
#pragma once

#include "kernels/encode.h"
#include "kernels/span.h"

QDP_BEGIN_C

enum {
    QDP_SLICE_BITS = 4,
    QDP_GROUP_BITS = 9,         /* of the amplitudes of a whole warp's slices */
    QDP_MOST_READING_BITS = 14, /* of a block's amplitudes */
    QDP_BATCH_WORDS = 24,       /* whose sums a warp collects in shared memory, and then adds up */
    QDP_BATCH_NUMBERS = QDP_BATCH_WORDS * (QDP_SLICE_BITS + 33), /* its terms, and then its sums */
    QDP_KEPT_WORDS = 120, /* whose sums the groups keep, before the block adds them up */
};

typedef enum {
    QDP_READ_NOTHING,
    QDP_READ_BLOCH,     /* the Bloch vectors of adjacent bits */
    QDP_READ_PARITIES,  /* words that flip nothing, from a Hadamard transform of the weights */
    QDP_READ_MARGINALS, /* the same transform over the bits that are not kept */
    QDP_READ_WORDS,     /* any words, in rounds */
    QDP_READ_OVERLAP,   /* the inner product with one other state, straight from the registers */
} qdp_reading_kind;

/* Where a word's value goes. It changes sign in the tiles whose origin has odd `global_z`. */
typedef struct {
    uint64_t global_z;
    uint16_t z; /* on the tile's coordinates, or for a term on the bits of a slice's number */
    int16_t factor;
    int32_t column;
} qdp_slot;

/* One word of a round. It sums over the bits of a slice that it does not flip, with these signs. */
typedef struct __attribute__((aligned(16))) {
    float signs[QDP_SLICE_BITS];
} qdp_word_term;

enum { QDP_WEIGHT_TERMS = 2 * QDP_SLICE_BITS };

/* A round takes slices that are spanned by four vectors, and measures the words that flip just one
 * of those, or none. Its terms follow those of the round before. For vector j, counts[2 j] of them
 * sum real parts of products and counts[2 j + 1] imaginary parts. The last ones sum weights. */
typedef struct __attribute__((aligned(16))) {
    uint16_t steps[QDP_SLICE_BITS]; /* the places of the four vectors */
    uint8_t counts[QDP_WEIGHT_TERMS + 1];
    uint8_t finished;                         /* the words of the batch that it ends, or 0 */
    uint16_t lane_place[32], group_place[32]; /* a slice starts at the XOR of one of each */
} qdp_word_round;

typedef struct {
    qdp_reading_kind kind;
    int bits;         /* a state, or its tile, takes 2^bits places */
    int outside_bits; /* a state has 2^outside_bits tiles */
    int count;        /* of the Bloch vectors, parities, kept bits or rounds */
    int first_bit;    /* of the Bloch vectors, or of kept bits that follow in order; else -1 */
    /* For each Bloch vector its number in a row, or for each bit of a marginal's column its bit. */
    uint8_t list[QDP_MOST_READING_BITS];
    const qdp_slot *slots; /* one for each parity or term */
    const qdp_word_round *rounds;
    const qdp_word_term *terms; /* followed by a batch of padding */
    const void *other; /* the state of an overlap, whose columns are the complex parts of its sum */
    int columns;
    void *out; /* [rows, columns] in the states' precision, or [rows, columns, tiles] in float64 */
} qdp_reading;

/* Reads states from memory. A tile's amplitudes are its origin plus any sum of `basis`. */
typedef struct {
    qdp_reading reading;
    const void *states; /* compact */
    qdp_dtype dtype;
    int64_t rows;
    int qubits;
    uint64_t basis[QDP_MOST_READING_BITS], pivots;
} qdp_read_states_args;

/* Reads the states of rows as an engine makes them. `encode.out` is needed only to carry
 * states of several passes from one to the next. */
typedef struct {
    qdp_reading reading;
    qdp_encode_args encode;
} qdp_read_rows_args;

QDP_DECLARE_GPU_KERNEL(read_states);
QDP_DECLARE_KERNEL(read_dense); /* the CPU has only QDP_READ_OVERLAP */
QDP_DECLARE_GPU_KERNEL(read_amplitude);

/* Where amplitude `index` of a block lies. The map is linear over GF(2), and gives any four bits
 * that differ modulo four their own banks. */
QDP_SHARED uint32_t qdp_reading_place(uint32_t index) {
    return index ^ ((index >> 4 ^ index >> 8 ^ index >> 12) & 15);
}

/* The lanes of a group are 2^this many. */
QDP_SHARED int qdp_group_lane_bits(int bits) {
    return (bits < QDP_GROUP_BITS ? bits : (int)QDP_GROUP_BITS) - QDP_SLICE_BITS;
}

/* The places of a state that a block holds whole. */
QDP_SHARED int qdp_reading_bits(int qubits) {
    return qubits > QDP_SLICE_BITS ? qubits : (int)QDP_SLICE_BITS;
}

/* The numbers that each group keeps in shared memory. An odd count spreads them over the banks. */
QDP_SHARED int qdp_group_sums(qdp_reading_kind kind, int bits) {
    if (kind == QDP_READ_BLOCH) return 3 * bits | 1;
    return kind == QDP_READ_WORDS && bits > QDP_GROUP_BITS ? QDP_KEPT_WORDS | 1 : 0;
}

/* The shared memory that a reading needs beside the 2^block_bits amplitudes of a block. */
static inline size_t qdp_sums_bytes(qdp_reading_kind kind, int bits, int block_bits,
                                    int thread_bits, qdp_dtype dtype) {
    const size_t groups = (size_t)1 << (block_bits - QDP_SLICE_BITS - qdp_group_lane_bits(bits));
    const size_t batches = kind == QDP_READ_WORDS ? (size_t)1 << (thread_bits - 5) : 0;
    return (groups * (size_t)qdp_group_sums(kind, bits) + batches * QDP_BATCH_NUMBERS) *
           qdp_dtype_size(dtype) / 2;
}

QDP_END_C
