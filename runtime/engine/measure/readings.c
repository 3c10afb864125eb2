#include "engine/measure/readings.h"

#include <stdlib.h>

enum { X_SUM, Y_SUM, WEIGHT_SUM, SLICE_NUMBER_BITS = QDP_MOST_READING_BITS - QDP_SLICE_BITS };

/* Which of its three sums the probe of a word keeps. */
static int sum_of(const qdp_probe *probe) {
    return probe->column[X_SUM] >= 0 ? X_SUM : probe->column[Y_SUM] >= 0 ? Y_SUM : WEIGHT_SUM;
}

static qdp_slot slot_of(const qdp_probe *probe) {
    const int sum = sum_of(probe);
    return (qdp_slot){probe->global_z, (uint16_t)probe->z, (int16_t)probe->factor[sum],
                      probe->column[sum]};
}

/* A round's vectors: those of a slice, and then one for each bit of a slice's number. */
typedef struct {
    uint64_t vectors[QDP_MOST_READING_BITS];
    int flips; /* the first vectors, which words flip */
    qdp_span span;
} frame;

/* Gives the kind of term that the probe is in this frame, or -1 if the frame has no room for it. */
static int admit(frame *f, const qdp_probe *probe) {
    const int sum = sum_of(probe);
    if (sum == WEIGHT_SUM) return QDP_WEIGHT_TERMS;
    int j = 0;
    while (j < f->flips && f->vectors[j] != probe->x) j++;
    if (j < f->flips) return 2 * j + sum;
    if (j == QDP_SLICE_BITS || !qdp_span_add(&f->span, probe->x)) return -1;
    f->vectors[f->flips++] = probe->x;
    return 2 * j + sum;
}

/* The lanes take bits that differ modulo four where they can, which avoids bank conflicts. The bits
 * that number a block's states come last. */
static void complete(frame *f, int bits) {
    int count = f->flips;
    for (int bit = bits - 1; count < QDP_SLICE_BITS; bit--)
        if (qdp_span_add(&f->span, qdp_bit(bit))) f->vectors[count++] = qdp_bit(bit);
    for (int bank = 0; bank < 4; bank++) {
        int bit = bank;
        while (bit < bits && !qdp_span_add(&f->span, qdp_bit(bit))) bit += 4;
        if (bit < bits) f->vectors[count++] = qdp_bit(bit);
    }
    for (int bit = 0; count < QDP_MOST_READING_BITS; bit++)
        if (qdp_span_add(&f->span, qdp_bit(bit))) f->vectors[count++] = qdp_bit(bit);
}

static void tabulate(const uint64_t *vectors, uint16_t places[32]) {
    places[0] = 0;
    for (int a = 0; a < 5; a++) {
        const uint32_t place = qdp_reading_place((uint32_t)vectors[a]);
        for (int i = 0; i < 1 << a; i++) places[i | 1 << a] = (uint16_t)(places[i] ^ place);
    }
}

static qdp_word_term term_of(const frame *f, const qdp_probe *probe, int kind) {
    qdp_word_term term = {0};
    for (int j = 0, k = 0; j < QDP_SLICE_BITS; j++)
        if (j != kind / 2) term.signs[k++] = qdp_dot(probe->z, f->vectors[j]) ? -1 : 1;
    return term;
}

typedef struct {
    qdp_slot *slots;
    qdp_word_term *terms;
    qdp_word_round *rounds;
    int term_count, round_count, bits;
} program;

/* Makes a round of up to `room` of the `waiting` probes, and leaves the others there. Gives how
 * many it took. */
static int add_round(program *p, const qdp_probe **waiting, int count, int room) {
    frame f = {0};
    const qdp_probe *taken[QDP_BATCH_WORDS];
    int kinds[QDP_BATCH_WORDS], taken_count = 0;
    for (int i = 0; i < count; i++) {
        const int kind = taken_count < room ? admit(&f, waiting[i]) : -1;
        if (kind < 0) waiting[i - taken_count] = waiting[i];
        else taken[taken_count] = waiting[i], kinds[taken_count++] = kind;
    }
    complete(&f, p->bits);
    qdp_word_round *round = &p->rounds[p->round_count++];
    *round = (qdp_word_round){0};
    for (int j = 0; j < QDP_SLICE_BITS; j++)
        round->steps[j] = (uint16_t)qdp_reading_place((uint32_t)f.vectors[j]);
    tabulate(f.vectors + QDP_SLICE_BITS, round->lane_place);
    tabulate(f.vectors + QDP_GROUP_BITS, round->group_place);
    for (int kind = 0; kind <= QDP_WEIGHT_TERMS; kind++) {
        for (int i = 0; i < taken_count; i++) {
            if (kinds[i] != kind) continue;
            p->slots[p->term_count] = slot_of(taken[i]);
            p->slots[p->term_count].z =
                (uint16_t)qdp_dots(taken[i]->z, f.vectors + QDP_SLICE_BITS, SLICE_NUMBER_BITS);
            p->terms[p->term_count++] = term_of(&f, taken[i], kind);
            round->counts[kind]++;
        }
    }
    return taken_count;
}

