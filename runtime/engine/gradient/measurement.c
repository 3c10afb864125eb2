/* The adjoint states of measurements, and of the states themselves. */
#include <stdlib.h>

#include "engine/gradient/backward.h"

/* Y is i X Z, so a word with n of them has the factor (-i)^n once its signs come after its flips.
 */
static qdp_seed_word word_of(const qdp_question *q, int64_t word, int64_t column) {
    qdp_seed_word result = {.column = (int32_t)column};
    int turns = 0;
    for (int64_t k = q->word_starts[word]; k < q->word_starts[word + 1]; k++) {
        const qdp_letter letter = q->letters[k];
        if (letter.axis != QDP_AXIS_Z) result.flips |= qdp_bit(letter.bit);
        if (letter.axis != QDP_AXIS_X) result.signs |= qdp_bit(letter.bit);
        turns += letter.axis == QDP_AXIS_Y;
    }
    result.imaginary = turns % 2;
    result.factor = (turns % 4 == 1 || turns % 4 == 2 ? -2 : 2) * q->weights[word];
    return result;
}

/* The order is total, so that the sums' bits do not depend on qsort. */
static int compare_words(const void *left, const void *right) {
    const qdp_seed_word *a = left, *b = right;
    if (a->flips != b->flips) return a->flips < b->flips ? -1 : 1;
    if (a->imaginary != b->imaginary) return a->imaginary - b->imaginary;
    if (a->signs != b->signs) return a->signs < b->signs ? -1 : 1;
    if (a->column != b->column) return a->column - b->column;
    return (a->factor > b->factor) - (a->factor < b->factor);
}

static qdp_status upload_words(qdp_work *work, const qdp_question *q, qdp_seed_args *args,
                               qdp_error *err) {
    const size_t count = (size_t)q->word_count;
    qdp_seed_word *words = calloc(count + 1, sizeof *words);
    if (!words) return qdp_no_host_memory(err);
    for (int64_t column = 0; column < q->columns; column++)
        for (int64_t w = q->sum_starts[column]; w < q->sum_starts[column + 1]; w++)
            words[w] = word_of(q, w, column);
    qsort(words, count, sizeof *words, compare_words);
    for (size_t w = 0; w < count; w++)
        words[w].ends_group = w + 1 == count || words[w + 1].flips != words[w].flips;
    const void *copy = NULL;
    const qdp_status status = qdp_work_constants(work, words, count * sizeof *words, &copy, err);
    free(words);
    args->words = copy;
    args->word_count = q->word_count;
    return status;
}

static qdp_status seed(qdp_work *work, const void *context, const qdp_part *part,
                       const qdp_state_and_adjoint *both, qdp_error *err) {
    static const qdp_kernel kernel = QDP_KERNEL(seed, qdp_seed_args);
    qdp_seed_args args = *(const qdp_seed_args *)context;
    args.both = *both;
    args.cotangent = qdp_some_rows(&args.cotangent, part->first, both->rows);
    if (args.kind == QDP_SEED_DIAGONAL)
        args.both.runs = qdp_runs_of(both->qubits, QDP_DIAGONAL_BITS, qdp_is_gpu(work->device));
    return qdp_work_launch(work, &kernel, &args, err);
}

static bool has_only_z(const qdp_question *q) {
    for (int64_t k = 0; k < q->letter_count; k++)
        if (q->letters[k].axis != QDP_AXIS_Z) return false;
    return true;
}

qdp_status qdp_back_from_measurement(const qdp_backward *b, const qdp_row_set *set,
                                     const qdp_question *question, const qdp_rows *cotangent,
                                     qdp_error *err) {
    if (question && b->encoder->engine->summary)
        return qdp_back_in_closed_form(b, set, question, cotangent, err);
    qdp_seed_args args = {.cotangent = *cotangent};
    if (!question) {
        args.kind = QDP_SEED_STATES;
        for (int k = 0; k < b->encoder->config.qubits; k++) args.column_of.of_bit[k] = qdp_bit(k);
    } else if (question->kind == QDP_PROBABILITIES) {
        args.kind = QDP_SEED_MARGINALS;
        for (int k = 0; k < question->letter_count; k++)
            args.column_of.of_bit[question->letters[k].bit] = qdp_bit(k);
    } else {
        const bool diagonal =
            qdp_runs_of(b->encoder->config.qubits, QDP_DIAGONAL_BITS, qdp_is_gpu(b->work->device))
                    .bits == QDP_DIAGONAL_BITS &&
            has_only_z(question);
        args.kind = diagonal ? QDP_SEED_DIAGONAL : QDP_SEED_WORDS;
        QDP_TRY(upload_words(b->work, question, &args, err));
    }
    const qdp_seeder seeder = {seed, &args, .budget = qdp_part_budget(b->work->device)};
    return qdp_back_through_states(b, set, &seeder, err);
}
