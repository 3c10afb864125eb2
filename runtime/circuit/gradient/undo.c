/* Turns a plan's schedule round, and writes the parts of an adjoint program that do not depend on
 * the device. */
#include <stdlib.h>

#include "circuit/gradient/undo_builder.h"

static const size_t element_bytes[QDP_UNDO_SECTION_COUNT] = {
    [QDP_UNDO_PASSES] = sizeof(qdp_undo_pass), [QDP_UNDO_ROUNDS] = sizeof(qdp_round),
    [QDP_UNDO_STEPS] = sizeof(qdp_undo_step),  [QDP_UNDO_TERMS] = sizeof(qdp_undo_term),
    [QDP_UNDO_SLOTS] = sizeof(int32_t),
};

void qdp_undo_push(qdp_undo_builder *builder, qdp_undo_section section, const void *element) {
    qdp_list_push(&builder->sections[section], element, element_bytes[section], &builder->failed);
}

static bool fold_varies(const qdp_plan *plan, const qdp_fold *fold) {
    for (int g = 0; g < fold->gate_count; g++)
        if (plan->gates[fold->first_gate + g].kind != QDP_GATE_FIXED) return true;
    return false;
}

static bool action_varies(const qdp_plan *plan, const qdp_action *action) {
    if (action->fold) return fold_varies(plan, action->fold);
    for (int t = 0; t < action->term_count; t++) {
        const qdp_term *term = &action->terms[t];
        for (int a = 0; a < term->addend_count; a++)
            if (qdp_angle_varies(&plan->angles[plan->addends[term->first_addend + a].angle]))
                return true;
    }
    return false;
}

/* Nothing comes before the first layer on its qubits. A gate on one qubit changes no sum of
 * another, so that layer is undone only where the starting state has a gradient. */
static bool is_left_in_place(const qdp_plan *plan, const qdp_fold *fold) {
    const ptrdiff_t in_first_layer = fold - plan->folds - plan->layers[0].first;
    return !plan->amplitudes && in_first_layer >= 0 && in_first_layer < plan->layers[0].count;
}

/* ---- Steps and passes ---- */

qdp_actions qdp_undo_take(const qdp_undo_builder *builder, qdp_actions *rest) {
    qdp_actions taken = {rest->first, 0};
    for (int sums = 0; taken.count < rest->count && sums < builder->stretch_limit; taken.count++)
        sums += rest->first[taken.count].fold ? QDP_FOLD_SUMS : rest->first[taken.count].term_count;
    *rest = (qdp_actions){rest->first + taken.count, rest->count - taken.count};
    return taken;
}

static int open_sums(const qdp_undo_builder *builder) {
    return qdp_undo_count(builder, QDP_UNDO_SLOTS) - builder->first_sum;
}

void qdp_undo_add_folds(qdp_undo_builder *builder, qdp_undo_step step, const qdp_fold *const *folds,
                        int places) {
    const qdp_plan *plan = builder->plan;
    for (int j = 0; j < places; j++) {
        if (!(step.present >> j & 1)) continue;
        step.folds[j] = *folds[j];
        step.summed |= (uint8_t)(fold_varies(plan, folds[j]) << j);
        step.undone |= (uint8_t)(!is_left_in_place(plan, folds[j]) << j);
    }
    step.sum = open_sums(builder);
    for (int k = 0; step.summed && k < QDP_FOLD_SUMS * places; k++) {
        const int j = k / QDP_FOLD_SUMS;
        const int32_t slot =
            step.summed >> j & 1
                ? qdp_fold_slot((int32_t)(folds[j] - plan->folds)) + k % QDP_FOLD_SUMS
                : -1;
        qdp_undo_push(builder, QDP_UNDO_SLOTS, &slot);
    }
    step.word = builder->header.record_words;
    if (step.undone) builder->header.record_words += QDP_UNDO_WORDS;
    builder->changes_states |= step.undone != 0;
    qdp_undo_push(builder, QDP_UNDO_STEPS, &step);
}

void qdp_undo_add_diagonal(qdp_undo_builder *builder, const qdp_action *diagonal,
                           const qdp_split_mask *masks) {
    const qdp_undo_step step = {.summed = action_varies(builder->plan, diagonal),
                                .sum = open_sums(builder),
                                .first_term = qdp_undo_count(builder, QDP_UNDO_TERMS),
                                .term_count = diagonal->term_count};
    for (int t = 0; t < step.term_count; t++) {
        const qdp_term *from = &diagonal->terms[t];
        const qdp_undo_term term = {masks[t].origin,
                                    masks[t].local,
                                    builder->header.record_words + t,
                                    {from->first_addend, from->addend_count}};
        qdp_undo_push(builder, QDP_UNDO_TERMS, &term);
        const int32_t slot = qdp_term_slot(builder->plan, diagonal->first_term + t);
        if (step.summed) qdp_undo_push(builder, QDP_UNDO_SLOTS, &slot);
    }
    builder->header.record_words += (step.term_count + 3) & ~3;
    builder->changes_states = true;
    qdp_undo_push(builder, QDP_UNDO_STEPS, &step);
}

