/* Reads Pauli words, sums and whole measurements from the values of any language. */
#include "engine/measure/options.h"

#include <limits.h>
#include <stdlib.h>

#include "base/errors.h"
#include "base/hash.h"
#include "qdp/measure.h"

static const char A_SUM[] = "a word such as \"X0 Z2\", or a sum: a list of [word, weight] pairs";

static int compare_words(const void *a, const void *b) {
    return strcmp(((const qdp_pauli_term *)a)->word, ((const qdp_pauli_term *)b)->word);
}

static bool is_pair(const qdp_value *v) {
    return qdp_value_is_list(v) && v->count == 2 && v->items[0].kind == QDP_VALUE_TEXT &&
           v->items[1].kind == QDP_VALUE_NUMBER;
}

static qdp_status refuse_sum(qdp_option_input r, const qdp_value *sum, int64_t term) {
    if (is_pair(sum))
        qdp_fail(r.err, QDP_EINVAL,
                 "item %d of `%s` is a lone [word, weight] pair: put the pairs of a sum in a list "
                 "of their own, inside the list of words",
                 (int)r.item, r.option->name);
    else
        qdp_fail(r.err, QDP_EINVAL,
                 "term %d of item %d of `%s` must be a pair of a word and a real weight",
                 (int)term + 1, (int)r.item, r.option->name);
    return qdp_with_cause(r.err, QDP_EINVAL, QDP_CAUSE_WRONG_TYPE);
}

/* A sum may also map words to weights. Its terms are then sorted, since a Lua table has no order.
 */
static qdp_status read_sum(qdp_option_input r, const qdp_value *value, qdp_pauli_sum *out) {
    const bool word = value->kind == QDP_VALUE_TEXT;
    if (!word && value->kind != QDP_VALUE_TABLE) return qdp_wrong_type(r, value, A_SUM);
    const int64_t count = word ? 1 : value->count;
    qdp_pauli_term *terms = qdp_arena_allocate(r.arena, (size_t)count * sizeof *terms);
    if (!terms || count > INT_MAX) return qdp_no_host_memory(r.err);
    *out = (qdp_pauli_sum){terms, (int)count};
    if (word) terms[0] = (qdp_pauli_term){value->text, 1};
    const bool mapping = !word && !qdp_value_is_list(value);
    for (int64_t i = 0; !word && i < count; i++) {
        const qdp_value *term = &value->items[i];
        if (mapping ? !term->name || term->kind != QDP_VALUE_NUMBER : !is_pair(term))
            return refuse_sum(r, value, i);
        terms[i] = mapping ? (qdp_pauli_term){term->name, (double)term->number}
                           : (qdp_pauli_term){term->items[0].text, (double)term->items[1].number};
    }
    if (mapping) qsort(terms, (size_t)count, sizeof *terms, compare_words);
    return QDP_OK;
}

static qdp_status read_words(qdp_option_input r, const qdp_value *value, qdp_measurement *m) {
    const bool one = value->kind == QDP_VALUE_TEXT;
    if (!one && !qdp_value_is_list(value))
        return qdp_wrong_type(r, value, "a list of words such as \"Z0\" and \"X0 Z2\"");
    const int64_t count = one ? 1 : value->count;
    qdp_pauli_sum *sums = qdp_arena_allocate(r.arena, (size_t)count * sizeof *sums);
    if (!sums || count > INT_MAX) return qdp_no_host_memory(r.err);
    *m = (qdp_measurement){QDP_EXPECTATION, .sums = sums, .count = (int)count};
    for (r.item = 1; r.item <= count; r.item++)
        QDP_TRY(read_sum(r, one ? value : &value->items[r.item - 1], &sums[r.item - 1]));
    return QDP_OK;
}

static qdp_status read_words_option(qdp_option_input r, const qdp_value *value) {
    return read_words(r, value, r.options);
}
static const qdp_option_type words_type = {"words", "list|string", .read = read_words_option};
static const qdp_option words_rows[] = {
    {.name = "words", .type = &words_type, .help = "Pauli words, and weighted sums of them"},
    {0},
};
const qdp_option_table qdp_words_option_table = {words_rows, sizeof(qdp_measurement), NULL};

/* ---- A job's `measure` ---- */

static qdp_status read_qubits(qdp_option_input r, const qdp_value *value, qdp_measurement *m) {
    const bool one = value->kind == QDP_VALUE_NUMBER;
    if (!one && !qdp_value_is_list(value)) return qdp_wrong_type(r, value, "a list of qubits");
    const int64_t count = one ? 1 : value->count;
    int *qubits = qdp_arena_allocate(r.arena, (size_t)count * sizeof *qubits);
    if (!qubits || count > INT_MAX) return qdp_no_host_memory(r.err);
    *m = (qdp_measurement){QDP_PROBABILITIES, .qubits = qubits, .count = (int)count};
    for (r.item = 1; r.item <= count; r.item++) {
        const qdp_value *qubit = one ? value : &value->items[r.item - 1];
        QDP_TRY(qdp_check_integer(r, qubit));
        qubits[r.item - 1] = (int)qubit->number;
    }
    return QDP_OK;
}

static qdp_status read_measure(qdp_option_input r, const qdp_value *value) {
    static const qdp_option expectation = {.name = "expectation"};
    static const qdp_option probabilities = {.name = "probabilities", .max = INT_MAX};
    qdp_measurement *m = qdp_arena_allocate(r.arena, sizeof *m);
    if (!m) return qdp_no_host_memory(r.err);
    *(const qdp_measurement **)r.field = m;
    const char *text = value->kind == QDP_VALUE_TEXT ? value->text : "";
    m->kind = strcmp(text, "bloch") == 0 ? QDP_BLOCH : QDP_PROBABILITIES;
    if (m->kind == QDP_BLOCH || strcmp(text, probabilities.name) == 0) return QDP_OK;

    const qdp_value *only =
        value->kind == QDP_VALUE_TABLE && value->count == 1 ? value->items : NULL;
    const char *key = only && only->name ? only->name : "";
    qdp_option_input inner = r;
    inner.option = strcmp(key, expectation.name) == 0 ? &expectation : &probabilities;
    if (inner.option == &expectation) return read_words(inner, only, m);
    if (strcmp(key, probabilities.name) == 0) return read_qubits(inner, only, m);
    return qdp_wrong_value(r, value,
                           "bloch, probabilities, or one of the keys `expectation` with its words "
                           "and `probabilities` with its qubits");
}

static uint64_t hash_measure(uint64_t hash, const void *options, const void *field) {
    (void)options;
    const qdp_measurement *m = *(const qdp_measurement *const *)field;
    hash = qdp_hash_number(hash, m->kind);
    if (m->kind == QDP_PROBABILITIES && m->qubits)
        return qdp_hash_bytes(hash, m->qubits, (size_t)m->count * sizeof *m->qubits);
    for (int i = 0; m->kind == QDP_EXPECTATION && i < m->count; i++) {
        hash = qdp_hash_number(hash, (uint64_t)m->sums[i].count);
        for (int k = 0; k < m->sums[i].count; k++) {
            const qdp_pauli_term *term = &m->sums[i].terms[k];
            hash = qdp_hash_bytes(qdp_hash_text(hash, term->word), &term->weight, sizeof(double));
        }
    }
    return hash;
}

const qdp_option_type qdp_measure_option = {"measure", "any", .read = read_measure,
                                            .hash = hash_measure};
