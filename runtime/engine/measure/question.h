/* A question is a measurement that has been checked for states of one size and order, with its
 * qubits turned into bits of an amplitude's index. */
#pragma once

#include "engine/states.h"
#include "kernels/chain.h"
#include "kernels/closed_form.h"
#include "qdp/options.h"

typedef struct {
    qdp_measurement_kind kind;
    qdp_dtype dtype; /* of the result */
    qdp_shape shape; /* of the result, with no rows */
    int64_t columns; /* the values in a row of the result */

    /* Expectations and Bloch vectors are words, laid out as closed_form.h and readout.h read them.
     * Probabilities have one letter for each kept qubit, and no words. */
    qdp_letter *letters;
    int64_t *word_starts, *sum_starts;
    double *weights;
    int64_t letter_count, word_count;
    bool weighed; /* the words' exact values are not yet the result */

    /* From malloc where the chain engine answers, and else NULL. */
    qdp_script_line *script;
    int32_t line_count, saved_count;

    qdp_draws draws; /* with no rows, and its numbers on the host */
    qdp_arena arena;
} qdp_question;

/* It reads only the qubits, dtypes and order of `states`. The question borrows the measurement's
 * `indices` and nothing else. End with qdp_question_close, on failure too. */
qdp_status qdp_question_open(qdp_question *question, const qdp_measurement *measurement,
                             const qdp_states *states, qdp_error *err);
void qdp_question_close(qdp_question *question);
