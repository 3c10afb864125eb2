/* Writes a question as a script for the chain's kernel.
 *
 * A value is the join of a sweep from the left, which has applied the operators on its way, with a
 * sweep from the right. So the sweep from the right runs first, and saves its vector wherever a
 * word ends. Where those would take much memory, the chain is cut into blocks. Both sweeps then
 * keep a vector for each block, and the one from the right runs again inside one block at a time. A
 * vector comes from the same steps either way, so no value depends on the other words. */
#include <stdlib.h>
#include <string.h>

#include "engine/chain/chain.h"

/* A chain is cut into blocks if a row's saved vectors would have more entries than this. */
enum { MOST_SAVED_ENTRIES = 1 << 17 };
enum { NOWHERE = -1 };

typedef struct {
    int32_t site, axis;
} letter;

/* Its letters are in the order of their sites. */
typedef struct {
    const letter *letters;
    int32_t count, column, first, last, block;
} word;

typedef struct {
    const qdp_chain_mark *marks;
    int32_t sites, saved_count;
    int32_t step; /* where the vector is */
    qdp_list lines;
    bool failed;
} writer;

static void add(writer *w, qdp_script_line line) {
    qdp_list_push(&w->lines, &line, sizeof line, &w->failed);
}

static void start_at(writer *w, int32_t step) {
    add(w, (qdp_script_line){.kind = QDP_SCRIPT_START});
    w->step = step;
}

static void move_to_step(writer *w, int32_t step) {
    if (step > w->step)
        add(w, (qdp_script_line){QDP_SCRIPT_FORWARD, .first = w->step, .end = step});
    if (step < w->step)
        add(w, (qdp_script_line){QDP_SCRIPT_BACKWARD, .first = step, .end = w->step});
    w->step = step;
}

/* Adds a line that acts at a site's mark, and first takes the vector there. */
static void add_at(writer *w, int32_t site, qdp_script_line line) {
    const qdp_chain_mark mark = w->marks[site];
    if (line.kind == QDP_SCRIPT_LOAD) w->step = mark.step;
    move_to_step(w, mark.step);
    line.slot = (int8_t)mark.slot;
    line.live = mark.live;
    w->saved_count = (int32_t)qdp_most(w->saved_count, line.saved + 1);
    add(w, line);
}

static void save(writer *w, int32_t site, int32_t saved) {
    add_at(w, site, (qdp_script_line){QDP_SCRIPT_SAVE, .saved = saved});
}

static void load(writer *w, int32_t site, int32_t saved) {
    add_at(w, site, (qdp_script_line){QDP_SCRIPT_LOAD, .saved = saved});
}

static void apply(writer *w, int32_t site, int op) {
    add_at(w, site, (qdp_script_line){QDP_SCRIPT_APPLY, .op = (int8_t)op});
}

/* Ends the first sweep from the right. */
static void take_norm(writer *w) {
    move_to_step(w, 0);
    add(w, (qdp_script_line){.kind = QDP_SCRIPT_NORM});
}

static int by_site(const void *a, const void *b) {
    return ((const letter *)a)->site - ((const letter *)b)->site;
}

/* ---- Words ---- */

/* The saved vectors are this one, then two for each block, and then those of one block's ends. */
enum { BEFORE_WORD, FIRST_OF_BLOCKS };

typedef struct {
    writer *w;
    int32_t length, count; /* of the blocks */
    int32_t *saved_at;     /* by site, the vector from the right; 0 where no word ends */
} blocks;

static int32_t left_of(const blocks *b, int32_t block) {
    return FIRST_OF_BLOCKS + b->count + block;
}
static int32_t last_site(const blocks *b, int32_t block) {
    return (int32_t)qdp_least((int64_t)(block + 1) * b->length, b->w->sites) - 1;
}

/* Compares all letters but the last. */
static int by_start(const word *a, const word *b) {
    if (a->first != b->first) return a->first - b->first;
    if (a->count != b->count || a->count < 2) return a->count - b->count;
    return memcmp(a->letters, b->letters, (size_t)(a->count - 1) * sizeof *a->letters);
}

static int in_order_of_work(const void *first, const void *second) {
    const word *a = first, *b = second;
    if (a->block != b->block) return a->block - b->block;
    const int start = by_start(a, b);
    return start ? start : a->last != b->last ? a->last - b->last : a->column - b->column;
}

