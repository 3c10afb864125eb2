/* The squared overlaps of two tiles of states on a GPU. docs/measurement-methods.md explains them.
 */
#pragma once

#include "kernels/overlap.h"

QDP_BEGIN_C

/* Lifts values below 2 to the top of float16's range, so that their low halves stay normal. */
#define QDP_HALF_SCALE 16384.0

enum {
    QDP_LINE_BYTES = 128,     /* tensor cores take the states in lines of this length */
    QDP_LONGEST_PART = 32768, /* the amplitudes that are summed in the states' precision */
    /* Shorter states leave the time to writing the matrix, where small blocks do better. */
    QDP_LEAST_LONG_LENGTH = 64,
    QDP_FEW_COLUMNS = 32,         /* memory bounds the products with this many in complex128 */
    QDP_UNSCALED_CAPABILITY = 80, /* older cards have no fast TF32 */
    /* What a card must have for `warpgroups`. */
    QDP_WARPGROUP_CAPABILITY = 90,
    QDP_WARPGROUP_SHARED_BYTES = 130 << 10,
    /* The amplitudes of a stripe, and what a card must have for `striped`. */
    QDP_STRIPE = 128,
    QDP_STRIPED_SHARED_BYTES = 202 << 10,
};

typedef enum {
    QDP_INNER_PLAIN,    /* a warp multiplies a few states with ordinary instructions */
    QDP_INNER_TENSOR,   /* tensor cores, to the states' precision */
    QDP_INNER_UNSCALED, /* the same for complex64 of unknown norms, with no pass to find them */
    QDP_INNER_ROUNDED,  /* tensor cores, on states that `round_states` has made */
    /* One set is a single row. The engine multiplies the other's states by that one's as it makes
       them, and only the sum of the parts is left to do. */
    QDP_INNER_UNWRITTEN,
} qdp_inner_method;

/* What decides the order of an entry's sums, and so its bits. */
typedef struct {
    qdp_inner_method method;
    bool paired;                /* the states are real, and `pair_reals` has halved their length */
    bool transposed;            /* the rows and the columns change places */
    bool warpgroups;            /* takes the kernel for Hopper, whose blocks always have 128 rows */
    int64_t part_length, parts; /* a state is cut into parts, whose sums are added in float64 */
    int unwritten_set;          /* for that method: 0 for the rows, 1 for the columns */
    bool striped; /* the parts take stripes in turn, and `part_length` is whole stripes */
} qdp_inner_plan;

/* A thread block's entries. engine/gram/blocks.c lists the shapes, which change no bit. In a
 * striped plan it may have any number of rows up to 128. */
typedef struct {
    int rows, columns;
} qdp_block_shape;

/* The states are aligned to 16 bytes. Where qdp_sums_in_scratch, square.states.scratch has room for
 * [parts, rows, columns] complex numbers of their dtype. For unwritten states it holds the parts
 * already, as [rows, columns, parts].
 *
 * For complex64 with QDP_INNER_TENSOR, square.a and square.b hold the states' squared norms, or are
 * NULL where those are 1. For rounded states they hold the factors from `round_states`. */
typedef struct {
    qdp_square_args square;
    qdp_inner_plan plan;
    qdp_block_shape block;
    bool shares_card; /* with few columns, it leaves most of the card to other kernels */
} qdp_inner_args;

/* Whether the products go through square.states.scratch, and a second kernel finishes them. */
QDP_SHARED bool qdp_sums_in_scratch(const qdp_square_args *square, const qdp_inner_plan *plan) {
    return plan->parts > 1 || qdp_keeps_products(square);
}

/* Finds the squared norms of the states of two tiles, the second of which may be empty. */
typedef struct {
    const void *states[2];
    int64_t rows[2];
    qdp_dtype dtype;
    int64_t length; /* which is the pitch, and is even */
    double *out;    /* those of the first tile, and then those of the second */
} qdp_state_norms_args;

/* Rounds states to float16. A factor restores a rounded state to the norm of the original. */
typedef struct {
    const void *states;
    qdp_dtype dtype;
    int64_t rows, pitch, length;
    const double *norms; /* squared, or NULL where they are 1 */
    void *out;           /* [rows, out_pitch] amplitudes: of each four, the real parts come first */
    int64_t out_pitch;
    double *factors;
} qdp_round_states_args;

/* Makes one complex number of every two amplitudes of real states. The real part of the inner
 * product of two such states is that of the originals. */
typedef struct {
    const void *states;
    qdp_dtype dtype;
    int64_t rows, pitch;
    void *out; /* [rows, out_pitch] */
    int64_t out_pitch;
} qdp_pair_reals_args;

QDP_DECLARE_GPU_KERNEL(inner);
QDP_DECLARE_GPU_KERNEL(pair_reals);
QDP_DECLARE_GPU_KERNEL(round_states);
QDP_DECLARE_GPU_KERNEL(state_norms);

QDP_END_C
