/* A plan: a lowered circuit, as plain arrays that both back ends run.
 *
 * Bit k of a plan is bit k of an amplitude's index: the lowering has applied `order`. The state
 * starts as |0...0>, unless the plan has `amplitudes`. The first layer is always a matrix layer, so
 * from |0...0> a plan of one layer is a product state. */
#ifndef QDP_PLAN_H
#define QDP_PLAN_H

#include "qdp/base.h"

QDP_BEGIN_API

enum {
    QDP_PLAN_REGISTERS = 16,       /* doubles that an angle's program may use */
    QDP_MAX_ENTANGLED_QUBITS = 62, /* masks are 64 bits wide; a product plan has no such limit */
};

typedef enum {
    QDP_OP_CONSTANT, /* r[to] = constant */
    QDP_OP_FEATURE,  /* r[to] = x[a] */
    QDP_OP_ADD,      /* r[to] = r[a] + r[b], and likewise up to POW */
    QDP_OP_SUB,
    QDP_OP_MUL,
    QDP_OP_DIV,
    QDP_OP_POW,
    QDP_OP_NEG, /* r[to] = -r[a], and likewise from here on */
    QDP_OP_SIN,
    QDP_OP_COS,
    QDP_OP_TAN,
    QDP_OP_ASIN,
    QDP_OP_ACOS,
    QDP_OP_ATAN,
    QDP_OP_TANH,
    QDP_OP_EXP,
    QDP_OP_LOG,
    QDP_OP_SQRT,
    QDP_OP_ABS,
    QDP_OP_COUNT
} qdp_opcode;

typedef struct {
    int32_t code, to, a, b;
    double constant;
} qdp_op;

/* An angle in radians, in double precision and independent of every other, so that threads share
 * them out. With no ops it is (weight[0] x[feature[0]] + shift[0]) (weight[1] x[feature[1]] +
 * shift[1]), where an unused factor has feature 0, weight 0 and shift 1. Otherwise it is what the
 * last of its ops writes. */
typedef struct {
    int32_t feature[2];
    int32_t first_op, op_count;
    double weight[2], shift[2];
} qdp_angle;

typedef enum {
    QDP_GATE_FIXED, /* matrices[operand] */
    QDP_GATE_RX,    /* a rotation by angles[operand], with Qiskit's matrix; likewise below */
    QDP_GATE_RY,
    QDP_GATE_RZ,
    QDP_GATE_P,
} qdp_gate_kind;

typedef struct {
    int32_t kind, operand;
} qdp_gate;

typedef struct {
    double re[4], im[4]; /* row-major */
} qdp_matrix;

/* What is known of a fold's matrix for every row, so that kernels can take a cheaper butterfly. */
typedef enum { QDP_FOLD_HADAMARD, QDP_FOLD_REAL, QDP_FOLD_GENERAL } qdp_fold_form;

/* One or more gates on one bit, first applied first. They fold into one 2x2 matrix a row. */
typedef struct {
    int32_t bit, form;
    int32_t first_gate, gate_count;
} qdp_fold;

/* scale * angles[angle]. Each is reduced modulo 2 pi before it is added to another. */
typedef struct {
    int32_t angle, reserved;
    double scale;
} qdp_addend;

/* Multiplies amplitude i by exp(+-i (the sum of its addends)): minus where i & mask has an odd
 * number of bits. Mask 0 is a global phase. */
typedef struct {
    uint64_t mask;
    int32_t first_addend, addend_count;
} qdp_term;

typedef enum {
    QDP_LAYER_MATRIX,      /* folds[first...], by rising bit; a bit with no fold is left alone */
    QDP_LAYER_DIAGONAL,    /* terms[first...], by rising mask, no mask twice */
    QDP_LAYER_PERMUTATION, /* amplitude i moves to j, with bit k of j the parity of
                              i & parities[first + k]; count is the number of qubits */
} qdp_layer_kind;

typedef struct {
    int32_t kind, first, count;
} qdp_layer;

typedef struct {
    int32_t qubits;
    int32_t width; /* features a row, at least 1 */
    bool bits;     /* a feature other than 0 or 1 makes the row bad */
    int32_t layer_count, fold_count, gate_count, matrix_count, term_count, addend_count,
        parity_count, angle_count, op_count;
    const qdp_layer *layers;
    const qdp_fold *folds;
    const qdp_gate *gates;
    const qdp_matrix *matrices;
    const qdp_term *terms;
    const qdp_addend *addends;
    const uint64_t *parities;
    const qdp_angle *angles;
    const qdp_op *ops;
    /* Derived features are values that several angles share, or parts of a formula that is too
     * large for the registers. They are computed in order, once for each row, and extend it:
     * x[width + weight_count + k] is derived[k], which may read any x before it. Angles may read
     * them all. One that is not finite makes the row bad only through an angle that is not. */
    int32_t derived_count;
    const qdp_angle *derived;
    int32_t weight_count; /* x[width + k] is weight k, which all rows share */
    /* If above 0, a row has this many values, of which the angles read the first `width`. The state
     * starts as the row, padded with zeros and divided by its norm. */
    int32_t amplitudes;
    /* So many values at the start and at the end of such a row are left out of the state. They
     * must lie within the first `width`. */
    int32_t others_before, others_after;
} qdp_plan;

/* Checks every index, mask and permutation, so that no kernel has to. */
qdp_status qdp_plan_check(const qdp_plan *plan, qdp_error *err);
/* A deep copy in one block, to be given to free(). NULL when out of memory. */
qdp_plan *qdp_plan_copy(const qdp_plan *plan);
/* Equal for plans of equal content. */
uint64_t qdp_plan_hash(const qdp_plan *plan);

QDP_END_API
#endif
