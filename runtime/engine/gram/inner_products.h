/* The inner products of two tiles of states on a GPU, by real matrix products. */
#pragma once

#include "engine/states.h"
#include "kernels/overlap.h"

typedef struct {
    qdp_dtype dtype;
    int64_t width;   /* the amplitudes after the first `width` are zero */
    bool real;       /* the imaginary parts are zero */
    bool normalised; /* the states are known to have norm 1 */
} qdp_states_shape;

/* The scratch for two tiles of `rows` states, not counting the workspace of cuBLAS. */
double qdp_inner_products_scratch(const qdp_states_shape *shape, int64_t rows);
/* Enqueues the products, and fills in what `square` needs to read them. If b is a, it computes only
 * the upper triangle.  */
qdp_status qdp_inner_products(qdp_work *work, const qdp_states_shape *shape, const qdp_states *a,
                              const qdp_states *b, qdp_square_args *square, qdp_error *err);
