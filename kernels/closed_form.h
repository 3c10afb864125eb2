/* Measurements of states whose qubits are not entangled, from the summaries of overlap.h. Each is a
 * product over the qubits, so no state is made. */
#pragma once

#include "kernels/overlap.h"
#include "kernels/random.h"

QDP_BEGIN_C

enum { QDP_RUN_BITS = 4 }; /* a thread writes 2^4 probabilities, which share factors */

typedef enum { QDP_AXIS_X, QDP_AXIS_Y, QDP_AXIS_Z } qdp_axis;

/* One letter of a Pauli word, on the qubit that is bit `bit` of an amplitude's index. */
typedef struct {
    int32_t bit, axis;
} qdp_letter;

typedef enum { QDP_CLOSED_WORDS, QDP_CLOSED_MARGINALS, QDP_CLOSED_SAMPLES } qdp_closed_result;

typedef struct {
    const double *summaries; /* [length of a summary, pitch] */
    int64_t pitch;
    qdp_overlap_form form;
    const int32_t *fold_of_bit; /* for QDP_FROM_BLOCH; -1 where a qubit has no gate */
    int qubits;
    qdp_closed_result result;
    int64_t count;              /* of the words, or of the letters whose marginal is taken */
    const qdp_letter *letters;  /* a marginal's first letter is the lowest bit of a column */
    const int64_t *word_starts; /* word w has the letters from word_starts[w] to the next start */
    qdp_draws draws;
    void *out; /* [draws.rows, words or 2^count or shots] */
    qdp_dtype out_dtype;
} qdp_closed_form_args;

/* A GPU keeps the summaries of a few qubits in shared memory, since writing them and reading them
 * back would take longer than writing the states. A block measures `QDP_HELD_ROWS` rows. */
enum { QDP_HELD_ROWS = 256, QDP_MOST_HELD_LENGTH = 22, QDP_MOST_HELD_WORDS = 64 };

typedef struct {
    qdp_summarise_args rows;    /* without `out` and `pitch` */
    qdp_closed_form_args words; /* without `summaries` and `pitch` */
    int length;                 /* of a summary */
} qdp_held_words_args;

QDP_DECLARE_KERNEL(closed_form);
QDP_DECLARE_GPU_KERNEL(held_words);

/* Whether the summaries hold the Bloch vector of a letter's qubit. */
QDP_SHARED bool qdp_has_vector(const qdp_closed_form_args *args, qdp_letter letter) {
    return args->form == QDP_FROM_BLOCH && args->fold_of_bit[letter.bit] >= 0;
}

/* How far the letter's component of that vector lies from the start of a summary. */
QDP_SHARED int64_t qdp_place_in_summary(const qdp_closed_form_args *args, qdp_letter letter) {
    return (1 + 3 * (int64_t)args->fold_of_bit[letter.bit] + letter.axis) * args->pitch;
}

/* One component of a qubit's Bloch vector. */
QDP_SHARED double qdp_component(const qdp_closed_form_args *args, int64_t row, qdp_letter letter) {
    const double *summary = args->summaries + row;
    if (qdp_has_vector(args, letter))
        return qdp_within_one(summary[qdp_place_in_summary(args, letter)], 1);
    if (letter.axis != QDP_AXIS_Z) return 0;
    if (args->form == QDP_FROM_BLOCH || letter.bit >= 64) return 1;
    const uint32_t half = (uint32_t)summary[(letter.bit < 32 ? 2 : 1) * args->pitch];
    return half >> letter.bit % 32 & 1 ? -1 : 1;
}

QDP_SHARED bool qdp_is_bad_summary(const qdp_closed_form_args *args, int64_t row) {
    return args->summaries[row] != 1;
}

QDP_SHARED void qdp_closed_word(const qdp_closed_form_args *args, int64_t row, int64_t word) {
    const bool bad = qdp_is_bad_summary(args, row);
    double value = bad ? (double)NAN : 1;
    QDP_KEEP_LOOP
    for (int64_t k = args->word_starts[word]; k < args->word_starts[word + 1] && !bad; k++)
        value *= qdp_component(args, row, args->letters[k]);
    qdp_store_real(args->out, args->out_dtype, row * args->count + word, value);
}

/* The probability that a qubit is `one`. Near a pole 1 - |z| has lost its digits, so a small
 * probability comes from x^2 + y^2 = 1 - z^2. */
