/* Checking, copying and hashing plans. */
#include "qdp/plan.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "circuit/compile.h"

/* The arrays of a plan. None of their elements has padding, so bytes stand for content. */
#define FOR_EACH_BASIC_ARRAY(X)                                                                    \
    X(layers, layer_count)                                                                         \
    X(folds, fold_count)                                                                           \
    X(gates, gate_count)                                                                           \
    X(matrices, matrix_count)                                                                      \
    X(terms, term_count)                                                                           \
    X(addends, addend_count)                                                                       \
    X(parities, parity_count)                                                                      \
    X(angles, angle_count)                                                                         \
    X(ops, op_count)
#define FOR_EACH_ARRAY(X) FOR_EACH_BASIC_ARRAY(X) X(derived, derived_count)

static bool is_index(int32_t index, int32_t count) { return index >= 0 && index < count; }

static bool is_range(int32_t first, int32_t count, int32_t total) {
    return first >= 0 && count >= 0 && count <= total - first;
}

static bool is_written(uint32_t written, int32_t reg) {
    return is_index(reg, QDP_PLAN_REGISTERS) && (written >> reg & 1U);
}

/* Each check_ function gives NULL, or what is wrong. */

static const char *check_ops(const qdp_op *ops, int32_t count, int32_t features) {
    uint32_t written = 0;
    for (const qdp_op *op = ops; op < ops + count; op++) {
        if (!is_index(op->code, QDP_OP_COUNT)) return "an operation is unknown";
        if (op->code == QDP_OP_FEATURE && !is_index(op->a, features))
            return "a feature lies outside the row";
        const bool unary = op->code >= QDP_OP_NEG, binary = !unary && op->code >= QDP_OP_ADD;
        if (((unary || binary) && !is_written(written, op->a)) ||
            (binary && !is_written(written, op->b)))
            return "a register is read before it is written";
        if (!is_index(op->to, QDP_PLAN_REGISTERS)) return "a register does not exist";
        written |= 1U << op->to;
    }
    return NULL;
}

/* The angle may read the first `features` values of the extended row. */
static const char *check_angle(const qdp_plan *plan, const qdp_angle *angle, int32_t features) {
    if (!is_index(angle->feature[0], features) || !is_index(angle->feature[1], features))
        return "a feature lies outside the row";
    if (!is_range(angle->first_op, angle->op_count, plan->op_count))
        return "its operations lie outside the plan";
    return angle->op_count ? check_ops(plan->ops + angle->first_op, angle->op_count, features)
                           : NULL;
}

static const char *check_gate(const qdp_plan *plan, qdp_gate gate) {
    if (!is_index(gate.kind, QDP_GATE_P + 1)) return "a gate is unknown";
    const int32_t operands = gate.kind == QDP_GATE_FIXED ? plan->matrix_count : plan->angle_count;
    return is_index(gate.operand, operands) ? NULL : "a gate's operand lies outside the plan";
}

static const char *check_folds(const qdp_plan *plan, qdp_layer layer) {
    if (!is_range(layer.first, layer.count, plan->fold_count))
        return "its folds lie outside the plan";
    for (int32_t i = 0; i < layer.count; i++) {
        const qdp_fold *fold = &plan->folds[layer.first + i];
        if (!is_index(fold->bit, plan->qubits)) return "a fold's bit lies outside the state";
        if (i > 0 && fold->bit <= fold[-1].bit) return "its folds are not in rising order";
        if (!is_index(fold->form, QDP_FOLD_GENERAL + 1)) return "a fold's form is unknown";
        if (fold->gate_count < 1 || !is_range(fold->first_gate, fold->gate_count, plan->gate_count))
            return "a fold's gates lie outside the plan";
        for (int32_t g = 0; g < fold->gate_count; g++) {
            const char *fault = check_gate(plan, plan->gates[fold->first_gate + g]);
            if (fault) return fault;
        }
    }
    return NULL;
}

