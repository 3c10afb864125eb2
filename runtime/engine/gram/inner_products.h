/* The squared overlaps of two tiles of states on a GPU. */
#pragma once

#include "engine/states.h"
#include "kernels/inner.h"

typedef struct {
    qdp_dtype dtype;
    int64_t width;   /* the amplitudes after the first `width` are zero */
    bool real;       /* the imaginary parts are zero */
    bool normalised; /* the states are known to have norm 1 */
    /* The products with up to this many other states gain from running beside the encode. */
    int beside_encode;
    /* The parts of the sum that the engine's QDP_READ_OVERLAP gives, or 0 if it has no such
     * reading. */
    int64_t unwritten_parts;
} qdp_states_shape;

/* The tiles that suit a large set and a few rows. `tile` is 0 for any other matrix. */
typedef struct {
    int64_t tile;
    bool two_streams;
} qdp_passing;

/* The plan depends on this and never on the real tiles, so free memory changes no bit. */
typedef struct {
    int64_t rows, columns;
    bool same_set;
    double tolerance;
    qdp_passing passing;
} qdp_whole_matrix;

qdp_inner_plan qdp_plan_inner_products(const qdp_states_shape *shape, const qdp_whole_matrix *whole,
                                       const qdp_traits *traits);
double qdp_inner_products_scratch(const qdp_states_shape *shape, const qdp_inner_plan *plan,
                                  int64_t rows, int64_t columns);
/* Enqueues the kernels that write the tile of `given`, whose states the work has declared. With
 * `shares_card`, they leave room for an encode on another stream. */
qdp_status qdp_inner_products(qdp_work *work, const qdp_states_shape *shape,
                              const qdp_inner_plan *plan, const qdp_square_args *given,
                              bool shares_card, qdp_error *err);
