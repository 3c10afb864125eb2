/* A program for a GPU: each pass is cut into rounds, whose butterflies run within the registers of
 * a thread. Between two rounds, a block's threads exchange amplitudes through shared memory. */
#include <stdlib.h>

#include "circuit/dense/builder.h"
#include "circuit/dense/frames.h"
#include "kernels/dense_memory.h"

enum {
    LEAST_SHEARED = 3, /* general matrices in a row; fewer do not repay the two diagonals */
    /* The hardware's sine errs by about 4e-7 at worst, and the accuracy bound starts at 2e-6. */
    MAX_ROUGH_DIAGONALS = 4,
    /* A thread works out this many gates in about the time that another launch takes. A phase
       takes half as long as a gate. */
    GATES_A_LAUNCH = 16,
};

typedef struct {
    qdp_builder *builder;
    const qdp_schedule *schedule;
    qdp_block block;
    int word_limit;    /* of one record */
    int filling_round; /* the round that runs the open fill */
    int diagonals;
    bool refills; /* some pass has more than one fill */
} compiler;

static int smaller(int a, int b) { return a < b ? a : b; }
static int larger(int a, int b) { return a > b ? a : b; }

/* Small tiles let more blocks share a multiprocessor, so that some compute while others wait for
 * memory. Reading runs of half a cache line costs more than doubling the tile, but less than a tile
 * so large that it has a multiprocessor to itself. These shapes go from best to worst. `larger`
 * counts doublings of the smallest tile, and `shorter` halvings of a run from a whole cache line.
 */
static const struct {
    int larger, shorter;
} preferences[] = {{0, 0}, {1, 0}, {0, 1}, {1, 1}, {2, 0}, {2, 1}};

/* Among the shapes that need the fewest passes, chooses the best. */
static qdp_tile_shape choose_tile(const compiler *c, const qdp_traits *traits) {
    int most = c->block.register_bits + QDP_MAX_THREAD_BITS;
    const size_t amplitude = (size_t)1 << c->block.amplitude_shift;
    while ((amplitude << most) + QDP_RECORD_BYTES +
               qdp_shear_table_bytes(most - c->block.register_bits, amplitude) +
               QDP_SPARE_SHARED_BYTES >
           traits->shared_bytes)
        most--;
    const int line = qdp_line_bits(&c->block), least = smaller(most, 15 - c->block.amplitude_shift);
    qdp_tile_shape best = {most, line};
    if (c->schedule->plan->qubits <= most) return best;
    int fewest = INT32_MAX;
    for (size_t i = 0; i < sizeof preferences / sizeof *preferences; i++) {
        const qdp_tile_shape shape = {least + preferences[i].larger, line - preferences[i].shorter};
        if (shape.bits > most) continue;
        const int passes = qdp_count_passes(c->schedule, shape);
        if (!passes) c->builder->failed = true;
        if (passes >= fewest) continue;
        best = shape;
        fewest = passes;
    }
    return best;
}

static qdp_tile_shape choose_shapes(compiler *c, qdp_dtype dtype, const qdp_traits *traits) {
    const int qubits = c->schedule->plan->qubits;
    c->block.amplitude_shift = dtype == QDP_COMPLEX64 ? 3 : 4;
    /* Short states gain more from twice as many threads, which share the fill, than from longer
     * rounds. */
    c->block.register_bits = dtype == QDP_COMPLEX64 && qubits > 6 ? 5 : 4;
    const qdp_tile_shape shape = choose_tile(c, traits);
    c->block.tile_bits = larger(smaller(qubits, shape.bits), c->block.register_bits);
    c->block.bits = larger(c->block.tile_bits, c->block.register_bits + QDP_MIN_THREAD_BITS);
    const int row_bits = c->block.bits - c->block.tile_bits;
    const int form = qdp_form_offset(c->block.register_bits, c->block.tile_bits);
    c->word_limit = larger(QDP_RECORD_BYTES >> (row_bits + c->block.amplitude_shift - 1),
                           larger(2 * form, 4 * qubits));
    qdp_dense_header *header = &c->builder->header;
    header->tile_bits = c->block.tile_bits;
    header->register_bits = c->block.register_bits;
    header->row_bits = row_bits;
    return shape;
}

static void close_fill(compiler *c) {
    const qdp_fill fill = qdp_close_fill(c->builder);
    const qdp_list *rounds = &c->builder->sections[QDP_SECTION_ROUNDS];
    if (!c->builder->failed && fill.words) {
        qdp_round *round = (qdp_round *)rounds->data + c->filling_round;
        round->fill = fill;
        round->fill.number = c->builder->sections[QDP_SECTION_FILLS].count;
        qdp_builder_push(c->builder, QDP_SECTION_FILLS, &round->fill);
        round->head.flags |= QDP_ROUND_FILLS;
    }
    c->filling_round = rounds->count;
}

static void close_round(compiler *c, const qdp_frame *f, bool last) {
    const qdp_round round = qdp_round_of(&c->block, f, qdp_close_steps(c->builder).count, last);
    qdp_builder_push(c->builder, QDP_SECTION_ROUNDS, &round);
}

