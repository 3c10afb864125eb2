/* The program that the product engine's kernels run. A row's state is the tensor product of one
 * factor for each qubit. A factor is a vector of two amplitudes, which starts as a constant and
 * goes through a few steps. */
#pragma once

#include "kernels/encode.h"

QDP_BEGIN_C

/* A complex 2x2 matrix, row-major, with each entry as {re, im}. The program's `narrow` says which
 * member is in use. */
typedef union __attribute__((aligned(16))) {
    double wide[8];
    float narrow[8];
} qdp_product_matrix;

/* Where a step gets the sine and cosine of its rotation. */
typedef enum {
    QDP_FROM_ANGLE,    /* from the step's angle for P, and from half of it for other gates */
    QDP_FROM_FEATURE,  /* likewise, but the angle is just weight * x[feature] */
    QDP_FROM_PREVIOUS, /* the step reuses those of the step before */
} qdp_sine_source;

typedef enum { QDP_THEN_NOTHING, QDP_THEN_HADAMARD, QDP_THEN_MATRIX } qdp_step_ending;

/* Everything that a GPU reads of a common step, packed so that it takes one load. */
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
    qdp_product_matrix matrix; /* the fixed gates as one matrix, valid for every ending */
} qdp_product_step;

typedef struct {
    qdp_product_matrix start; /* its first row is the vector before any step */
    int32_t first_step, step_count;
} qdp_product_factor;

/* The most steps that a program may have and still run in float. A step in float errs by up to
 * 1e-7, and the errors of equal steps add up, so this many stay within the bound of 2e-6 for
 * complex64. A longer program has so much other work that running in double costs little. */
enum { QDP_PRODUCT_NARROW_STEPS = 16 };

/* A program is one block of memory: this header, the factors, the steps and the ops. Offsets are in
 * bytes from the block's start. */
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

/* Finds the tables in a copy of `program` that starts at `base`, which may be on a GPU. */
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
