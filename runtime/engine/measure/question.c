/* Checks a measurement, and parses its Pauli words. */
#include "engine/measure/question.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/printable.h"

enum { MOST_INDEX_BITS = 62 }; /* of a column's number, and of a sample */

typedef struct {
    qdp_question *question;
    const qdp_states *states;
    int64_t *named_by; /* for each bit, the last word that named it, counted from 1 */
} parser;

static void *allocate(qdp_question *q, int64_t count, size_t size) {
    return qdp_arena_allocate(&q->arena, (size_t)(count + 1) * size);
}

static qdp_status make_room(qdp_question *q, int64_t letters, int64_t words, qdp_error *err) {
    q->letters = allocate(q, letters, sizeof *q->letters);
    q->word_starts = allocate(q, words, sizeof *q->word_starts);
    q->sum_starts = allocate(q, words, sizeof *q->sum_starts);
    q->weights = allocate(q, words, sizeof *q->weights);
    return q->letters && q->word_starts && q->sum_starts && q->weights ? QDP_OK
                                                                       : qdp_no_host_memory(err);
}

static void end_word(qdp_question *q, double weight) {
    q->weights[q->word_count++] = weight;
    q->word_starts[q->word_count] = q->letter_count;
}

static void end_sum(qdp_question *q) { q->sum_starts[++q->columns] = q->word_count; }

static qdp_status parse_word(parser *p, const char *text, qdp_error *err) {
    qdp_question *q = p->question;
    bool any = false;
    for (const char *at = text; *at;) {
        const char letter = (char)toupper((unsigned char)*at++);
        if (isspace((unsigned char)letter)) continue;
        any = true;
        const bool numbered = isdigit((unsigned char)*at);
        if (letter == 'I' && !numbered) continue;
        if (!numbered || !strchr("IXYZ", letter))
            return qdp_fail(err, QDP_EINVAL, "write each letter with its qubit, as in \"X0 Z2\"");
        char *end;
        int bit = 0;
        QDP_TRY(qdp_states_bit(p->states, strtoll(at, &end, 10), &bit, err));
        if (p->named_by[bit] == q->word_count + 1)
            return qdp_fail(err, QDP_EINVAL, "it names qubit %.*s twice", (int)(end - at), at);
        p->named_by[bit] = q->word_count + 1;
        if (letter != 'I') q->letters[q->letter_count++] = (qdp_letter){bit, letter - 'X'};
        at = end;
    }
    return any ? QDP_OK : qdp_fail(err, QDP_EINVAL, "it is empty; the identity is \"I\"");
}

static qdp_status parse_sum(parser *p, qdp_pauli_sum sum, qdp_error *err) {
    qdp_question *q = p->question;
    const int64_t number = q->columns + 1;
    if (sum.count < 1) return qdp_fail(err, QDP_EINVAL, "sum %" PRId64 " has no terms", number);
    for (int i = 0; i < sum.count; i++) {
        const qdp_pauli_term term = sum.terms[i];
        const qdp_status status = isfinite(term.weight)
                                      ? parse_word(p, term.word, err)
                                      : qdp_fail(err, QDP_EINVAL, "its weight is not finite");
        if (status != QDP_OK) {
            const qdp_phrase word = qdp_quoted(term.word, strlen(term.word));
            return sum.count == 1
                       ? qdp_fail_within(err, status, "word %" PRId64 ", %s", number, word.text)
                       : qdp_fail_within(err, status, "sum %" PRId64 ", term %d, %s", number, i + 1,
                                         word.text);
        }
        q->weighed |= sum.count > 1 || term.weight != 1;
        end_word(q, term.weight);
    }
    end_sum(q);
    return QDP_OK;
}

static qdp_status ask_expectations(parser *p, const qdp_measurement *m, qdp_error *err) {
    if (m->count < 0) return qdp_fail(err, QDP_EINVAL, "the number of words is negative");
    int64_t words = 0, bytes = 0;
    for (int i = 0; i < m->count; i++)
        for (int k = 0; k < m->sums[i].count; k++, words++)
            bytes += (int64_t)strlen(m->sums[i].terms[k].word);
    QDP_TRY(make_room(p->question, bytes / 2, words, err)); /* a letter takes two bytes or more */
    for (int i = 0; i < m->count; i++) QDP_TRY(parse_sum(p, m->sums[i], err));
    return QDP_OK;
}