static void save_ends(const blocks *b, int32_t block) {
    int32_t next = FIRST_OF_BLOCKS + (b->count > 1 ? 2 * b->count : 0);
    for (int32_t site = last_site(b, block); site >= block * b->length; site--)
        if (b->saved_at[site]) save(b->w, site, b->saved_at[site] = next++);
}

static void save_blocks(const blocks *b) {
    writer *w = b->w;
    for (int32_t block = b->count - 1; block >= 0; block--)
        save(w, last_site(b, block), FIRST_OF_BLOCKS + block);
    take_norm(w);
    start_at(w, 0);
    for (int32_t block = 0; block < b->count; block++)
        save(w, block * b->length, left_of(b, block));
}

/* X, Y and Z of one qubit in neighbouring columns share a line. */
static void read_word(writer *w, const word *at, int32_t saved) {
    const int op = at->count ? at->letters[at->count - 1].axis : QDP_ON_NOTHING;
    qdp_script_line *last =
        w->failed ? NULL : (qdp_script_line *)w->lines.data + w->lines.count - 1;
    if (last && last->kind == QDP_SCRIPT_READ && last->saved == saved &&
        last->op + last->count == op && last->column + last->count == at->column)
        last->count++;
    else
        add_at(w, at->last,
               (qdp_script_line){QDP_SCRIPT_READ, (int8_t)op, 1, .saved = saved,
                                 .column = at->column, .stride = 1});
}

/* All these words end in one block. If the chain has only that block, the caller has started the
 * sweep from the left. Otherwise the sweep resumes from a block's saved vector. */
static void read_words(const blocks *b, const word *words, int32_t count) {
    writer *w = b->w;
    int32_t site = NOWHERE; /* of the vector from the left */
    for (const word *at = words; at < words + count; at++) {
        if (at > words && by_start(at - 1, at) == 0) { /* it goes on from where that word ended */
            read_word(w, at, b->saved_at[at->last]);
            continue;
        }
        const int32_t block = at->first / b->length;
        if (b->count > 1 && site < block * b->length) load(w, block * b->length, left_of(b, block));
        else if (at > words && at[-1].count > 1) load(w, site, BEFORE_WORD);
        const bool is_saved = at > words && at[-1].count > 1 && site == at->first;
        site = at->first;
        if (at->count > 1 && !is_saved) save(w, site, BEFORE_WORD);
        for (int32_t k = 0; k + 1 < at->count; k++)
            apply(w, at->letters[k].site, at->letters[k].axis);
        read_word(w, at, b->saved_at[at->last]);
    }
}

static void write_words(writer *w, word *words, int32_t count, int32_t *saved_at, int slots) {
    int64_t ends = 0;
    for (int32_t i = 0; i < count; i++) ends += !saved_at[words[i].last]++;
    blocks b = {w, w->sites, 1, saved_at};
    const int32_t root = (int32_t)ceil(sqrt(2.0 * w->sites));
    if (ends << slots > MOST_SAVED_ENTRIES && ends > 2 * (int64_t)root)
        b = (blocks){w, root, (int32_t)qdp_parts_of(w->sites, root), saved_at};
    for (int32_t i = 0; i < count; i++) words[i].block = words[i].last / b.length;
    qsort(words, (size_t)count, sizeof *words, in_order_of_work);
    if (b.count == 1) {
        save_ends(&b, 0);
        take_norm(w);
        start_at(w, 0);
        read_words(&b, words, count);
        return;
    }
    save_blocks(&b);
    for (int32_t first = 0, end = 0; first < count; first = end) {
        const int32_t block = words[first].block;
        while (end < count && words[end].block == block) end++;
        load(w, last_site(&b, block), FIRST_OF_BLOCKS + block);
        save_ends(&b, block);
        read_words(&b, words + first, end - first);
    }
}

static void ask_words(writer *w, qdp_question *q, letter *letters, int slots) {
    word *words = qdp_arena_allocate(&q->arena, (size_t)(q->word_count + 1) * sizeof *words);
    int32_t *saved_at = qdp_arena_allocate(&q->arena, (size_t)w->sites * sizeof *saved_at);
    w->failed |= !words || !saved_at;
    if (w->failed) return;
    for (int32_t i = 0; i < q->word_count; i++) {
        letter *own = letters + q->word_starts[i];
        const int32_t count = (int32_t)(q->word_starts[i + 1] - q->word_starts[i]);
        qsort(own, (size_t)count, sizeof *own, by_site);
        words[i] =
            (word){own, count, i, count ? own[0].site : 0, .last = count ? own[count - 1].site : 0};
    }
    write_words(w, words, (int32_t)q->word_count, saved_at, slots);
}

