#include "engine/gram/stripes.h"

enum {
    /* Two blocks of this many rows fit a multiprocessor, and so do four of the smallest. */
    MOST_ROWS_OF_TWO = 96,
    /* Parts of fewer stripes would differ too much in length. */
    LEAST_STRIPES = 8,
    /* A matrix that runs in several waves gains only with longer parts. */
    LEAST_STRIPES_IN_WAVES = 60,
    /* Fewer parts gain nothing, and would leave the card idle if memory made the tiles small. */
    LEAST_PARTS_IN_WAVES = 32,
};

/* The blocks of a matrix must fill this share of their waves. */
static const double LEAST_FILLED = 0.9;

/* Chooses a number of parts whose blocks fill whole waves, or returns 0. Long states have a part
 * for each multiprocessor, which suits any tile. Shorter ones have fewer, chosen for `tile`. */
static int64_t parts_in_waves(int64_t length, int64_t tile, int64_t processors) {
    if (qdp_parts_of(length, processors * QDP_STRIPE) >= LEAST_STRIPES_IN_WAVES) return processors;
    const int64_t most = length / QDP_STRIPE / LEAST_STRIPES_IN_WAVES;
    if (!tile || most < LEAST_PARTS_IN_WAVES) return 0;
    const int64_t blocks = qdp_parts_of(tile, QDP_LARGEST_BLOCK);
    const int64_t places = qdp_most(1, most * blocks / processors) * processors;
    const int64_t parts = places / blocks;
    return (double)(parts * blocks) >= LEAST_FILLED * (double)places ? parts : 0;
}

void qdp_plan_stripes(const qdp_products *p, int64_t tile, const qdp_traits *traits,
                      qdp_inner_plan *plan) {
    if (p->dtype != QDP_COMPLEX128 || qdp_least(p->rows, p->columns) > QDP_FEW_COLUMNS ||
        traits->shared_bytes < QDP_STRIPED_SHARED_BYTES)
        return;
    const int64_t more = qdp_most(p->rows, p->columns);
    const int64_t resident = more <= QDP_SMALLEST_BLOCK ? 4 : more <= MOST_ROWS_OF_TWO ? 2 : 1;
    const int64_t parts = more <= QDP_LARGEST_BLOCK
                              ? resident * traits->processors
                              : parts_in_waves(p->length, tile, traits->processors);
    if (!parts) return;
    const int64_t stripes = qdp_parts_of(p->length, parts * QDP_STRIPE);
    if (stripes < LEAST_STRIPES) return;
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