static const char *check_terms(const qdp_plan *plan, qdp_layer layer) {
    if (!is_range(layer.first, layer.count, plan->term_count))
        return "its terms lie outside the plan";
    for (int32_t i = 0; i < layer.count; i++) {
        const qdp_term *term = &plan->terms[layer.first + i];
        if (term->mask >> plan->qubits) return "a term's mask lies outside the state";
        if (i > 0 && term->mask <= term[-1].mask) return "its terms are not in rising order";
        if (!is_range(term->first_addend, term->addend_count, plan->addend_count))
            return "a term's addends lie outside the plan";
        for (int32_t a = 0; a < term->addend_count; a++) {
            const qdp_addend *addend = &plan->addends[term->first_addend + a];
            if (!is_index(addend->angle, plan->angle_count))
                return "an addend's angle lies outside the plan";
            if (!isfinite(addend->scale)) return "an addend's scale is not finite";
        }
    }
    return NULL;
}

/* The parities are a permutation if, as rows of a matrix over GF(2), they are independent. */
static const char *check_parities(const qdp_plan *plan, qdp_layer layer) {
    if (layer.count != plan->qubits || !is_range(layer.first, layer.count, plan->parity_count))
        return "it does not have a parity for each qubit";
    uint64_t by_lowest_bit[QDP_MAX_ENTANGLED_QUBITS] = {0};
    for (int32_t i = 0; i < layer.count; i++) {
        uint64_t row = plan->parities[layer.first + i];
        if (row >> plan->qubits) return "a parity lies outside the state";
        while (row && by_lowest_bit[__builtin_ctzll(row)])
            row ^= by_lowest_bit[__builtin_ctzll(row)];
        if (!row) return "its parities are not a permutation";
        by_lowest_bit[__builtin_ctzll(row)] = row;
    }
    return NULL;
}

static const char *check_layer(const qdp_plan *plan, qdp_layer layer) {
    switch (layer.kind) {
    case QDP_LAYER_MATRIX: return check_folds(plan, layer);
    case QDP_LAYER_DIAGONAL: return check_terms(plan, layer);
    case QDP_LAYER_PERMUTATION: return check_parities(plan, layer);
    default: return "its kind is unknown";
    }
}

static const char *check_outline(const qdp_plan *plan) {
#define CHECK_ARRAY(array, count)                                                                  \
    if (plan->count < 0 || (plan->count > 0 && !plan->array)) return "its " #array " are missing";
    FOR_EACH_ARRAY(CHECK_ARRAY)
#undef CHECK_ARRAY
    if (plan->qubits < 1) return "it has no qubits";
    if (plan->width < 1) return "its rows have no features";
    if (plan->weight_count < 0) return "its number of weights is negative";
    if ((int64_t)plan->width + plan->weight_count + plan->derived_count > INT32_MAX)
        return "it has too many weights and derived features";
    if (plan->layer_count < 1 || plan->layers[0].kind != QDP_LAYER_MATRIX)
        return "it does not start with a matrix layer";
    if ((plan->layer_count > 1 || plan->amplitudes) && plan->qubits > QDP_MAX_ENTANGLED_QUBITS)
        return "it entangles more qubits than a mask has bits";
    const int64_t loaded = (int64_t)plan->amplitudes - plan->others_before - plan->others_after;
    if (plan->amplitudes && (plan->amplitudes < plan->width || loaded > ldexp(1, plan->qubits)))
        return "its amplitudes are fewer than its features, or more than its state has";
    if ((plan->others_before || plan->others_after) &&
        (plan->others_before < 0 || plan->others_after < 0 || loaded < 1 ||
         plan->width < (plan->others_after ? plan->amplitudes : plan->others_before)))
        return "the values beside its amplitudes are not among its features";
    return NULL;
}

