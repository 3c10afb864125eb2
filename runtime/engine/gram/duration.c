/* Estimates how long a Gram matrix takes, which decides how its caller waits for it. */
#include <inttypes.h>

#include "core/device.h"
#include "engine/encoder.h"
#include "engine/gram/tiles.h"

/* A core takes up to about a tenth of a second for this many products. */
static const double BRIEF_PRODUCTS = 0x1p28;
/* The same for a GPU. */
static const double BRIEF_GPU_PRODUCTS = 0x1p41;
/* Making one amplitude takes about as long as this many products. */
static const double AMPLITUDE_PRODUCTS = 256;
/* Storing an entry, and working out a row's angle, take about as long as this many products. */
enum { ENTRY_PRODUCTS = 16, ANGLE_PRODUCTS = 256 };
/* A fast core, and a fast GPU, take a minute for this many products. */
static const double CORE_MINUTE = 0x1p41, GPU_MINUTE = 0x1p50;
/* With fewer qubits, it is plainly the rows that make a matrix slow. */
enum { LEAST_SLOW_QUBITS = 18 };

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

static bool encodes_once(const qdp_tiles *tiles) {
    return tiles->keeps_columns || qdp_least(tiles->rows, tiles->columns) <= tiles->tile;
}

bool qdp_tiles_are_soon_done(const qdp_tiles *tiles) {
    if (!tiles->rows || !tiles->columns) return false;
    if (tiles->tile >= qdp_most(tiles->rows, tiles->columns)) return true;
    const qdp_overlaps *overlaps = &tiles->overlaps;
    const double rows = (double)tiles->rows, columns = (double)tiles->columns;
    const double depth = qdp_overlap_depth(overlaps);
    return qdp_is_gpu(tiles->device) && encodes_once(tiles) &&
           (rows * columns + AMPLITUDE_PRODUCTS * (rows + columns)) * (depth + ENTRY_PRODUCTS) <=
               BRIEF_GPU_PRODUCTS;
}

void qdp_tiles_warn_if_slow(const qdp_tiles *tiles) {
    const qdp_encoder *encoder = tiles->overlaps.encoder;
    if (tiles->overlaps.method != &qdp_by_encoded_states || !encoder->config.plan ||
        encoder->config.qubits < LEAST_SLOW_QUBITS)
        return;
    const double share = tiles->symmetric ? 0.5 : 1;
    const double entries = share * (double)tiles->rows * (double)tiles->columns;
    const double states = encodes_once(tiles) ? share * (double)(tiles->rows + tiles->columns)
                                              : entries / (double)tiles->tile;
    const double minute = qdp_is_gpu(tiles->device)
                              ? GPU_MINUTE
                              : CORE_MINUTE * qdp_device_traits(tiles->device)->processors;
    if ((entries + AMPLITUDE_PRODUCTS * states) * qdp_overlap_depth(&tiles->overlaps) < minute)
        return;
    qdp_warn("a Gram matrix of %" PRId64 " x %" PRId64 " states of %d qubits takes minutes or far "
             "longer on %s. Each qubit at least doubles the time, so use fewer features, such as "
             "a few principal components%s%s",
             tiles->rows, tiles->columns, encoder->config.qubits, qdp_device_name(tiles->device),
             encoder->why_no_chain ? ". The chain engine needs no states, but cannot run it: " : "",
             encoder->why_no_chain ? encoder->why_no_chain : "");
}
