/* Product states of a few qubits that all go through the same gates, with AVX-512.
 *
 * A lane holds one qubit of one row, so features come in by whole vectors, and a block of rows
 * stays in registers up to its stores. A block has GROUPS vectors of factors, each of them made
 * from two parts' angles. The program alone decides whether this kernel runs, so a row has the same
 * bits in any batch and layout. */
#ifndef QDP_KERNELS_CPU_PRODUCT_SHORT_H
#define QDP_KERNELS_CPU_PRODUCT_SHORT_H

#define QDP_NARROW 1
#define QDP_VECTOR_BYTES 64
#include "kernels/cpu/product_output.h"

enum {
    SHORT_QUBITS = 6,
    BLOCK_PARTS = GROUPS * PARTS,
    PART_FEATURES = 16, /* the most that a part's rows may have together */
};

/* Of one step, for each lane of a part. */
typedef struct {
    wides weights;
    words in_floats; /* the feature's place among those of the part's rows */
    __m512i in_doubles;
} step_features;

typedef struct {
    step_features features[QDP_PRODUCT_NARROW_STEPS];
    const qdp_product_factor *factor; /* the first qubit's, like the steps */
    const qdp_product_step *steps;
    const qdp_encode_args *args;
} short_job;

/* Whole blocks of rows, with no gaps between their features. */
typedef struct {
    const char *features;
    bool wide; /* they are double, and not float */
    int64_t first_row, blocks;
} stretch;

/* A row takes a power of two of lanes. Its spare ones repeat its first qubit. */
QDP_INLINE int part_rows(int qubits) { return qubits <= 2 ? WIDES / qubits : qubits <= 4 ? 2 : 1; }

QDP_TARGET_AVX512 void qdp_product_short_blocks(const short_job *job, stretch in, writer out);

#endif
