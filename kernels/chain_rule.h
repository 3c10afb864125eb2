/* The chain rule, from the sums of adjoint.h to a row's features and weights.
 *
 * Each row has an array of *slots*: the sums of the folds and of the terms, the derivative by each
 * gate's angle, and what each formula passes on to the values that it reads. An angle or a column
 * has *links* to the slots that add up to its own derivative, always in the same order. */
#pragma once

#include "kernels/angles.h"
#include "kernels/parts.h"

QDP_BEGIN_C

QDP_SHARED int32_t qdp_fold_slot(int32_t fold) { return 4 * fold; }
QDP_SHARED int32_t qdp_term_slot(const qdp_plan *plan, int32_t term) {
    return qdp_fold_slot(plan->fold_count) + term;
}
QDP_SHARED int32_t qdp_gate_slot(const qdp_plan *plan, int32_t gate) {
    return qdp_term_slot(plan, plan->term_count) + gate;
}

typedef struct {
    int64_t slot;
    double scale;
} qdp_link;

typedef enum {
    QDP_CHAIN_RULE_LINKS,
    QDP_CHAIN_RULE_STARTS, /* the first link of each angle, then of each column, and then the end */
    QDP_CHAIN_RULE_TAPES,  /* the first slot of each angle's formula, then of each derived feature's
                            */
    QDP_CHAIN_RULE_SECTION_COUNT
} qdp_chain_rule_section;

/* The first bytes of a program. */
typedef struct {
    int64_t slots; /* of a row */
    size_t offsets[QDP_CHAIN_RULE_SECTION_COUNT];
} qdp_chain_rule_header;

typedef struct {
    qdp_plan plan; /* its arrays, like those below, are on the kernel's device */
    const qdp_link *links;
    const int64_t *starts, *tapes;
    qdp_rows in;   /* extended */
    double *slots; /* [in.rows, pitch] */
    int64_t pitch;
} qdp_chain_rule;

/* Row r of the whole call is added to row r % lanes of `out`. So the order of the sums does not
 * depend on how the rows are cut into parts. */
typedef struct {
    qdp_chain_rule chain;
    int64_t first_row, lanes;
    void *out; /* [lanes, weight_count]; float64, unless each row has a lane of its own */
    qdp_dtype dtype;
} qdp_chain_rule_weights_args;

/* Takes each row through all the stages. Where rows share a lane, `weights.out` is NULL, and
 * `chain_rule_weights` adds up their weights' gradients afterwards. */
typedef struct {
    /* The sums that the first stage moves to the slots. A width of 0 means that there are none. */
    qdp_add_parts_args sums;
    qdp_chain_rule_weights_args weights;
    void *features; /* NULL, or [in.rows, pitch] */
    qdp_dtype dtype;
    int64_t pitch;
    int64_t first_loaded, end_loaded; /* these columns already hold a gradient as amplitudes */
} qdp_chain_rule_rows_args;

QDP_DECLARE_KERNEL(chain_rule_rows);
QDP_DECLARE_KERNEL(chain_rule_weights);

/* ---- From a fold's sums to its gates ---- */

/* Takes the sums from after a gate to before it. As a matrix, x X + y Y + z Z is conjugated. */
QDP_SHARED void qdp_sums_before(const qdp_matrix *g, double s[3]) {
    const qdp_matrix h = {{s[2], s[0], s[0], -s[2]}, {0, -s[1], s[1], 0}};
    qdp_matrix hg = *g;
    qdp_multiply_column(&h, &hg, 0);
    s[0] = s[1] = s[2] = 0;
    for (int i = 0; i < 4; i += 2) {
        s[0] += g->re[i + 1] * hg.re[i] + g->im[i + 1] * hg.im[i];
        s[1] += g->re[i + 1] * hg.im[i] - g->im[i + 1] * hg.re[i];
        s[2] += g->re[i] * hg.re[i] + g->im[i] * hg.im[i];
    }
}

/* The derivative by the angle of exp(-i angle P / 2) is half of the sum for P. The gate P is a
 * rotation about Z times a global phase. */
QDP_SHARED void qdp_chain_rule_fold(const qdp_chain_rule *c, int64_t row, int32_t f) {
    const qdp_fold fold = c->plan.folds[f];
    const qdp_gate *gates = c->plan.gates + fold.first_gate;
    int first = 0;
    while (first < fold.gate_count && gates[first].kind == QDP_GATE_FIXED) first++;
    if (first == fold.gate_count) return;
    const qdp_gate_tables tables = qdp_tables_of(&c->plan);
    double *slots = c->slots + row * c->pitch;
    const double *sums = slots + qdp_fold_slot(f), identity = sums[0];
    double s[3] = {sums[1], sums[2], sums[3]};
    for (int g = fold.gate_count - 1;; g--) {
        const int kind = gates[g].kind;
        const double sum = kind == QDP_GATE_RX ? s[0] : kind == QDP_GATE_RY ? s[1] : s[2];
        slots[qdp_gate_slot(&c->plan, fold.first_gate + g)] =
            (kind == QDP_GATE_P ? sum - identity : sum) / 2;
        if (g == first) return;
        qdp_matrix matrix;
        qdp_gate_matrix(gates[g], &tables, &c->in, row, false, &matrix);
        qdp_sums_before(&matrix, s);
    }
}