/* A record can be refilled only between rounds. So a full record ends the round, and the next round
 * keeps the same frame. */
static void make_room(compiler *c, const qdp_frame *f, int words) {
    if (c->builder->words + words <= c->word_limit) return;
    if (c->builder->first_step < c->builder->sections[QDP_SECTION_STEPS].count)
        close_round(c, f, false);
    close_fill(c);
    c->refills = true;
}

static void add_start(compiler *c, const qdp_frame *f) {
    qdp_split_mask signs[QDP_MAX_ENTANGLED_QUBITS];
    for (int k = 0; k < c->schedule->plan->qubits; k++)
        signs[k] = qdp_split_in_frame(&c->block, f, c->schedule->start_bits[k].sign);
    qdp_add_start(c->builder, c->schedule, signs, (1U << c->block.register_bits) - 1);
}

/* A term's word within the quadratic form, or -1 if it has none. */
static int word_in_form(int register_bits, uint32_t mask) {
    if (!mask) return 0;
    const int top = qdp_highest_bit(mask);
    const uint32_t other = mask ^ 1U << top;
    if (other & (other - 1)) return -1;
    return qdp_form_offset(register_bits, top) + (other ? __builtin_ctz(other) : top);
}

/* Sorts a diagonal's items by their register bits. */
static qdp_range add_items(compiler *c, const qdp_item *items, int count) {
    const int first = c->builder->sections[QDP_SECTION_ITEMS].count;
    const uint32_t registers = 1U << c->block.register_bits;
    for (uint32_t group = 0; group < registers; group++)
        for (int i = 0; i < count; i++)
            if (items[i].mask % registers == group)
                qdp_builder_push(c->builder, QDP_SECTION_ITEMS, &items[i]);
    return qdp_builder_since(c->builder, QDP_SECTION_ITEMS, first);
}

/* Adds as many of the terms as one record holds, and gives their count. */
static int add_diagonal(compiler *c, const qdp_frame *f, const qdp_term *terms, int count) {
    enum { MAX_ITEMS = 1024 };
    const int form = qdp_form_offset(c->block.register_bits, c->block.tile_bits);
    const int room = smaller(MAX_ITEMS, c->word_limit - form);
    qdp_item items[MAX_ITEMS];
    int loose = 0, taken = 0;
    for (; taken < count && loose < room; taken++)
        loose += word_in_form(c->block.register_bits,
                              qdp_split_in_frame(&c->block, f, terms[taken].mask).local) < 0;
    make_room(c, f, form + loose);
    const int first_word = qdp_claim_words(c->builder, form + loose);
    loose = 0;
    for (int t = 0; t < taken; t++) {
        const qdp_split_mask mask = qdp_split_in_frame(&c->block, f, terms[t].mask);
        int word = word_in_form(c->block.register_bits, mask.local);
        if (word < 0) {
            word = form + loose;
            items[loose++] = (qdp_item){mask.local, first_word + word};
        }
        qdp_add_term(c->builder, &terms[t], mask.origin, first_word + word);
    }
    qdp_add_diagonal(c->builder, first_word, add_items(c, items, loose));
    c->diagonals++;
    return taken;
}

static void add_butterfly(compiler *c, const qdp_frame *f, const qdp_action *butterfly,
                          bool sheared) {
    const int j = qdp_register_of(f, butterfly);
    if (butterfly->fold->form == QDP_FOLD_HADAMARD) {
        qdp_add_hadamard(c->builder, j);
        return;
    }
    const bool real = butterfly->fold->form == QDP_FOLD_REAL;
    const qdp_entry_kind entry = sheared ? QDP_ENTRY_SHEARS
                                 : real  ? QDP_ENTRY_REAL
                                         : QDP_ENTRY_GENERAL;
    const qdp_step_kind kind = sheared ? QDP_STEP_SHEARS : real ? QDP_STEP_REAL : QDP_STEP_GENERAL;
    c->builder->header.shears |= sheared;
    make_room(c, f, qdp_entry_words((int)entry));
    const int word = qdp_add_entry(c->builder, butterfly->fold, entry, 0);
    const uint16_t mask = (uint16_t)(1U << j);
    qdp_step *last = qdp_last_step(c->builder, kind);
    if (last && last->mask < mask) last->mask |= mask;
    else
        qdp_add_matrices(c->builder, (qdp_step){.kind = (uint8_t)kind, .word = word, .mask = mask});
}

/* Counts the actions from `first` on that become one SHEARS step. That needs as many threads in a
 * row as a thread has registers. */
static int count_sheared(const compiler *c, const qdp_frame *f, int first) {
    if (c->block.tile_bits < 2 * c->block.register_bits) return 0;
    int count = 0;
    for (int last = -1; first + count < f->actions.count; count++) {
        const qdp_action *action = &f->actions.first[first + count];
        if (!action->fold || action->fold->form != QDP_FOLD_GENERAL ||
            qdp_register_of(f, action) <= last)
            break;
        last = qdp_register_of(f, action);
    }
    return count < LEAST_SHEARED ? 0 : count;
}

