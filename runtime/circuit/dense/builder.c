#include "circuit/dense/builder.h"

#include <stdlib.h>

enum {
    /* One step scales for at most this many Hadamards. That shrinks the state by 2^32, which is far
       from underflow. */
    HADAMARDS_A_SCALE = 64,
    MAX_MULTIPLE = 8, /* of a shared phase, whose rounding error is multiplied too */
};

static const size_t element_bytes[QDP_SECTION_COUNT] = {
    [QDP_SECTION_PASSES] = sizeof(qdp_pass),          [QDP_SECTION_ROUNDS] = sizeof(qdp_round),
    [QDP_SECTION_STEPS] = sizeof(qdp_step),           [QDP_SECTION_ITEMS] = sizeof(qdp_item),
    [QDP_SECTION_SOURCES] = sizeof(qdp_phase_source), [QDP_SECTION_ENTRIES] = sizeof(qdp_entry),
    [QDP_SECTION_FILLS] = sizeof(qdp_fill),
};

void qdp_builder_push(qdp_builder *builder, qdp_section section, const void *element) {
    qdp_list_push(&builder->sections[section], element, element_bytes[section], &builder->failed);
}

qdp_range qdp_builder_since(const qdp_builder *builder, qdp_section section, int first) {
    return (qdp_range){first, builder->sections[section].count - first};
}

int qdp_claim_words(qdp_builder *builder, int count) {
    const int first = QDP_FIRST_WORD + builder->words;
    builder->words += (count + 3) & ~3;
    return first;
}

/* An addend of the open fill. Closing the fill turns it into a target of a phase source. */
typedef struct {
    int32_t angle, word;
    double scale;
    uint64_t origin_mask;
} pending_addend;

void qdp_add_term(qdp_builder *builder, const qdp_term *term, uint64_t origin_mask, int word) {
    for (int a = 0; a < term->addend_count; a++) {
        const qdp_addend addend = builder->plan->addends[term->first_addend + a];
        const pending_addend pending = {addend.angle, word, addend.scale, origin_mask};
        if (addend.scale != 0)
            qdp_list_push(&builder->addends, &pending, sizeof pending, &builder->failed);
    }
}

int qdp_add_entry(qdp_builder *builder, const qdp_fold *fold, qdp_entry_kind kind,
                  uint64_t origin_mask) {
    const int word = qdp_claim_words(builder, qdp_entry_words((int)kind));
    qdp_builder_push(builder, QDP_SECTION_ENTRIES,
                     &(qdp_entry){*fold, origin_mask, word, (int32_t)kind});
    return word;
}

static int compare_sources(const void *left, const void *right) {
    const pending_addend *a = left, *b = right;
    if (a->angle != b->angle) return a->angle < b->angle ? -1 : 1;
    return (fabs(a->scale) > fabs(b->scale)) - (fabs(a->scale) < fabs(b->scale));
}

/* If the addend is a small whole multiple of scale * angle, gives that multiple, and otherwise 0.
 */
static int8_t multiple_of(const pending_addend *addend, int32_t angle, double scale) {
    const double ratio = addend->scale / scale;
    const bool whole = fabs(ratio) <= MAX_MULTIPLE && rint(ratio) * scale == addend->scale;
    return (int8_t)(addend->angle == angle && whole ? rint(ratio) : 0);
}

/* Turns the pending addends into sources. Multiples of one phase share a source. */
static qdp_range gather_sources(qdp_builder *builder) {
    pending_addend *addends = builder->addends.data;
    const int count = builder->addends.count, first = builder->sections[QDP_SECTION_SOURCES].count;
    if (count) qsort(addends, (size_t)count, sizeof *addends, compare_sources);
    for (int i = 0; i < count;) {
        const pending_addend *head = &addends[i];
        qdp_phase_source source = {.angle = builder->plan->angles[head->angle],
                                   .scale = fabs(head->scale)};
        for (int t = 0; t < QDP_TARGETS && i < count; t++, i++) {
            source.multiples[t] = multiple_of(&addends[i], head->angle, source.scale);
            if (!source.multiples[t]) break;
            source.words[t] = addends[i].word;
            source.origin_masks[t] = addends[i].origin_mask;
        }
        qdp_builder_push(builder, QDP_SECTION_SOURCES, &source);
    }
    builder->addends.count = 0;
    return qdp_builder_since(builder, QDP_SECTION_SOURCES, first);
}

