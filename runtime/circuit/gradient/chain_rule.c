/* Lists, for each angle and each column of a plan, the slots that add up to its derivative. */
#include <stdlib.h>

#include "circuit/gradient/compile.h"
#include "circuit/list.h"

/* The links are visited twice: to count those of each node, and then to put them in place. */
typedef struct {
    const qdp_plan *plan;
    int64_t *starts, *tapes;
    qdp_link *links; /* NULL while they are counted */
    int64_t slots;
} linker;

/* starts[node + 1] is where the node's next link goes, and ends as the next node's start. */
static void link_to(linker *l, int64_t node, int64_t slot, double scale) {
    if (l->links) l->links[l->starts[node + 1]++] = (qdp_link){slot, scale};
    else l->starts[node + 2]++;
}

static void link_uses(linker *l) {
    const qdp_plan *plan = l->plan;
    for (int32_t g = 0; g < plan->gate_count; g++)
        if (plan->gates[g].kind != QDP_GATE_FIXED)
            link_to(l, plan->gates[g].operand, qdp_gate_slot(plan, g), 1);
    for (int32_t t = 0; t < plan->term_count; t++) {
        for (int32_t a = 0; a < plan->terms[t].addend_count; a++) {
            const qdp_addend addend = plan->addends[plan->terms[t].first_addend + a];
            if (qdp_angle_varies(&plan->angles[addend.angle]))
                link_to(l, addend.angle, qdp_term_slot(plan, t), -addend.scale);
        }
    }
}

static void link_reads(linker *l, const qdp_angle *angle, int64_t *tape) {
    const int64_t first_column = l->plan->angle_count;
    *tape = l->slots;
    l->slots += angle->op_count ? angle->op_count : 2;
    for (int k = 0; k < 2 && !angle->op_count; k++)
        if (angle->weight[k] != 0)
            link_to(l, first_column + angle->feature[k], *tape + k, angle->weight[k]);
    for (int32_t k = 0; k < angle->op_count; k++) {
        const qdp_op *op = &l->plan->ops[angle->first_op + k];
        if (op->code == QDP_OP_FEATURE) link_to(l, first_column + op->a, *tape + k, 1);
    }
}

static void link_all(linker *l) {
    const qdp_plan *plan = l->plan;
    l->slots = qdp_gate_slot(plan, plan->gate_count);
    link_uses(l);
    for (int32_t a = 0; a < plan->angle_count; a++) link_reads(l, &plan->angles[a], &l->tapes[a]);
    for (int32_t k = 0; k < plan->derived_count; k++)
        link_reads(l, &plan->derived[k], &l->tapes[plan->angle_count + k]);
}

/* Each fold, gate and term has one slot, so it must be used once. The lowering's plans are so. */
static bool uses_each_once(const qdp_plan *plan) {
    int32_t folds = 0, terms = 0, gates = 0;
    for (int32_t i = 0; i < plan->layer_count; i++) {
        const qdp_layer layer = plan->layers[i];
        if (layer.kind == QDP_LAYER_PERMUTATION) continue;
        int32_t *used = layer.kind == QDP_LAYER_MATRIX ? &folds : &terms;
        if (layer.count && layer.first != *used) return false;
        *used += layer.count;
    }
    for (int32_t f = 0; f < folds; gates += plan->folds[f++].gate_count)
        if (plan->folds[f].first_gate != gates) return false;
    return folds == plan->fold_count && terms == plan->term_count && gates == plan->gate_count;
}

qdp_status qdp_compile_chain_rule(const qdp_plan *plan, qdp_program *out, qdp_error *err) {
    if (!uses_each_once(plan))
        return qdp_fail(
            err, QDP_EINVAL,
            "a gradient needs a plan that uses each of its folds, gates and terms once, "
            "and in their order");
    const size_t nodes = (size_t)(plan->angle_count + qdp_plan_columns(plan));
    const size_t formulas = (size_t)plan->angle_count + (size_t)plan->derived_count;
    linker l = {plan, calloc(nodes + 2, sizeof(int64_t)),
                .tapes = calloc(formulas + 1, sizeof(int64_t))};
    size_t link_count = 0;
    if (l.starts && l.tapes) {
        link_all(&l);
        for (size_t node = 2; node < nodes + 2; node++) l.starts[node] += l.starts[node - 1];
        link_count = (size_t)l.starts[nodes + 1];
        l.links = calloc(link_count + 1, sizeof *l.links);
    }
    *out = (qdp_program){0};
    if (l.links) {
        link_all(&l);
        qdp_chain_rule_header header = {.slots = l.slots};
        const qdp_extent sections[] = {
            [QDP_CHAIN_RULE_LINKS] = {l.links, link_count * sizeof *l.links},
            [QDP_CHAIN_RULE_STARTS] = {l.starts, (nodes + 1) * sizeof(int64_t)},
            [QDP_CHAIN_RULE_TAPES] = {l.tapes, formulas * sizeof(int64_t)}};
        out->bytes = qdp_pack_sections((qdp_extent){&header, sizeof header}, sections,
                                       QDP_CHAIN_RULE_SECTION_COUNT, header.offsets, &out->size);
    }
    free(l.links);
    free(l.starts);
    free(l.tapes);
    return out->bytes ? QDP_OK : qdp_fail(err, QDP_ENOMEM, "no host memory to compile a gradient");
}