/* ---- From an angle to the values that it reads ---- */

/* The derivatives of an operation's result by its operands a and b. At a kink or a pole they are
 * PyTorch's. */
QDP_SHARED void qdp_op_derivatives(int code, double a, double b, double result, double out[2]) {
    out[1] = 0;
    switch (code) {
    case QDP_OP_ADD: out[0] = 1, out[1] = 1; break;
    case QDP_OP_SUB: out[0] = 1, out[1] = -1; break;
    case QDP_OP_MUL: out[0] = b, out[1] = a; break;
    case QDP_OP_DIV: out[0] = 1 / b, out[1] = -result / b; break;
    case QDP_OP_POW:
        out[0] = b == 0 ? 0 : b * pow(a, b - 1);
        out[1] = a == 0 && b >= 0 ? 0 : result * log(a);
        break;
    case QDP_OP_NEG: out[0] = -1; break;
    case QDP_OP_SIN: out[0] = cos(a); break;
    case QDP_OP_COS: out[0] = -sin(a); break;
    case QDP_OP_TAN: out[0] = 1 + result * result; break;
    case QDP_OP_ASIN: out[0] = 1 / sqrt((1 - a) * (1 + a)); break;
    case QDP_OP_ACOS: out[0] = -1 / sqrt((1 - a) * (1 + a)); break;
    case QDP_OP_ATAN: out[0] = 1 / (1 + a * a); break;
    case QDP_OP_TANH: out[0] = 1 - result * result; break;
    case QDP_OP_EXP: out[0] = result; break;
    case QDP_OP_LOG: out[0] = 1 / a; break;
    case QDP_OP_SQRT: out[0] = 0.5 / result; break;
    default: out[0] = (a > 0) - (a < 0);
    }
}

/* Reverse-mode differentiation of a formula. On the way forward, the tape keeps what each operation
 * overwrites. On the way back, an operation that read a feature leaves its derivative there. */
QDP_SHARED_COLD void qdp_reverse_ops(const qdp_op *ops, int count, const qdp_rows *in, int64_t row,
                                     double derivative, double *tape) {
    double r[QDP_PLAN_REGISTERS] = {0}, by[QDP_PLAN_REGISTERS] = {0};
    for (int k = 0; k < count; k++) {
        const qdp_op *op = &ops[k];
        tape[k] = r[op->to];
        if (op->code == QDP_OP_CONSTANT) r[op->to] = op->constant;
        else
            r[op->to] =
                op->code == QDP_OP_FEATURE ? qdp_feature(in, row, op->a) : qdp_apply_op(op, r);
    }
    by[ops[count - 1].to] = derivative;
    for (int k = count - 1; k >= 0; k--) {
        const qdp_op *op = &ops[k];
        const double result = r[op->to], by_result = by[op->to];
        r[op->to] = tape[k];
        by[op->to] = 0;
        tape[k] = by_result;
        if (op->code < QDP_OP_ADD) continue;
        const bool binary = op->code < QDP_OP_NEG;
        double partial[2];
        qdp_op_derivatives(op->code, r[op->a], binary ? r[op->b] : 0, result, partial);
        by[op->a] += by_result * partial[0];
        if (binary) by[op->b] += by_result * partial[1];
    }
}

/* An angle with no operations has two slots, one for each factor. */
QDP_SHARED void qdp_reverse_angle(const qdp_chain_rule *c, const qdp_angle *angle, int64_t row,
                                  double derivative, double *tape) {
    if (angle->op_count) {
        qdp_reverse_ops(c->plan.ops + angle->first_op, angle->op_count, &c->in, row, derivative,
                        tape);
        return;
    }
    for (int k = 0; k < 2; k++) {
        const double weight = angle->weight[1 - k];
        const double other =
            weight == 0 ? 0 : weight * qdp_feature(&c->in, row, angle->feature[1 - k]);
        tape[k] = derivative * (other + angle->shift[1 - k]);
    }
}

/* The derivative by angle `node`, or by column `node` - angle_count. */
QDP_SHARED double qdp_gather(const qdp_chain_rule *c, int64_t row, int64_t node) {
    const double *slots = c->slots + row * c->pitch;
    double sum = 0;
    for (int64_t k = c->starts[node]; k < c->starts[node + 1]; k++)
        sum += c->links[k].scale * slots[c->links[k].slot];
    return sum;
}

