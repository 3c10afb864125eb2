/* How the overlaps of two tiles of rows are found. An engine chooses a method, and tiles.c drives
 * it: each tile of rows becomes an operand, and each pair of operands a tile of the matrix. */
#pragma once

#include "engine/gram/inner_products.h"
#include "engine/summaries.h"
#include "kernels/chain.h"

/* The largest error of an entry where no `tolerance` is given. */
#define QDP_SINGLE_BOUND 2e-5
#define QDP_DOUBLE_BOUND 1e-12

typedef struct qdp_overlaps qdp_overlaps;

/* What a method keeps of one tile of rows. It is empty when zeroed. */
typedef struct {
    qdp_buffer *memory; /* used again for the next tile */
    qdp_buffer *view;   /* the part that holds this tile */
} qdp_operand;

/* `tile` is the number of rows in a full tile. */
typedef struct {
    /* The device memory that the operand takes for each row of this set. */
    double (*row_bytes)(const qdp_overlaps *overlaps, const qdp_buffer *set);
    /* The scratch of `make_operand` or of one tile of the matrix. */
    double (*scratch_bytes)(const qdp_overlaps *overlaps, int64_t rows, int64_t columns);
    /* Sets operand->view, which is NULL on entry. */
    qdp_status (*make_operand)(const qdp_overlaps *overlaps, qdp_buffer *rows, int64_t tile,
                               qdp_encode_options options, qdp_operand *operand, qdp_error *err);
    /* Declares two operands as read, and tells `square` where they are. */
    qdp_status (*read)(qdp_work *work, const qdp_overlaps *overlaps, qdp_buffer *a, qdp_buffer *b,
                       qdp_square_args *square, qdp_error *err);
    /* Enqueues the tile. It is NULL where the kernels of overlap.h and inner.h do that. */
    qdp_status (*multiply)(qdp_work *work, const qdp_overlaps *overlaps,
                           const qdp_square_args *square, qdp_error *err);
} qdp_overlap_method;

struct qdp_overlaps {
    qdp_device *device;
    qdp_encoder *encoder; /* a reference of its own; NULL where the rows are states already */
    int64_t width;        /* of the rows of both sets */
    bool complex_rows;    /* of either set */
    double tolerance;     /* as in qdp_gram_options */
    /* The engine completes the rest. It may also exchange the encoder for a cheaper one. */
    const qdp_overlap_method *method;
    qdp_states_shape states; /* for the two methods of by_states.c */
    qdp_summary summary;     /* for that of by_summaries.c */
    qdp_sweep sweep;         /* for that of the chain engine */
    double chain_cost;       /* likewise; see qdp_chain_cost */
    bool spreads_encodes;    /* by_states.c may borrow more streams; gram.c sets it */
    qdp_inner_plan inner;    /* for states on a GPU, and unwritten ones; tiles.c sets it */
    qdp_sum_order order;     /* likewise, for other states on the CPU */
};

extern const qdp_overlap_method qdp_by_given_states, qdp_by_encoded_states, qdp_by_summaries,
    qdp_by_chain;

/* The work for an entry, in products of amplitudes. */
static inline double qdp_overlap_depth(const qdp_overlaps *overlaps) {
    return fmax((double)qdp_most(overlaps->states.width, overlaps->summary.length),
                overlaps->chain_cost);
}

/* A `plan_overlaps` for the engines that have summaries. */
qdp_status qdp_plan_by_summaries(qdp_overlaps *overlaps, qdp_error *err);
