/* The gradient of a product state's measurements, in closed form. A result is a product of the
 * qubits' Bloch vectors. So its cotangent gives one for each vector, and those give the sums of
 * adjoint.h with no states. */
#pragma once

#include "kernels/chain_rule.h"
#include "kernels/closed_form.h"

QDP_BEGIN_C

enum { QDP_MARGINAL_RUN_BITS = 7 }; /* an item takes this many bits of a marginal's columns */

typedef struct {
    qdp_closed_form_args question; /* with no `out` */
    qdp_rows cotangent;
    const int64_t *sum_starts; /* of the cotangent's columns, as in readout.h */
    const double *weights;
    int64_t letter_count;
    /* The derivative by the component that each letter reads. For words it is [rows, letters], and
     * for marginals [rows, runs, letters] until those parts are added up. */
    double *by_letter;
    const int64_t *fold_starts, *letters_by_fold; /* each fold's letters */
    int64_t fold_count;
    double *slots; /* [rows, pitch] */
    int64_t pitch;
} qdp_word_letters_args, qdp_marginal_letters_args, qdp_letter_sums_args;

QDP_DECLARE_KERNEL(word_letters);
QDP_DECLARE_KERNEL(marginal_letters);
QDP_DECLARE_KERNEL(letter_sums);

QDP_SHARED int64_t qdp_word_letters_items(const qdp_word_letters_args *args) {
    return args->cotangent.rows * args->cotangent.width;
}

/* A letter's derivative is the product of the letters before it and of those after it. */
QDP_SHARED void qdp_word_letters_item(const qdp_word_letters_args *args, int64_t item) {
    const qdp_closed_form_args *q = &args->question;
    const int64_t row = item / args->cotangent.width, column = item - row * args->cotangent.width;
    double *out = args->by_letter + row * args->letter_count;
    for (int64_t word = args->sum_starts[column]; word < args->sum_starts[column + 1]; word++) {
        const int64_t first = q->word_starts[word], end = q->word_starts[word + 1];
        double before = args->weights[word] * qdp_feature(&args->cotangent, row, column), after = 1;
        for (int64_t k = first; k < end; k++) {
            out[k] = before;
            before *= qdp_component(q, row, q->letters[k]);
        }
        for (int64_t k = end - 1; k >= first; k--) {
            out[k] *= after;
            after *= qdp_component(q, row, q->letters[k]);
        }
    }
}

QDP_SHARED int qdp_marginal_run_bits(int64_t letters) {
    return letters < QDP_MARGINAL_RUN_BITS ? (int)letters : (int)QDP_MARGINAL_RUN_BITS;
}

QDP_SHARED int64_t qdp_marginal_letters_items(const qdp_marginal_letters_args *args) {
    return args->cotangent.rows * args->letter_count
           << (args->letter_count - qdp_marginal_run_bits(args->letter_count));
}

/* A qubit is 0 or 1 with the chance (1 +- z) / 2. For letter k, those factors are +-1/2. */
QDP_SHARED double qdp_chance_or_slope(const qdp_closed_form_args *q, int64_t row, int letter, int k,
                                      bool one) {
    if (letter == k) return one ? -0.5 : 0.5;
    return qdp_chance(q, row, q->letters[letter], one);
}

/* Contracts a run of columns with the lower letters' chances, as a binary counter carries. */
QDP_SHARED void qdp_marginal_letters_item(const qdp_marginal_letters_args *args, int64_t item) {
    const qdp_closed_form_args *q = &args->question;
    const int count = (int)args->letter_count, bits = qdp_marginal_run_bits(count),
              k = (int)(item % count);
    const int64_t row = item / count >> (count - bits);
    const int64_t first = (item / count - (row << (count - bits))) << bits;
    double chances[QDP_MARGINAL_RUN_BITS][2] = {{0}}, waiting[QDP_MARGINAL_RUN_BITS] = {0}, sum = 0;
    for (int i = 0; i < 2 * bits; i++)
        chances[i / 2][i % 2] = qdp_chance_or_slope(q, row, i / 2, k, i % 2);
    for (int i = 0; i < 1 << bits; i++) {
        sum = qdp_feature(&args->cotangent, row, first + i);
        int level = 0;
        for (; level < bits && i >> level & 1; level++)
            sum = waiting[level] + chances[level][1] * sum;
        if (level < bits) waiting[level] = chances[level][0] * sum;
    }
    for (int letter = bits; letter < count; letter++)
        sum *= qdp_chance_or_slope(q, row, letter, k, first >> letter & 1);
    args->by_letter[item] = sum;
}

QDP_SHARED int64_t qdp_letter_sums_items(const qdp_letter_sums_args *args) {
    return args->cotangent.rows * args->fold_count;
}

/* A rotation about an axis moves a Bloch vector b by axis x b. So with g for the gradient by b, the
 * sums for X, Y and Z are 2 (b x g). */
QDP_SHARED void qdp_letter_sums_item(const qdp_letter_sums_args *args, int64_t item) {
    const qdp_closed_form_args *q = &args->question;
    const int64_t row = item / args->fold_count, fold = item - row * args->fold_count;
    double g[3] = {0}, b[3];
    for (int64_t k = args->fold_starts[fold]; k < args->fold_starts[fold + 1]; k++) {
        const int64_t letter = args->letters_by_fold[k];
        for (int axis = 0; axis < 3; axis++)
            g[axis] += q->letters[letter].axis == axis
                           ? args->by_letter[row * args->letter_count + letter]
                           : 0;
    }
    /* The first number of a summary is 1, or NaN for a bad row. */
    for (int axis = 0; axis < 3; axis++)
        b[axis] = 2 * q->summaries[row] * q->summaries[(1 + 3 * fold + axis) * q->pitch + row];
    double *sums = args->slots + row * args->pitch + qdp_fold_slot((int32_t)fold);
    sums[0] = 0;
    for (int axis = 0; axis < 3; axis++)
        sums[1 + axis] =
            b[(axis + 1) % 3] * g[(axis + 2) % 3] - b[(axis + 2) % 3] * g[(axis + 1) % 3];
}

QDP_END_C
