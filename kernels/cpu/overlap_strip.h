/* Writes a tile of the matrix a strip at a time, so that its mirror image gets whole cache lines.
 */
#pragma once

#include "kernels/overlap.h"

enum { QDP_STRIP_ROWS = 32, QDP_NARROW_COLUMNS = 48 };

/* Up to QDP_STRIP_ROWS rows of entries, and their place in the tile. */
typedef struct {
    int64_t top, left, rows, columns;
    double *entries;
    int64_t pitch;
} qdp_overlap_strip;

/* The first entry of a row that is needed. Those before it lie below the diagonal of a triangle. */
static inline int64_t qdp_strip_start(const qdp_square_args *args, const qdp_overlap_strip *strip,
                                      int64_t row) {
    return args->triangle ? qdp_most(0, strip->top + row - strip->left) : 0;
}

/* The kernels' vectors run along a row, so a matrix with a few columns is better transposed. */
static inline bool qdp_is_narrow(int64_t rows, int64_t columns) {
    return columns < rows && columns < QDP_NARROW_COLUMNS;
}

/* qdp_snap_overlap and qdp_store_overlap for each entry. It changes the entries. */
void qdp_store_strip(const qdp_square_args *args, const qdp_overlap_strip *strip);

/* The `square` kernel for QDP_FROM_STATES. */
void qdp_square_states(const qdp_square_args *args);