QDP_SHARED void qdp_chain_rule_angle(const qdp_chain_rule *c, int64_t row, int32_t a) {
    qdp_reverse_angle(c, &c->plan.angles[a], row, qdp_gather(c, row, a),
                      c->slots + row * c->pitch + c->tapes[a]);
}

QDP_SHARED void qdp_chain_rule_derived(const qdp_chain_rule *c, int64_t row) {
    const qdp_plan *plan = &c->plan;
    const int64_t first = (int64_t)plan->angle_count + plan->width + plan->weight_count;
    for (int64_t k = plan->derived_count - 1; k >= 0; k--)
        qdp_reverse_angle(c, &plan->derived[k], row, qdp_gather(c, row, first + k),
                          c->slots + row * c->pitch + c->tapes[plan->angle_count + k]);
}

/* ---- The results ---- */

QDP_SHARED void qdp_chain_rule_feature(const qdp_chain_rule_rows_args *args, int64_t row,
                                       int32_t column) {
    const qdp_chain_rule *c = &args->weights.chain;
    const int64_t at = row * args->pitch + column;
    const bool adds = column >= args->first_loaded && column < args->end_loaded;
    const double earlier = adds ? qdp_load_real(args->features, args->dtype, at) : 0;
    qdp_store(args->features, args->dtype, at,
              earlier + qdp_gather(c, row, (int64_t)c->plan.angle_count + column), 0);
}

/* Adds row `first`, and the later ones of its lane. */
QDP_SHARED void qdp_chain_rule_weight(const qdp_chain_rule_weights_args *args, int64_t first,
                                      int64_t weight) {
    const qdp_chain_rule *c = &args->chain;
    const int64_t number = args->first_row + first;
    const int64_t lane = number < args->lanes ? number : number % args->lanes;
    const int64_t at = lane * c->plan.weight_count + weight;
    double sum = number < args->lanes ? 0 : qdp_load_real(args->out, args->dtype, at);
    for (int64_t row = first; row < c->in.rows; row += args->lanes)
        sum += qdp_gather(c, row, (int64_t)c->plan.angle_count + c->plan.width + weight);
    qdp_store(args->out, args->dtype, at, sum, 0);
}

QDP_SHARED int64_t qdp_chain_rule_weights_items(const qdp_chain_rule_weights_args *args) {
    const int64_t rows = args->chain.in.rows;
    return (rows < args->lanes ? rows : args->lanes) * args->chain.plan.weight_count;
}

QDP_SHARED void qdp_chain_rule_weights_item(const qdp_chain_rule_weights_args *args, int64_t item) {
    const int64_t count = args->chain.plan.weight_count, first = item / count;
    qdp_chain_rule_weight(args, first, item - first * count);
}

/* ---- The stages of a row ---- */

/* A stage reads only what earlier stages have written, so its items may run in any order. */
typedef enum {
    QDP_STAGE_SUMS,
    QDP_STAGE_FOLDS,
    QDP_STAGE_ANGLES,
    QDP_STAGE_DERIVED,
    QDP_STAGE_RESULTS,
    QDP_STAGE_COUNT
} qdp_chain_rule_stage;

QDP_SHARED int32_t qdp_stage_items(const qdp_chain_rule_rows_args *args, int stage) {
    const qdp_plan *plan = &args->weights.chain.plan;
    switch (stage) {
    case QDP_STAGE_SUMS: return (int32_t)args->sums.width;
    case QDP_STAGE_FOLDS: return plan->fold_count;
    case QDP_STAGE_ANGLES: return plan->angle_count;
    case QDP_STAGE_DERIVED: return plan->derived_count > 0;
    default:
        return (args->features ? plan->width : 0) + (args->weights.out ? plan->weight_count : 0);
    }
}

QDP_SHARED void qdp_stage_item(const qdp_chain_rule_rows_args *args, int stage, int64_t row,
                               int32_t item) {
    const qdp_chain_rule *c = &args->weights.chain;
    const int32_t features = args->features ? c->plan.width : 0;
    if (stage == QDP_STAGE_SUMS) qdp_add_some_parts(&args->sums, row, 0, item);
    else if (stage == QDP_STAGE_FOLDS) qdp_chain_rule_fold(c, row, item);
    else if (stage == QDP_STAGE_ANGLES) qdp_chain_rule_angle(c, row, item);
    else if (stage == QDP_STAGE_DERIVED) qdp_chain_rule_derived(c, row);
    else if (item < features) qdp_chain_rule_feature(args, row, item);
    else qdp_chain_rule_weight(&args->weights, row, item - features);
}

QDP_END_C
