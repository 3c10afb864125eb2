/* Compiles a plan of one layer for the product-state kernels. */
#include "kernels/product.h"

#include <stdlib.h>

#include "circuit/compile.h"
#include "kernels/angles.h"

/* Rough instruction counts, from which a GPU decides how much a warp must write to repay them. */
enum { STEP_WORK = 100, OP_WORK = 60 };

static const qdp_matrix IDENTITY = {{1, 0, 0, 1}, {0, 0, 0, 0}};

/* Multiplies the fixed gates from *gate on into `product`, and moves *gate past them. */
static bool take_fixed_gates(const qdp_plan *plan, const qdp_gate **gate, const qdp_gate *end,
                             qdp_matrix *product) {
    const qdp_gate *first = *gate;
    *product = IDENTITY;
    for (; *gate < end && (*gate)->kind == QDP_GATE_FIXED; ++*gate) {
        qdp_multiply_column(&plan->matrices[(*gate)->operand], product, 0);
        qdp_multiply_column(&plan->matrices[(*gate)->operand], product, 1);
    }
    return *gate > first;
}

static void set_entry(qdp_product_matrix *to, size_t entry, const qdp_matrix *from, size_t source,
                      bool narrow) {
    if (narrow) {
        to->narrow[2 * entry] = (float)from->re[source];
        to->narrow[2 * entry + 1] = (float)from->im[source];
    } else {
        to->wide[2 * entry] = from->re[source];
        to->wide[2 * entry + 1] = from->im[source];
    }
}

static bool is_hadamard(const qdp_matrix *m) {
    for (int i = 0; i < 4; i++)
        if (m->re[i] != (i < 3 ? M_SQRT1_2 : -M_SQRT1_2) || m->im[i] != 0) return false;
    return true;
}

static bool is_scaled_feature(const qdp_angle *angle) {
    return !angle->op_count && angle->shift[0] == 0 && angle->weight[1] == 0 &&
           angle->shift[1] == 1;
}

/* Fills in the head of a step whose angle is set, all but its ending. */
static void describe_rotation(const qdp_gate *gate, const qdp_gate *previous,
                              qdp_product_step *step) {
    const qdp_angle *angle = &step->angle;
    const bool whole = gate->kind == QDP_GATE_P;
    step->head.kind = (uint8_t)gate->kind;
    if (previous && previous->operand == gate->operand && (previous->kind == QDP_GATE_P) == whole) {
        step->head.source = QDP_FROM_PREVIOUS;
    } else if (is_scaled_feature(angle)) {
        step->head.source = QDP_FROM_FEATURE;
        step->head.feature = angle->feature[0];
        step->head.weight = whole ? angle->weight[0] : angle->weight[0] / 2;
    }
}

/* Fills in a factor whose first_step is set, and its steps. Returns its work. */
static int64_t compile_fold(const qdp_plan *plan, qdp_fold fold, bool narrow,
                            qdp_product_factor *factor, qdp_product_step *steps) {
    const qdp_gate *gate = fold.gate_count ? plan->gates + fold.first_gate : NULL;
    const qdp_gate *end = gate ? gate + fold.gate_count : NULL;
    qdp_matrix fixed;
    take_fixed_gates(plan, &gate, end, &fixed);
    set_entry(&factor->start, 0, &fixed, 0, narrow);
    set_entry(&factor->start, 1, &fixed, 2, narrow);
    int64_t work = 0;
    for (const qdp_gate *previous = NULL; gate < end;) {
        qdp_product_step *step = &steps[factor->first_step + factor->step_count++];
        step->angle = plan->angles[gate->operand];
        describe_rotation(gate, previous, step);
        previous = gate++;
        if (take_fixed_gates(plan, &gate, end, &fixed))
            step->head.ending = is_hadamard(&fixed) ? QDP_THEN_HADAMARD : QDP_THEN_MATRIX;
        for (size_t i = 0; i < 4; i++) set_entry(&step->matrix, i, &fixed, i, narrow);
        work += STEP_WORK + (int64_t)OP_WORK * step->angle.op_count;
    }
    return work;
}

/* Also tells whether any of them needs a formula. */
static size_t count_steps(const qdp_plan *plan, bool *formulas) {
    size_t steps = 0;
    for (int i = 0; i < plan->layers[0].count; i++) {
        const qdp_fold fold = plan->folds[plan->layers[0].first + i];
        for (int g = 0; g < fold.gate_count; g++) {
            const qdp_gate gate = plan->gates[fold.first_gate + g];
            if (gate.kind == QDP_GATE_FIXED) continue;
            steps++;
            if (!is_scaled_feature(&plan->angles[gate.operand])) *formulas = true;
        }
    }
    return steps;
}

qdp_status qdp_compile_product(const qdp_plan *plan, qdp_dtype dtype, qdp_program *out,
                               qdp_error *err) {
    bool formulas = false;
    const size_t steps = count_steps(plan, &formulas);
    const size_t steps_offset =
        sizeof(qdp_product_program) + (size_t)plan->qubits * sizeof(qdp_product_factor);
    const size_t ops_offset = steps_offset + steps * sizeof(qdp_product_step);
    const size_t ops_bytes = (size_t)plan->op_count * sizeof(qdp_op);
    char *bytes = calloc(1, ops_offset + ops_bytes);
    if (!bytes) return qdp_fail(err, QDP_ENOMEM, "no host memory for a product state's program");
    qdp_product_program *program = (qdp_product_program *)bytes;
    program->steps_offset = steps_offset;
    program->ops_offset = ops_offset;
    program->bits = plan->bits;
    program->formulas = formulas;
    program->narrow = !formulas && dtype == QDP_COMPLEX64 && steps <= QDP_PRODUCT_NARROW_STEPS;
    if (ops_bytes) memcpy(bytes + ops_offset, plan->ops, ops_bytes);

    qdp_product_factor *factors = (qdp_product_factor *)(program + 1);
    const qdp_layer layer = plan->layers[0];
    for (int bit = 0, next_fold = 0, next_step = 0; bit < plan->qubits; bit++) {
        qdp_fold fold = {0};
        if (next_fold < layer.count && plan->folds[layer.first + next_fold].bit == bit)
            fold = plan->folds[layer.first + next_fold++];
        factors[bit].first_step = next_step;
        const int64_t work = compile_fold(plan, fold, program->narrow, &factors[bit],
                                          (qdp_product_step *)(bytes + steps_offset));
        if (work > program->work) program->work = work;
        next_step += factors[bit].step_count;
    }
    *out = (qdp_program){.bytes = bytes, .size = ops_offset + ops_bytes, .passes = 1};
    return QDP_OK;
}