/* An angle with no ops is not finite whenever a feature that it reads is not. */
static void mark_features(const qdp_angle *angle, bool *read) {
    if (angle->op_count) return;
    read[angle->feature[0]] = true;
    if (angle->weight[1] != 0) read[angle->feature[1]] = true;
}

/* Whether the fill's own angles would show every bad feature. */
static bool angles_show_faults(const qdp_builder *builder, const qdp_fill *fill) {
    const qdp_plan *plan = builder->plan;
    bool *read = plan->bits ? NULL : calloc((size_t)qdp_plan_columns(plan), sizeof *read);
    if (!read) return false;
    const qdp_phase_source *sources = builder->sections[QDP_SECTION_SOURCES].data;
    const qdp_entry *entries = builder->sections[QDP_SECTION_ENTRIES].data;
    for (int s = 0; s < fill->sources.count; s++)
        mark_features(&sources[fill->sources.first + s].angle, read);
    for (int e = 0; e < fill->entries.count; e++) {
        const qdp_fold fold = entries[fill->entries.first + e].fold;
        for (int g = 0; g < fold.gate_count; g++) {
            const qdp_gate gate = plan->gates[fold.first_gate + g];
            if (gate.kind != QDP_GATE_FIXED) mark_features(&plan->angles[gate.operand], read);
        }
    }
    const bool all = !memchr(read, false, (size_t)plan->width);
    free(read);
    return all;
}

qdp_fill qdp_close_fill(qdp_builder *builder) {
    qdp_fill fill = {.sources = gather_sources(builder),
                     .entries =
                         qdp_builder_since(builder, QDP_SECTION_ENTRIES, builder->first_entry)};
    const qdp_phase_source *sources = builder->sections[QDP_SECTION_SOURCES].data;
    for (int s = 0; s < fill.sources.count; s++)
        if (sources[fill.sources.first + s].angle.op_count) fill.runs_ops = true;
    fill.check_features = builder->fill_count++ == 0 && !angles_show_faults(builder, &fill);
    if (builder->words || fill.check_features) fill.words = QDP_FIRST_WORD + builder->words;
    if (fill.words > builder->header.record_words) builder->header.record_words = fill.words;
    builder->words = 0;
    builder->first_entry += fill.entries.count;
    return fill;
}

qdp_step *qdp_last_step(qdp_builder *builder, qdp_step_kind kind) {
    const qdp_list *steps = &builder->sections[QDP_SECTION_STEPS];
    if (steps->count == builder->first_step) return NULL;
    qdp_step *last = (qdp_step *)steps->data + steps->count - 1;
    return last->kind == kind ? last : NULL;
}

qdp_range qdp_close_steps(qdp_builder *builder) {
    const qdp_range steps = qdp_builder_since(builder, QDP_SECTION_STEPS, builder->first_step);
    builder->first_step += steps.count;
    return steps;
}

static void settle_scale(qdp_builder *builder) {
    if (builder->failed) return;
    qdp_step *steps = builder->sections[QDP_SECTION_STEPS].data;
    steps[builder->scaling_step].scale =
        ldexp(builder->halvings % 2 ? M_SQRT1_2 : 1, -(builder->halvings / 2));
}

void qdp_add_start(qdp_builder *builder, const qdp_schedule *schedule, const qdp_split_mask *signs,
                   uint32_t levels) {
    if (schedule->start == QDP_START_LOAD) {
        /* Loaded amplitudes may be complex, and the body's Hadamards need a step to scale them. */
        builder->is_complex = true;
        qdp_builder_push(builder, QDP_SECTION_STEPS, &(qdp_step){.kind = QDP_STEP_SCALE});
        for (int k = 0; k < builder->plan->qubits; k++)
            for (uint64_t rest = schedule->start_bits[k].sign; rest; rest &= rest - 1)
                builder->header.start_source.of_bit[__builtin_ctzll(rest)] |= qdp_bit(k);
        return;
    }
    const int first_word = QDP_FIRST_WORD + builder->words;
    for (int level = -1; level < QDP_MAX_TILE_BITS; level++) {
        for (int k = 0; k < builder->plan->qubits; k++) {
            const qdp_fold *fold = schedule->start_bits[k].fold;
            const uint32_t reach = signs[k].local & levels;
            if ((reach ? qdp_highest_bit(reach) : -1) != level) continue;
            if (fold->form == QDP_FOLD_HADAMARD) {
                builder->halvings++;
                continue;
            }
            if (fold->form == QDP_FOLD_GENERAL) builder->is_complex = true;
            const int word = qdp_add_entry(builder, fold, QDP_ENTRY_COLUMN, signs[k].origin);
            qdp_builder_push(builder, QDP_SECTION_ITEMS, &(qdp_item){signs[k].local, word});
        }
    }
    const qdp_step step = {.kind = QDP_STEP_START,
                           .stays_real = !builder->is_complex,
                           .word = first_word,
                           .items = qdp_builder_since(builder, QDP_SECTION_ITEMS, 0)};
    qdp_builder_push(builder, QDP_SECTION_STEPS, &step);
}

