#include "engine/gram/stripes.h"

enum {
    /* Two blocks of this many rows fit a multiprocessor, and so do four of the smallest. */
    MOST_ROWS_OF_TWO = 96,
    /* Parts of fewer stripes would differ too much in length. */
    LEAST_STRIPES = 8,
    /* A matrix of several blocks runs in several waves, and gains only with longer parts. */
    LEAST_STRIPES_IN_WAVES = 60,
};

void qdp_plan_stripes(const qdp_products *p, const qdp_traits *traits, qdp_inner_plan *plan) {
    if (p->dtype != QDP_COMPLEX128 || qdp_least(p->rows, p->columns) > QDP_FEW_COLUMNS ||
        traits->shared_bytes < QDP_STRIPED_SHARED_BYTES)
        return;
    const int64_t more = qdp_most(p->rows, p->columns);
    const int64_t resident = more <= QDP_SMALLEST_BLOCK ? 4 : more <= MOST_ROWS_OF_TWO ? 2 : 1;
    const int64_t parts = resident * traits->processors;
    const int64_t stripes = qdp_parts_of(p->length, parts * QDP_STRIPE);
    if (stripes < (more <= QDP_LARGEST_BLOCK ? LEAST_STRIPES : LEAST_STRIPES_IN_WAVES)) return;
    plan->striped = true;
    plan->parts = parts;
    plan->part_length = stripes * QDP_STRIPE;
}

/* Blocks of equal height keep pace with each other, and so share the columns' states in L2. */
qdp_block_shape qdp_block_for_stripes(int64_t rows, int64_t columns) {
    if (qdp_most(rows, columns) <= QDP_SMALLEST_BLOCK)
        return (qdp_block_shape){QDP_SMALLEST_BLOCK, QDP_SMALLEST_BLOCK};
    const int64_t blocks = qdp_parts_of(rows, QDP_LARGEST_BLOCK);
    return (qdp_block_shape){(int)qdp_parts_of(rows, blocks), QDP_FEW_COLUMNS};
}