static void add_frame(compiler *c, const qdp_frame *f, bool last) {
    for (int a = 0, sheared_end = 0; a < f->actions.count; a++) {
        const qdp_action *action = &f->actions.first[a];
        if (a >= sheared_end) sheared_end = a + count_sheared(c, f, a);
        if (action->fold) add_butterfly(c, f, action, a < sheared_end);
        for (int t = 0; t < action->term_count;)
            t += add_diagonal(c, f, action->terms + t, action->term_count - t);
    }
    close_round(c, f, last);
}

static void add_pass(compiler *c, const qdp_pass *pass) {
    const size_t bytes = sizeof pass->indices + (size_t)pass->rounds.count * sizeof(qdp_round) +
                         (size_t)pass->steps.count * sizeof(qdp_step);
    qdp_dense_header *header = &c->builder->header;
    header->pass_bytes = larger(header->pass_bytes, (int)qdp_least((int64_t)bytes, INT32_MAX));
    header->pass_count++;
    qdp_builder_push(c->builder, QDP_SECTION_PASSES, pass);
}

static bool fits_shared_memory(const qdp_dense_header *header, qdp_dtype dtype,
                               const qdp_traits *traits) {
    return qdp_block_record_bytes(header, dtype) <= QDP_RECORD_BYTES &&
           qdp_held_pass_bytes(header) <= QDP_HELD_PASS_BYTES &&
           qdp_dense_shared_bytes(header, dtype, QDP_READ_NOTHING) + QDP_SPARE_SHARED_BYTES <=
               traits->shared_bytes;
}

/* Says how large batches may run. The records of short states are too large a part of the work to
 * pass through memory, and the kernel that takes them uses indices of 32 bits. */
static void allow_filling_ahead(const compiler *c, qdp_dtype dtype, const qdp_traits *traits) {
    qdp_dense_header *header = &c->builder->header;
    if (header->row_bits || c->refills || c->schedule->plan->qubits > 32) return;
    header->fills_ahead = true;
    header->twin_rows = !c->builder->is_complex;
    if (!fits_shared_memory(header, dtype, traits)) header->twin_rows = false;
    if (!fits_shared_memory(header, dtype, traits)) header->fills_ahead = false;
}

/* A short state has few threads, and each works out many of its gates in turn. A small batch leaves
 * most of the device idle meanwhile, so a launch before it shares them out. */
static void note_slow_fills(const compiler *c) {
    qdp_dense_header *header = &c->builder->header;
    const qdp_list *sections = c->builder->sections;
    const qdp_entry *entries = sections[QDP_SECTION_ENTRIES].data;
    int64_t gates = sections[QDP_SECTION_SOURCES].count / 2;
    for (int e = 0; e < sections[QDP_SECTION_ENTRIES].count; e++)
        gates += entries[e].fold.gate_count;
    if (header->row_bits && gates >> (header->tile_bits - header->register_bits) > GATES_A_LAUNCH)
        header->slow_fills = sections[QDP_SECTION_FILLS].count;
}

void qdp_dense_compile_gpu(qdp_builder *builder, const qdp_schedule *schedule, qdp_dtype dtype,
                           const qdp_traits *traits) {
    compiler c = {.builder = builder, .schedule = schedule};
    const qdp_tile_shape shape = choose_shapes(&c, dtype, traits);
    qdp_actions rest = schedule->body;
    qdp_frame *frames = malloc(((size_t)rest.count + 3) * sizeof *frames);
    if (!frames) builder->failed = true;
    for (bool first = true; frames && (first || rest.count); first = false) {
        const qdp_dense_start start = first ? schedule->start : QDP_START_LOAD;
        qdp_span tile;
        const qdp_actions actions = qdp_take_pass(&rest, schedule->plan->qubits, shape, &tile);
        const int count =
            qdp_make_frames(&c.block, &tile, actions, start == QDP_START_LOAD, frames);
        const int first_round = c.filling_round, first_step = builder->first_step;
        if (first) add_start(&c, &frames[0]);
        for (int i = 0; i < count; i++) add_frame(&c, &frames[i], i == count - 1);
        close_fill(&c);
        const qdp_pass pass = {.pivots = tile.pivots,
                               .start = start,
                               .end = rest.count ? QDP_END_CARRY : schedule->end,
                               .steps = qdp_builder_since(builder, QDP_SECTION_STEPS, first_step),
                               .rounds =
                                   qdp_builder_since(builder, QDP_SECTION_ROUNDS, first_round),
                               .indices = {qdp_indices_of(&c.block, &frames[0]),
                                           qdp_indices_of(&c.block, &frames[count - 1])}};
        add_pass(&c, &pass);
    }
    free(frames);
    qdp_builder_push(builder, QDP_SECTION_STEPS, &(qdp_step){0}); /* the kernel reads one ahead */
    builder->header.rough_phases = c.diagonals <= MAX_ROUGH_DIAGONALS;
    allow_filling_ahead(&c, dtype, traits);
    note_slow_fills(&c);
}