QDP_SHARED double qdp_chance(const qdp_closed_form_args *args, int64_t row, qdp_letter qubit,
                             bool one) {
    const double z = qdp_component(args, row, qubit), toward = one ? -z : z;
    if (toward > -0.999) return (1 + toward) / 2;
    const qdp_letter along_x = {qubit.bit, QDP_AXIS_X}, along_y = {qubit.bit, QDP_AXIS_Y};
    const double x = qdp_component(args, row, along_x), y = qdp_component(args, row, along_y);
    return (x * x + y * y) / (2 * (1 - toward));
}

QDP_SHARED int qdp_run_bits(const qdp_closed_form_args *args) {
    return args->count < QDP_RUN_BITS ? (int)args->count : (int)QDP_RUN_BITS;
}

/* Writes the probabilities of the columns whose lower bits are `run`. The loops have fixed bounds,
 * so that a GPU keeps the values in registers. */
QDP_SHARED void qdp_closed_marginals(const qdp_closed_form_args *args, int64_t row, int64_t run) {
    const int high = qdp_run_bits(args), low = (int)args->count - high;
    const bool bad = qdp_is_bad_summary(args, row);
    double values[1 << QDP_RUN_BITS] = {bad ? (double)NAN : 1};
    for (int k = 0; k < low && !bad; k++)
        values[0] *= qdp_chance(args, row, args->letters[k], run >> k & 1);
    QDP_UNROLL_LOOP
    for (int k = 0; k < QDP_RUN_BITS; k++) {
        if (k >= high) break;
        const double zero = bad ? 1 : qdp_chance(args, row, args->letters[low + k], false);
        const double one = bad ? 1 : qdp_chance(args, row, args->letters[low + k], true);
        QDP_UNROLL_LOOP
        for (int i = 0; i < 1 << (QDP_RUN_BITS - 1); i++) {
            if (i >> k) break;
            values[i + (1 << k)] = values[i] * one;
            values[i] *= zero;
        }
    }
    QDP_UNROLL_LOOP
    for (int i = 0; i < 1 << QDP_RUN_BITS; i++) {
        if (i >> high) break;
        qdp_store_real(args->out, args->out_dtype, (row << args->count) + ((int64_t)i << low) + run,
                       values[i]);
    }
}

/* Like qdp_draw, it inverts the running sum of the probabilities, here one bit at a time from the
 * highest. A random number has only 53 bits, so a new one is taken once 30 of them are spent. */
QDP_SHARED void qdp_closed_sample(const qdp_closed_form_args *args, int64_t row, int64_t shot) {
    const bool bad = qdp_is_bad_summary(args, row);
    uint64_t key = qdp_row_key(&args->draws, row);
    double uniform = qdp_uniform(key, (uint64_t)shot), unspent = 1;
    int64_t index = 0;
    for (int bit = args->qubits - 1; bit >= 0 && !bad; bit--) {
        if (unspent < 0x1p-30) {
            key = qdp_subkey(key, bit);
            uniform = qdp_uniform(key, (uint64_t)shot);
            unspent = 1;
        }
        const qdp_letter z = {bit, QDP_AXIS_Z};
        const double zero = (1 + qdp_component(args, row, z)) / 2;
        const bool one = uniform >= zero && zero < 1;
        uniform = one ? (uniform - zero) / (1 - zero) : uniform / zero;
        unspent *= one ? 1 - zero : zero;
        index = 2 * index + one;
    }
    ((int64_t *)args->out)[row * args->draws.shots + shot] = bad ? -1 : index;
}

QDP_SHARED int64_t qdp_closed_items_a_row(const qdp_closed_form_args *args) {
    if (args->result == QDP_CLOSED_MARGINALS)
        return (int64_t)1 << (args->count - qdp_run_bits(args));
    return args->result == QDP_CLOSED_WORDS ? args->count : args->draws.shots;
}

QDP_SHARED void qdp_closed_item(const qdp_closed_form_args *args, int64_t item) {
    const int64_t a_row = qdp_closed_items_a_row(args), row = item / a_row, at = item % a_row;
    if (args->result == QDP_CLOSED_WORDS) qdp_closed_word(args, row, at);
    else if (args->result == QDP_CLOSED_MARGINALS) qdp_closed_marginals(args, row, at);
    else qdp_closed_sample(args, row, at);
}

QDP_END_C
