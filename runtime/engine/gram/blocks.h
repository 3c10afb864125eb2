/* Cuts a matrix of products on tensor cores into blocks, and its states into parts. */
#pragma once

#include "kernels/inner.h"

enum {
    QDP_SMALLEST_BLOCK = 16,
    QDP_LARGEST_BLOCK = 128,
    QDP_LONGEST_STAGE = 64, /* of any kernel, in amplitudes */
};

typedef struct {
    int64_t rows, columns, length;
    bool triangle;
    qdp_dtype dtype;     /* of the sums */
    int64_t part_length; /* 0 where it is still to be chosen */
} qdp_products;

typedef struct {
    qdp_block_shape block;
    int64_t part_length;
    bool transposed;
    double time; /* an estimate, which is good only for comparing the cuts of one matrix */
} qdp_cut;

static inline int64_t qdp_whole_stages(int64_t length) {
    return qdp_parts_of(length, QDP_LONGEST_STAGE) * QDP_LONGEST_STAGE;
}

qdp_cut qdp_cut_products(const qdp_products *p, const qdp_traits *traits);
/* The same, but it exchanges the rows and the columns if that is faster. */
qdp_cut qdp_cut_either_way(const qdp_products *p, const qdp_traits *traits);
