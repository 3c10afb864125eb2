/* The inner products of two tiles of states, by real matrix products. */
#ifndef QDP_ENGINE_GRAM_INNER_PRODUCTS_H
#define QDP_ENGINE_GRAM_INNER_PRODUCTS_H

#include "engine/measure/states.h"
#include "kernels/overlap.h"

typedef struct {
    qdp_dtype dtype;
    int64_t width;   /* the amplitudes of a state that may not be zero */
    bool real;       /* the imaginary parts are zero */
    bool normalised; /* known to be */
} qdp_product_shape;

/* The scratch for two tiles of `rows` states, but for the BLAS library's. */
double qdp_products_scratch(const qdp_device *device, const qdp_product_shape *shape, int64_t rows);
/* Enqueues the products, and fills in what `square` needs to read them. With b == a, one triangle.
 */
qdp_status qdp_products(qdp_work *work, const qdp_product_shape *shape, const qdp_states *a,
                        const qdp_states *b, qdp_square_args *square, qdp_error *err);

#endif