static qdp_status ask_bloch(parser *p, qdp_error *err) {
    qdp_question *q = p->question;
    const int qubits = p->states->qubits;
    QDP_TRY(make_room(q, 3 * (int64_t)qubits, 3 * (int64_t)qubits, err));
    for (int qubit = 0; qubit < qubits; qubit++) {
        int bit = 0;
        QDP_TRY(qdp_states_bit(p->states, qubit, &bit, err));
        for (int axis = QDP_AXIS_X; axis <= QDP_AXIS_Z; axis++) {
            q->letters[q->letter_count++] = (qdp_letter){bit, axis};
            end_word(q, 1);
            end_sum(q);
        }
    }
    return QDP_OK;
}

static qdp_status ask_probabilities(parser *p, const qdp_measurement *m, qdp_error *err) {
    qdp_question *q = p->question;
    const int count = m->qubits ? (int)qdp_most(0, m->count) : p->states->qubits;
    QDP_TRY(make_room(q, count, 0, err));
    for (int k = 0; k < count; k++) {
        int bit = k;
        if (m->qubits) QDP_TRY(qdp_states_bit(p->states, m->qubits[k], &bit, err));
        if (m->qubits && p->named_by[bit]++)
            return qdp_fail(err, QDP_EINVAL, "qubit %d is listed twice", m->qubits[k]);
        q->letters[q->letter_count++] = (qdp_letter){bit, QDP_AXIS_Z};
    }
    if (count > MOST_INDEX_BITS)
        return qdp_fail(
            err, QDP_ENOMEM,
            "no memory holds the probabilities of %d qubits: choose a few with `qubits`", count);
    q->columns = (int64_t)1 << count;
    return QDP_OK;
}

static qdp_status ask_samples(parser *p, const qdp_measurement *m, qdp_error *err) {
    if (p->states->qubits > MOST_INDEX_BITS)
        return qdp_fail(err, QDP_EINVAL,
                        "a sample is an index of at most %d bits, and the states have %d qubits: "
                        "measure `bloch` or `expectation` with `shots`",
                        MOST_INDEX_BITS, p->states->qubits);
    p->question->dtype = QDP_INT64;
    p->question->columns = m->shots;
    return QDP_OK;
}

static qdp_status check_shots(const qdp_measurement *m, qdp_error *err) {
    if (m->shots < 0) return qdp_fail(err, QDP_EINVAL, "the number of shots is negative");
    if (m->kind == QDP_PROBABILITIES && m->shots)
        return qdp_fail(err, QDP_EINVAL, "probabilities take no shots: draw a sample");
    if (m->kind != QDP_SAMPLE && m->shots > QDP_MOST_SHOTS)
        return qdp_fail(err, QDP_EINVAL, "`shots` must be at most %" PRId64, QDP_MOST_SHOTS);
    return QDP_OK;
}

static qdp_status ask(parser *p, const qdp_measurement *m, qdp_error *err) {
    switch (m->kind) {
    case QDP_EXPECTATION: return ask_expectations(p, m, err);
    case QDP_BLOCH: return ask_bloch(p, err);
    case QDP_PROBABILITIES: return ask_probabilities(p, m, err);
    case QDP_SAMPLE: return ask_samples(p, m, err);
    }
    return qdp_fail(err, QDP_EINVAL, "there is no measurement of kind %d", (int)m->kind);
}

qdp_status qdp_question_open(qdp_question *question, const qdp_measurement *m,
                             const qdp_states *states, qdp_error *err) {
    *question = (qdp_question){.kind = m->kind,
                               .dtype = states->real_dtype,
                               .weighed = m->shots > 0 && m->kind != QDP_SAMPLE,
                               .draws = {0, m->shots, m->seed, m->first_row, m->indices}};
    QDP_TRY(check_shots(m, err));
    parser p = {question, states, allocate(question, states->qubits, sizeof(int64_t))};
    if (!p.named_by) return qdp_no_host_memory(err);
    QDP_TRY(ask(&p, m, err));
    question->shape = m->kind == QDP_BLOCH ? (qdp_shape){3, {0, states->qubits, 3}}
                                           : (qdp_shape){2, {0, question->columns}};
    return QDP_OK;
}

void qdp_question_close(qdp_question *question) {
    free(question->script);
    question->script = NULL;
    qdp_arena_free(&question->arena);
}
