/* Estimates how long a Gram matrix takes, which decides how its caller waits for it. */
#include "engine/gram/tiles.h"

/* A core takes up to about a tenth of a second for this many products. */
static const double BRIEF_PRODUCTS = 0x1p28;
/* The same for a GPU, where making one amplitude takes about as long as 256 products. */
static const double BRIEF_GPU_PRODUCTS = 0x1p41, GPU_AMPLITUDE_PRODUCTS = 256;
/* Storing an entry, and working out a row's angle, take about as long as this many products. */
enum { ENTRY_PRODUCTS = 16, ANGLE_PRODUCTS = 256 };

/* A generous estimate of the work for the operand of one row, in products of amplitudes. */
static double products_of_row(const qdp_overlaps *overlaps) {
    const qdp_plan *plan =
        overlaps->encoder ? qdp_encoder_get_config(overlaps->encoder)->plan : NULL;
    const double width = (double)overlaps->states.width;
    if (!plan) return ENTRY_PRODUCTS * width;
    const double angles = (double)plan->gate_count + plan->addend_count + plan->op_count;
    return ANGLE_PRODUCTS * angles + overlaps->chain_cost +
           2 * width * (double)plan->layer_count * plan->qubits;
}

/* Pinned memory may have to wait for a GPU, which can take any time. */
bool qdp_tiles_are_brief(const qdp_tiles *tiles, const qdp_buffer *matrix) {
    if (!qdp_is_pageable(matrix) || !qdp_is_pageable(tiles->sets[0].rows) ||
        !qdp_is_pageable(tiles->sets[1].rows))
        return false;
    const qdp_overlaps *overlaps = &tiles->overlaps;
    const double rows = (double)qdp_least(tiles->tile, tiles->rows);
    const double columns = (double)qdp_least(tiles->tile, tiles->columns);
    const double depth = qdp_overlap_depth(overlaps);
    const double entry = depth + ENTRY_PRODUCTS + (tiles->options.shots ? ANGLE_PRODUCTS : 0);
    return rows * columns * entry + (rows + columns) * products_of_row(overlaps) <= BRIEF_PRODUCTS;
}

bool qdp_tiles_are_soon_done(const qdp_tiles *tiles) {
    if (!tiles->rows || !tiles->columns) return false;
    if (tiles->tile >= qdp_most(tiles->rows, tiles->columns)) return true;
    const qdp_overlaps *overlaps = &tiles->overlaps;
    const double rows = (double)tiles->rows, columns = (double)tiles->columns;
    const double depth = qdp_overlap_depth(overlaps);
    const bool encodes_once =
        tiles->keeps_columns || qdp_least(tiles->rows, tiles->columns) <= tiles->tile;
    return qdp_is_gpu(tiles->device) && encodes_once &&
           (rows * columns + GPU_AMPLITUDE_PRODUCTS * (rows + columns)) *
                   (depth + ENTRY_PRODUCTS) <=
               BRIEF_GPU_PRODUCTS;
}