qdp_status qdp_plan_check(const qdp_plan *plan, qdp_error *err) {
    const char *fault = check_outline(plan);
    if (fault) return qdp_fail(err, QDP_EINVAL, "the plan is malformed: %s", fault);
    const int32_t given = plan->width + plan->weight_count;
    for (int32_t i = 0; i < plan->derived_count; i++) {
        fault = check_angle(plan, &plan->derived[i], given + i);
        if (fault) return qdp_fail(err, QDP_EINVAL, "derived feature %d of the plan: %s", i, fault);
    }
    for (int32_t i = 0; i < plan->angle_count; i++) {
        fault = check_angle(plan, &plan->angles[i], given + plan->derived_count);
        if (fault) return qdp_fail(err, QDP_EINVAL, "angle %d of the plan: %s", i, fault);
    }
    for (int32_t i = 0; i < plan->layer_count; i++) {
        fault = check_layer(plan, plan->layers[i]);
        if (fault) return qdp_fail(err, QDP_EINVAL, "layer %d of the plan: %s", i, fault);
    }
    return QDP_OK;
}

static bool any_reads_features(const qdp_plan *plan, const qdp_angle *angles, int32_t count) {
    for (int32_t a = 0; a < count; a++) {
        const qdp_angle *angle = &angles[a];
        for (int k = 0; k < 2 && !angle->op_count; k++)
            if (angle->weight[k] != 0 && angle->feature[k] < plan->width) return true;
        for (int32_t k = angle->first_op; k < angle->first_op + angle->op_count; k++)
            if (plan->ops[k].code == QDP_OP_FEATURE && plan->ops[k].a < plan->width) return true;
    }
    return false;
}

bool qdp_plan_reads_features(const qdp_plan *plan) {
    return any_reads_features(plan, plan->angles, plan->angle_count) ||
           any_reads_features(plan, plan->derived, plan->derived_count);
}

#define ARRAY_BYTES(array, count) ((size_t)plan->count * sizeof *plan->array)

static size_t aligned(size_t bytes) { return (bytes + 7) & ~(size_t)7; }

/* Copies an array to *cursor, moves that on, and returns where the copy starts. */
static void *append(char **cursor, const void *array, size_t bytes) {
    void *start = *cursor;
    if (bytes) memcpy(start, array, bytes);
    *cursor += aligned(bytes);
    return start;
}

size_t qdp_plan_bytes(const qdp_plan *plan) {
    size_t total = sizeof *plan;
#define ADD_SIZE(array, count) total += aligned(ARRAY_BYTES(array, count));
    FOR_EACH_ARRAY(ADD_SIZE)
#undef ADD_SIZE
    return total;
}

qdp_plan *qdp_plan_copy(const qdp_plan *plan) {
    qdp_plan *copy = malloc(qdp_plan_bytes(plan));
    if (!copy) return NULL;
    *copy = *plan;
    char *cursor = (char *)(copy + 1);
#define COPY_ARRAY(array, count)                                                                   \
    copy->array = append(&cursor, plan->array, ARRAY_BYTES(array, count));
    FOR_EACH_ARRAY(COPY_ARRAY)
#undef COPY_ARRAY
    return copy;
}

qdp_plan qdp_plan_moved(const qdp_plan *plan, const void *block) {
    qdp_plan moved = *plan;
#define MOVE_ARRAY(array, count)                                                                   \
    moved.array =                                                                                  \
        (const void *)((const char *)block + ((const char *)plan->array - (const char *)plan));
    FOR_EACH_ARRAY(MOVE_ARRAY)
#undef MOVE_ARRAY
    return moved;
}

uint64_t qdp_plan_hash(const qdp_plan *plan) {
    uint64_t hash = qdp_hash_number(0, (uint64_t)plan->qubits);
    hash = qdp_hash_number(qdp_hash_number(hash, (uint64_t)plan->width), plan->bits);
#define MIX_ARRAY(array, count) hash = qdp_hash_bytes(hash, plan->array, ARRAY_BYTES(array, count));
    FOR_EACH_BASIC_ARRAY(MIX_ARRAY)
    if (plan->derived_count) MIX_ARRAY(derived, derived_count)
#undef MIX_ARRAY
    if (plan->weight_count || plan->amplitudes)
        hash =
            qdp_hash_number(hash, (uint64_t)plan->weight_count << 32 | (uint64_t)plan->amplitudes);
    if (plan->others_before || plan->others_after)
        hash = qdp_hash_number(hash,
                               (uint64_t)plan->others_before << 32 | (uint64_t)plan->others_after);
    return hash;
}