/* ---- Probabilities. A letter's `axis` is its bit in a column's number. ---- */

/* The outcomes of the qubits on each side of the middle one form a tree, whose branches share the
 * steps up to their fork. The saved vectors are one for each fork, and then the right tree's
 * leaves. */
typedef struct {
    writer *w;
    const letter *letters;
    int32_t count, middle, right; /* `right` letters follow the middle one */
} trees;

static void grow_right(const trees *t, int32_t k, int32_t leaf) {
    const int32_t site = t->letters[k].site;
    if (k == t->middle) return save(t->w, site, t->count + leaf);
    save(t->w, site, k);
    for (int value = 0; value < 2; value++) {
        if (value) load(t->w, site, k);
        apply(t->w, site, QDP_ON_0 + value);
        grow_right(t, k - 1, 2 * leaf + value);
    }
}

static void grow_left(const trees *t, int32_t k, int32_t column) {
    const int32_t site = t->letters[k].site, stride = 1 << t->letters[k].axis;
    if (k < t->middle) {
        save(t->w, site, k);
        for (int value = 0; value < 2; value++) {
            if (value) load(t->w, site, k);
            apply(t->w, site, QDP_ON_0 + value);
            grow_left(t, k + 1, column + value * stride);
        }
        return;
    }
    for (int32_t leaf = 0; leaf < 1 << t->right; leaf++) {
        int32_t whole = column;
        for (int32_t r = 0; r < t->right; r++)
            whole += (leaf >> r & 1) << t->letters[k + 1 + r].axis;
        add_at(t->w, site,
               (qdp_script_line){QDP_SCRIPT_READ, QDP_ON_0, 2, .saved = t->count + leaf,
                                 .column = whole, .stride = stride});
    }
}

static void ask_probabilities(writer *w, letter *letters, int32_t count, int slots) {
    if (!count) { /* the one outcome is certain */
        save(w, 0, 0);
        take_norm(w);
        start_at(w, 0);
        return add_at(w, 0, (qdp_script_line){QDP_SCRIPT_READ, QDP_ON_NOTHING, .count = 1});
    }
    for (int32_t k = 0; k < count; k++) letters[k].axis = k;
    qsort(letters, (size_t)count, sizeof *letters, by_site);
    int32_t right = (int32_t)qdp_most(0, (count - 1) / 2);
    while (right > 0 && (int64_t)1 << (right + slots) > MOST_SAVED_ENTRIES) right--;
    const trees t = {w, letters, count, count - 1 - right, right};
    const int32_t last = count - 1;
    grow_right(&t, last, 0);
    load(w, letters[last].site, right ? last : count);
    take_norm(w);
    start_at(w, 0);
    grow_left(&t, 0, 0);
}

qdp_status qdp_write_script(qdp_question *q, const qdp_encoder *chain, qdp_error *err) {
    const void *program = chain->program->layout.data;
    const qdp_sweep sweep = qdp_sweep_of(chain, QDP_MEASURING_SWEEP, 0);
    letter *letters =
        qdp_arena_allocate(&q->arena, (size_t)(q->letter_count + 1) * sizeof *letters);
    if (!letters || q->word_count > INT32_MAX) return qdp_no_host_memory(err);
    for (int64_t k = 0; k < q->letter_count; k++)
        letters[k] = (letter){qdp_sites_in(program)[q->letters[k].bit], q->letters[k].axis};
    writer w = {qdp_marks_in(program), chain->config.qubits, .step = sweep.step_count};
    if (q->kind == QDP_PROBABILITIES)
        ask_probabilities(&w, letters, (int32_t)q->letter_count, sweep.slots);
    else ask_words(&w, q, letters, sweep.slots);
    q->script = w.lines.data;
    q->line_count = w.lines.count;
    q->saved_count = w.saved_count;
    return w.failed ? qdp_no_host_memory(err) : QDP_OK;
}
