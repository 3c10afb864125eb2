/* The gradient of a product encoding's measurements, from the summaries of its rows. */
#include <stdlib.h>

#include "engine/gradient/backward.h"
#include "engine/measure/answers.h"
#include "kernels/product_gradient.h"

typedef struct {
    qdp_summarise_args summarise;
    qdp_letter_sums_args letters;
    double *parts, *spare; /* of marginals */
} run;

static int64_t marginal_runs(int64_t letters) {
    return (int64_t)1 << (letters - qdp_marginal_run_bits(letters));
}

static qdp_status differentiate_marginals(qdp_work *work, const run *r,
                                          qdp_marginal_letters_args args, qdp_error *err) {
    static const qdp_kernel kernel = QDP_KERNEL(marginal_letters, qdp_marginal_letters_args);
    const int64_t count = args.letter_count;
    const qdp_add_parts_args sums = {
        r->parts, QDP_FLOAT64,    args.cotangent.rows, marginal_runs(count),
        count,    args.by_letter, QDP_FLOAT64,         .pitch = count};
    args.by_letter = r->parts;
    QDP_TRY(qdp_work_launch(work, &kernel, &args, err));
    return qdp_add_parts(work, sums, r->spare, err);
}

static qdp_status sum_part(qdp_work *work, const void *context, const qdp_part *part,
                           qdp_error *err) {
    static const qdp_kernel summarise = QDP_KERNEL(summarise, qdp_summarise_args);
    static const qdp_kernel words = QDP_KERNEL(word_letters, qdp_word_letters_args);
    static const qdp_kernel sums = QDP_KERNEL(letter_sums, qdp_letter_sums_args);
    const run *r = context;
    qdp_summarise_args rows = r->summarise;
    rows.in = part->chain.in, rows.report = part->report, rows.pitch = part->in.rows;
    QDP_TRY(qdp_work_launch(work, &summarise, &rows, err));
    qdp_letter_sums_args args = r->letters;
    args.question.summaries = rows.out, args.question.pitch = rows.pitch;
    args.cotangent = qdp_some_rows(&args.cotangent, part->first, part->in.rows);
    args.slots = part->chain.slots, args.pitch = part->chain.pitch;
    QDP_TRY(args.question.result == QDP_CLOSED_WORDS ? qdp_work_launch(work, &words, &args, err)
                                                     : differentiate_marginals(work, r, args, err));
    return qdp_work_launch(work, &sums, &args, err);
}

static int compare_bits(const void *bit, const void *fold) {
    return *(const int32_t *)bit - ((const qdp_fold *)fold)->bit;
}

/* Gives the fold of a letter's qubit, or the number of folds if it has none. */
static int64_t fold_of(const qdp_plan *plan, qdp_letter letter) {
    const qdp_fold *fold =
        bsearch(&letter.bit, plan->folds, (size_t)plan->fold_count, sizeof *fold, compare_bits);
    return fold ? fold - plan->folds : plan->fold_count;
}

/* Sorts the letters by their folds. One array holds each fold's start, and then the letters. */
static qdp_status upload_letters(qdp_work *work, const qdp_plan *plan, const qdp_question *q,
                                 qdp_letter_sums_args *args, qdp_error *err) {
    const int64_t head = plan->fold_count + 3;
    const size_t count = (size_t)(head + q->letter_count);
    int64_t *starts = calloc(count, sizeof *starts);
    if (!starts) return qdp_no_host_memory(err);
    for (int64_t k = 0; k < q->letter_count; k++) starts[fold_of(plan, q->letters[k]) + 2]++;
    for (int64_t f = 2; f < head; f++) starts[f] += starts[f - 1];
    for (int64_t k = 0; k < q->letter_count; k++)
        starts[head + starts[fold_of(plan, q->letters[k]) + 1]++] = k;
    const void *copy = NULL;
    const qdp_status status = qdp_work_constants(work, starts, count * sizeof *starts, &copy, err);
    free(starts);
    QDP_TRY(status);
    args->fold_starts = copy;
    args->letters_by_fold = args->fold_starts + head;
    return QDP_OK;
}

static qdp_status upload_sums(qdp_work *work, const qdp_question *q, qdp_letter_sums_args *args,
                              qdp_error *err) {
    const void *starts = NULL, *weights = NULL;
    QDP_TRY(qdp_work_constants(work, q->sum_starts,
                               (size_t)(q->columns + 1) * sizeof *q->sum_starts, &starts, err));
    QDP_TRY(qdp_work_constants(work, q->weights, (size_t)q->word_count * sizeof *q->weights,
                               &weights, err));
    args->sum_starts = starts;
    args->weights = weights;
    return QDP_OK;
}

qdp_status qdp_back_in_closed_form(const qdp_backward *b, const qdp_row_set *set,
                                   const qdp_question *question, const qdp_rows *cotangent,
                                   qdp_error *err) {
    const qdp_plan *plan = b->encoder->plan;
    const int64_t letters = question->letter_count;
    const bool marginals = question->kind == QDP_PROBABILITIES;
    run r = {.letters = {
                 .cotangent = *cotangent, .letter_count = letters, .fold_count = plan->fold_count}};
    QDP_TRY(qdp_describe_summaries(b->work, b->encoder, &r.summarise, err));
    QDP_TRY(qdp_describe_closed_form(b->work, b->encoder, question, &r.letters.question, err));
    QDP_TRY(upload_letters(b->work, plan, question, &r.letters, err));
    if (!marginals) QDP_TRY(upload_sums(b->work, question, &r.letters, err));
    const int64_t runs = marginals ? marginal_runs(letters) : 0;
    qdp_row_array arrays[QDP_CHAIN_RULE_ARRAYS + 4] = {
        [QDP_CHAIN_RULE_ARRAYS] = {(void *)&r.summarise.out,
                                   (double)qdp_bloch_summary_length(plan->fold_count) *
                                       sizeof(double)},
        {(void *)&r.letters.by_letter, (double)letters * sizeof(double)},
        {(void *)&r.parts, (double)runs * (double)letters * sizeof(double)},
        {(void *)&r.spare, (double)qdp_spare_bytes(runs, letters)},
    };
    qdp_chain_rule_memory chain;
    qdp_chain_rule_arrays(b, &chain, arrays);
    int64_t part_rows;
    QDP_TRY(qdp_lay_out_part(b->work, arrays, sizeof arrays / sizeof *arrays, set->in.rows,
                             qdp_part_budget(b->work->device), &part_rows, err));
    return qdp_run_set(b, set, part_rows, &chain, sum_part, &r, err);
}