void qdp_add_matrices(qdp_builder *builder, qdp_step step) {
    if (step.kind != QDP_STEP_REAL) builder->is_complex = true;
    step.stays_real = !builder->is_complex;
    qdp_builder_push(builder, QDP_SECTION_STEPS, &step);
}

void qdp_add_diagonal(qdp_builder *builder, int word, qdp_range items) {
    builder->is_complex = true;
    qdp_step *start = qdp_last_step(builder, QDP_STEP_START);
    if (start && start->items.count == 0)
        *start = (qdp_step){.kind = QDP_STEP_START_DIAGONAL, .word = word, .items = items};
    else
        qdp_builder_push(builder, QDP_SECTION_STEPS,
                         &(qdp_step){.kind = QDP_STEP_DIAGONAL, .word = word, .items = items});
}

void qdp_add_hadamard(qdp_builder *builder, int coordinate) {
    if (builder->hadamards == HADAMARDS_A_SCALE) {
        settle_scale(builder);
        builder->scaling_step = builder->sections[QDP_SECTION_STEPS].count;
        builder->halvings = builder->hadamards = 0;
        qdp_builder_push(builder, QDP_SECTION_STEPS, &(qdp_step){.kind = QDP_STEP_SCALE});
    }
    builder->halvings++;
    builder->hadamards++;
    const uint16_t mask = (uint16_t)(1U << coordinate);
    qdp_step *last = qdp_last_step(builder, QDP_STEP_HADAMARD);
    if (last && !(last->mask & mask)) last->mask |= mask;
    else
        qdp_builder_push(builder, QDP_SECTION_STEPS,
                         &(qdp_step){.kind = QDP_STEP_HADAMARD, .mask = mask});
}

qdp_status qdp_builder_finish(qdp_builder *builder, qdp_program *out, qdp_error *err) {
    settle_scale(builder);
    const qdp_plan *plan = builder->plan;
    qdp_extent parts[QDP_SECTION_COUNT] = {
        [QDP_SECTION_ANGLES] = {plan->angles, (size_t)plan->angle_count * sizeof(qdp_angle)},
        [QDP_SECTION_OPS] = {plan->ops, (size_t)plan->op_count * sizeof(qdp_op)},
        [QDP_SECTION_GATES] = {plan->gates, (size_t)plan->gate_count * sizeof(qdp_gate)},
        [QDP_SECTION_MATRICES] = {plan->matrices, (size_t)plan->matrix_count * sizeof(qdp_matrix)}};
    for (int s = 0; s < QDP_SECTION_ANGLES; s++)
        parts[s] = (qdp_extent){builder->sections[s].data,
                                (size_t)builder->sections[s].count * element_bytes[s]};
    qdp_dense_header *header = &builder->header;
    header->pass_count = builder->sections[QDP_SECTION_PASSES].count;
    header->bits = plan->bits;
    size_t size = 0;
    void *block = builder->failed ? NULL
                                  : qdp_pack_sections((qdp_extent){header, sizeof *header}, parts,
                                                      QDP_SECTION_COUNT, header->offsets, &size);
    if (block) *out = (qdp_program){block, size, header->pass_count};
    for (int s = 0; s < QDP_SECTION_COUNT; s++) free(builder->sections[s].data);
    free(builder->addends.data);
    return block ? QDP_OK : qdp_fail(err, QDP_ENOMEM, "no host memory to compile a circuit");
}