/* A round chooses among a window of words. For the shortest states, which write more than they
 * read, that is one batch, so that a row's results are written in runs. */
static void add_rounds(program *p, const qdp_probe *probes, int count) {
    enum { WIDE_WINDOW = 10 * QDP_BATCH_WORDS, MOST_SHORT_BITS = 6 };
    const int window = p->bits > MOST_SHORT_BITS ? WIDE_WINDOW : QDP_BATCH_WORDS;
    for (int first = 0; first < count; first += window) {
        const qdp_probe *waiting[WIDE_WINDOW];
        int left = (int)qdp_least(window, count - first);
        for (int i = 0; i < left; i++) waiting[i] = &probes[first + i];
        for (int batch = 0; left;) {
            const int taken = add_round(p, waiting, left, QDP_BATCH_WORDS - batch);
            left -= taken;
            batch += taken;
            if (left && batch < QDP_BATCH_WORDS) continue;
            p->rounds[p->round_count - 1].finished = (uint8_t)batch;
            batch = 0;
        }
    }
}

/* The slots, the terms and the rounds go to the device as one block, in that order. */
static qdp_status read_words(qdp_work *work, const qdp_probe *probes, int count, qdp_reading *out,
                             qdp_error *err) {
    bool flips = false;
    for (int i = 0; i < count; i++) flips |= sum_of(&probes[i]) != WEIGHT_SUM;
    const size_t terms_at = (size_t)count * sizeof(qdp_slot),
                 terms = flips ? (size_t)count + QDP_BATCH_WORDS : 0;
    const size_t rounds_at = terms_at + terms * sizeof(qdp_word_term);
    char *block = calloc(rounds_at + terms * sizeof(qdp_word_round), 1);
    if (!block) return qdp_no_host_memory(err);
    program p = {(qdp_slot *)block, (qdp_word_term *)(block + terms_at),
                 (qdp_word_round *)(block + rounds_at), .bits = out->bits};
    if (flips) add_rounds(&p, probes, count);
    else
        for (int i = 0; i < count; i++) p.slots[i] = slot_of(&probes[i]);
    const void *copy = NULL;
    const qdp_status status = qdp_work_constants(
        work, block, rounds_at + (size_t)p.round_count * sizeof(qdp_word_round), &copy, err);
    free(block);
    QDP_TRY(status);
    out->kind = flips ? QDP_READ_WORDS : QDP_READ_PARITIES;
    out->count = flips ? p.round_count : count;
    out->slots = copy;
    out->terms = (const qdp_word_term *)((const char *)copy + terms_at);
    out->rounds = (const qdp_word_round *)((const char *)copy + rounds_at);
    return QDP_OK;
}

qdp_reading_kind qdp_reading_kind_of(const qdp_question *question) {
    if (question->kind == QDP_BLOCH) return QDP_READ_BLOCH;
    if (question->kind == QDP_PROBABILITIES) return QDP_READ_MARGINALS;
    for (int64_t k = 0; k < question->letter_count; k++)
        if (question->letters[k].axis != QDP_AXIS_Z) return QDP_READ_WORDS;
    return QDP_READ_PARITIES;
}

qdp_status qdp_reading_of_probes(qdp_work *work, const qdp_pauli_args *pass, qdp_reading *out,
                                 qdp_error *err) {
    const qdp_probe *probes = pass->probes;
    *out = (qdp_reading){.bits = qdp_reading_bits(pass->tile_bits),
                         .outside_bits = pass->qubits - pass->tile_bits,
                         .columns = pass->columns,
                         .out = pass->out};
    if (probes->column[X_SUM] < 0 || probes->column[Y_SUM] < 0)
        return read_words(work, probes, pass->probe_count, out, err);
    /* The probes of Bloch vectors come in the order of their bits. */
    out->kind = QDP_READ_BLOCH;
    out->count = pass->probe_count;
    out->first_bit = qdp_highest_bit(probes->x);
    for (int k = 0; k < out->count; k++) out->list[k] = (uint8_t)(probes[k].column[X_SUM] / 3);
    return QDP_OK;
}

qdp_reading qdp_reading_of_marginals(const qdp_question *question, int qubits, void *out) {
    qdp_reading reading = {QDP_READ_MARGINALS, qdp_reading_bits(qubits),
                           .count = (int)question->letter_count, .columns = (int)question->columns,
                           .out = out};
    for (int k = 0; k < reading.count; k++) reading.list[k] = (uint8_t)question->letters[k].bit;
    reading.first_bit = reading.list[0];
    for (int k = 0; k < reading.count; k++)
        if (reading.list[k] != reading.list[0] + k) reading.first_bit = -1;
    return reading;
}
