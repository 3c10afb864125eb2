/* The product-state family's program. A row's state is a product of one factor a bit: a vector of
 * two amplitudes, which starts as a constant and goes through a few steps. */
#ifndef QDP_KERNELS_PRODUCT_H
#define QDP_KERNELS_PRODUCT_H

#include "kernels/encode.h"

QDP_BEGIN_C

/* A complex 2x2 matrix, row-major, each entry as {re, im}. The program says which half is used. */
typedef union __attribute__((aligned(16))) {
    double wide[8];
    float narrow[8];
} qdp_product_matrix;

/* Where a step gets the sine and cosine of its rotation. */
typedef enum {
    QDP_FROM_ANGLE,    /* of its angle for P, and of half of it for the others */
    QDP_FROM_FEATURE,  /* the same, known to be of weight * x[feature] */
    QDP_FROM_PREVIOUS, /* the step before has the same ones */
} qdp_sine_source;

typedef enum { QDP_THEN_NOTHING, QDP_THEN_HADAMARD, QDP_THEN_MATRIX } qdp_step_ending;

/* All that a GPU reads of a common step, in one load. */
typedef struct __attribute__((aligned(16))) {
    double weight;
    int32_t feature;
    uint8_t kind;   /* a qdp_gate_kind other than QDP_GATE_FIXED */
    uint8_t source; /* a qdp_sine_source */
    uint8_t ending; /* a qdp_step_ending */
} qdp_step_head;

/* A rotation, and then the fixed gates up to the next one. */
typedef struct {
    qdp_step_head head;
    qdp_angle angle;
    qdp_product_matrix matrix; /* of those gates, whatever the ending */
} qdp_product_step;

typedef struct {
    qdp_product_matrix start; /* its first row is the vector before any step */
    int32_t first_step, step_count;
} qdp_product_factor;

/* A step in float errs by up to 1e-7, and equal steps err alike. This many stay within the 2e-6 of
 * complex64; with more, the qubits or the gates are many enough to hide double precision. */
enum { QDP_PRODUCT_NARROW_STEPS = 16 };

/* The head of one block. Offsets are in bytes from its start. */
typedef struct __attribute__((aligned(16))) {
    size_t steps_offset, ops_offset;
    int64_t work; /* a rough count of the instructions in a row's longest factor */
    bool bits;
    bool formulas; /* some step is QDP_FROM_ANGLE */
    bool narrow;   /* factors are made in float, and not in double */
} qdp_product_program;

typedef struct {
    const qdp_product_factor *factors; /* by bit */
    const qdp_product_step *steps;
    const qdp_op *ops;
    bool bits;
} qdp_product_tables;

/* The tables of `program`, as they lie in its copy at `base`. */
static inline qdp_product_tables qdp_product_tables_at(const qdp_product_program *program,
                                                       const void *base) {
    const char *bytes = (const char *)base;
    const qdp_product_tables tables = {(const qdp_product_factor *)(bytes + sizeof *program),
                                       (const qdp_product_step *)(bytes + program->steps_offset),
                                       (const qdp_op *)(bytes + program->ops_offset),
                                       program->bits};
    return tables;
}

QDP_DECLARE_KERNEL(product);

QDP_END_C
#endif
