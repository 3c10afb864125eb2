#include "circuit/chain.h"

#include <stdlib.h>

enum { STEPS, UPDATES, TABLES, FACTORS, SWEEP_SECTIONS };
enum {
    MARKS = QDP_SWEEP_KINDS * SWEEP_SECTIONS,
    SITES,
    FOLDS,
    ANGLES,
    OPS,
    GATES,
    MATRICES,
    SECTIONS
};

typedef struct {
    struct {
        double products;
        int32_t step_count, update_count, table_count, matrix_count, slots;
    } sweeps[QDP_SWEEP_KINDS];
    size_t offsets[SECTIONS];
} header;

/* An update has one matrix of a step, and marks the pairs that it acts on. */
static void add_updates(qdp_list *updates, const qdp_chain_step *step, int slots, bool *failed) {
    uint32_t controls = 0;
    int32_t index = 0;
    do {
        qdp_chain_update update = {step->slot, 0,
                                   step->ket == QDP_NO_TABLE ? QDP_NO_TABLE : step->ket + index,
                                   step->bra == QDP_NO_TABLE ? QDP_NO_TABLE : step->bra + index};
        for (uint32_t pair = 0; pair < 1U << slots >> 1; pair++) {
            const uint32_t entry = qdp_open_slot(pair, step->slot);
            if (!(entry & ~step->live) && (entry & step->controls) == controls)
                update.pairs |= 1U << pair;
        }
        qdp_list_push(updates, &update, sizeof update, failed);
        index++;
    } while ((controls = qdp_next_subset(controls, step->controls)));
}

#define ARRAY_OF(plan, array, count)                                                               \
    (qdp_extent) { (plan)->array, (size_t)(plan)->count * sizeof *(plan)->array }

qdp_status qdp_compile_chain(const qdp_lowered_chain *chain, qdp_program *out, qdp_error *err) {
    const qdp_plan *plan = &chain->plan;
    header h = {0};
    qdp_extent sections[SECTIONS] = {
        [MARKS] = chain->sweeps[QDP_MEASURING_SWEEP].marks,
        [SITES] = {chain->site_of_bit, (size_t)plan->qubits * sizeof *chain->site_of_bit},
        [FOLDS] = ARRAY_OF(plan, folds, fold_count),
        [ANGLES] = ARRAY_OF(plan, angles, angle_count),
        [OPS] = ARRAY_OF(plan, ops, op_count),
        [GATES] = ARRAY_OF(plan, gates, gate_count),
        [MATRICES] = ARRAY_OF(plan, matrices, matrix_count),
    };
    for (size_t kind = 0; kind < QDP_SWEEP_KINDS; kind++) {
        const qdp_lowered_sweep *sweep = &chain->sweeps[kind];
        const int32_t steps = (int32_t)(sweep->steps.bytes / sizeof(qdp_chain_step));
        h.sweeps[kind].products = sweep->products;
        h.sweeps[kind].step_count = steps;
        h.sweeps[kind].table_count = (int32_t)(sweep->tables.bytes / sizeof(qdp_chain_table));
        h.sweeps[kind].matrix_count = sweep->matrix_count;
        h.sweeps[kind].slots = sweep->slots;
        sections[kind * SWEEP_SECTIONS + STEPS] = sweep->steps;
        sections[kind * SWEEP_SECTIONS + TABLES] = sweep->tables;
        sections[kind * SWEEP_SECTIONS + FACTORS] = sweep->factors;
    }

    const qdp_lowered_sweep *overlap = &chain->sweeps[QDP_OVERLAP_SWEEP];
    qdp_list updates = {0};
    bool failed = false;
    if (overlap->slots <= QDP_MOST_REGISTER_SLOTS)
        for (int32_t s = 0; s < h.sweeps[QDP_OVERLAP_SWEEP].step_count; s++)
            add_updates(&updates, (const qdp_chain_step *)overlap->steps.data + s, overlap->slots,
                        &failed);
    h.sweeps[QDP_OVERLAP_SWEEP].update_count = updates.count;
    sections[UPDATES] =
        (qdp_extent){updates.data, (size_t)updates.count * sizeof(qdp_chain_update)};

    *out = (qdp_program){0};
    if (!failed)
        out->bytes = qdp_pack_sections((qdp_extent){&h, sizeof h}, sections, SECTIONS, h.offsets,
                                       &out->size);
    free(updates.data);
    return out->bytes ? QDP_OK : qdp_no_host_memory(err);
}

static const void *section(const void *program, int index, const void *base) {
    return (const char *)base + ((const header *)program)->offsets[index];
}

qdp_sweep qdp_sweep_in(const void *program, qdp_sweep_kind kind, const void *base) {
    const header *h = program;
    const int first = (int)kind * SWEEP_SECTIONS;
    return (qdp_sweep){section(h, first + STEPS, base),
                       section(h, first + UPDATES, base),
                       section(h, first + TABLES, base),
                       section(h, first + FACTORS, base),
                       h->sweeps[kind].step_count,
                       h->sweeps[kind].update_count,
                       h->sweeps[kind].table_count,
                       h->sweeps[kind].matrix_count,
                       h->sweeps[kind].slots,
                       QDP_FLOAT64};
}

qdp_chain_tables_args qdp_gates_in(const void *program, const void *base) {
    return (qdp_chain_tables_args){
        .gates = {section(program, ANGLES, base), section(program, OPS, base),
                  section(program, GATES, base), section(program, MATRICES, base)},
        .folds = section(program, FOLDS, base)};
}

double qdp_sweep_products(const void *program, qdp_sweep_kind kind) {
    return ((const header *)program)->sweeps[kind].products;
}

const qdp_chain_mark *qdp_marks_in(const void *program) { return section(program, MARKS, program); }

const int32_t *qdp_sites_in(const void *program) { return section(program, SITES, program); }