static void close_stretch(qdp_undo_builder *builder) {
    qdp_undo_pass *passes = builder->sections[QDP_UNDO_PASSES].data;
    const int end = qdp_undo_count(builder, QDP_UNDO_PASSES), sums = open_sums(builder);
    for (int p = builder->first_pass; p < end; p++) {
        passes[p].sums = (qdp_range){builder->first_sum, sums};
        passes[p].ends_stretch = p == end - 1;
    }
    if (sums > builder->header.most_sums) builder->header.most_sums = sums;
    builder->first_pass = end;
    builder->first_sum += sums;
}

void qdp_undo_add_pass(qdp_undo_builder *builder, qdp_pass pass, int first_step) {
    pass.steps = (qdp_range){first_step, qdp_undo_count(builder, QDP_UNDO_STEPS) - first_step};
    qdp_undo_push(builder, QDP_UNDO_PASSES,
                  &(qdp_undo_pass){pass, .stores = builder->changes_states});
    builder->changes_states = false;
    if (open_sums(builder) >= builder->stretch_limit) close_stretch(builder);
}

/* ---- The whole program ---- */

/* Replaces the body by the actions to undo. Long diagonals are cut, and what no sum needs goes. */
static bool turn_round(qdp_schedule *schedule) {
    const qdp_plan *plan = schedule->plan;
    const qdp_actions forward = schedule->body;
    const size_t most =
        (size_t)forward.count + (size_t)plan->term_count / QDP_MOST_UNDONE_TERMS + 1;
    qdp_actions back = {malloc(most * sizeof(qdp_action)), 0};
    if (!back.first) return false;
    for (int a = forward.count - 1; a >= 0; a--) {
        qdp_action action = forward.first[a];
        if (action.fold && (fold_varies(plan, action.fold) || !is_left_in_place(plan, action.fold)))
            back.first[back.count++] = action;
        for (int left = action.term_count; left > 0; left -= action.term_count) {
            action.term_count = (int)qdp_least(left, QDP_MOST_UNDONE_TERMS);
            back.first[back.count++] = action;
            action.terms += action.term_count;
            action.first_term += action.term_count;
        }
    }
    while (!plan->amplitudes && back.count && !action_varies(plan, &back.first[back.count - 1]))
        back.count--;
    free(forward.first);
    schedule->body = back;
    return true;
}

static qdp_status finish(qdp_undo_builder *builder, qdp_program *out, qdp_error *err) {
    close_stretch(builder);
    qdp_undo_header *header = &builder->header;
    header->pass_count = qdp_undo_count(builder, QDP_UNDO_PASSES);
    header->step_count = qdp_undo_count(builder, QDP_UNDO_STEPS);
    header->term_count = qdp_undo_count(builder, QDP_UNDO_TERMS);
    qdp_undo_pass *passes = builder->sections[QDP_UNDO_PASSES].data;
    if (header->pass_count && !builder->plan->amplitudes)
        passes[header->pass_count - 1].stores = false;
    qdp_extent sections[QDP_UNDO_SECTION_COUNT];
    for (int s = 0; s < QDP_UNDO_SECTION_COUNT; s++)
        sections[s] = (qdp_extent){builder->sections[s].data,
                                   (size_t)builder->sections[s].count * element_bytes[s]};
    *out = (qdp_program){.passes = header->pass_count};
    if (!builder->failed)
        out->bytes = qdp_pack_sections((qdp_extent){header, sizeof *header}, sections,
                                       QDP_UNDO_SECTION_COUNT, header->offsets, &out->size);
    for (int s = 0; s < QDP_UNDO_SECTION_COUNT; s++) free(builder->sections[s].data);
    return out->bytes ? QDP_OK : qdp_fail(err, QDP_ENOMEM, "no host memory to compile a gradient");
}

qdp_status qdp_compile_undo(const qdp_plan *plan, qdp_dtype dtype, const qdp_traits *traits,
                            qdp_program *out, qdp_error *err) {
    qdp_schedule schedule;
    qdp_undo_builder builder = {.plan = plan};
    builder.failed = !qdp_schedule_make(plan, QDP_START_LOAD, QDP_END_STORE, &schedule) ||
                     !turn_round(&schedule);
    for (int k = 0; k < plan->qubits; k++)
        builder.header.start_place.of_bit[k] = schedule.start_bits[k].vector;
    if (!builder.failed && traits->gpu) qdp_undo_compile_gpu(&builder, &schedule, dtype, traits);
    else if (!builder.failed) qdp_undo_compile_cpu(&builder, &schedule, dtype);
    qdp_schedule_free(&schedule);
    return finish(&builder, out, err);
}
