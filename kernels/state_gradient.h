/* The two ends of the adjoint method. An adjoint state is the loss's gradient by a state, as
 * dL/dRe + i dL/dIm. It starts from the cotangent of a result, and for a state that began as its
 * row's amplitudes it ends as the row's gradient. */
#pragma once

#include "kernels/runs.h"

QDP_BEGIN_C

enum { QDP_SEED_BITS = 3, QDP_DIAGONAL_BITS = 5, QDP_PROJECTION_BITS = 6 }; /* of an item's run */

typedef struct {
    const void *states; /* [rows, 2^qubits] */
    void *adjoint;      /* likewise */
    qdp_dtype dtype;
    int64_t rows;
    int qubits;
    qdp_run_shape runs;
} qdp_state_and_adjoint;

/* A word maps a state to factor * (-1)^dot(p, signs) * state[p ^ flips]. */
typedef struct {
    uint64_t flips, signs;
    double factor; /* it is times i if `imaginary` */
    int32_t column;
    bool imaginary;
    bool ends_group; /* the next word differs in `flips` */
} qdp_seed_word;

typedef enum {
    QDP_SEED_STATES,
    QDP_SEED_WORDS,
    QDP_SEED_DIAGONAL, /* words of Z alone, in runs of QDP_DIAGONAL_BITS */
    QDP_SEED_MARGINALS
} qdp_seed_kind;

typedef struct {
    qdp_state_and_adjoint both;
    qdp_seed_kind kind;
    qdp_rows cotangent;
    const qdp_seed_word *words;
    int64_t word_count;
    qdp_bit_map column_of; /* the marginal that an amplitude belongs to */
} qdp_seed_args;

/* The gradient of state = row / norm is (adjoint - state * Re <state|adjoint>) / norm. The norm is
 * <state|row>, which overflows no sooner than the norm itself. */
typedef struct {
    qdp_state_and_adjoint both;
    qdp_bit_map place; /* of the row's value i in the states */
    qdp_rows in;
    double pad;
    double *sums; /* `project` writes [rows, runs of a row, 2], and `unnormalise` reads [rows, 2] */
    void *out;    /* [rows, pitch] */
    int64_t pitch;
    qdp_dtype out_dtype;
} qdp_project_args, qdp_unnormalise_args;

QDP_DECLARE_KERNEL(seed);
QDP_DECLARE_KERNEL(project);
QDP_DECLARE_KERNEL(unnormalise);

QDP_SHARED qdp_complex qdp_complex_feature(const qdp_rows *in, int64_t row, int64_t column) {
    const int64_t at = row * in->row_stride + column * in->column_stride;
    const qdp_complex z = {qdp_load_real(in->data, in->dtype, at),
                           qdp_load_imag(in->data, in->dtype, at)};
    return z;
}

/* ---- The adjoint state of a result ---- */

QDP_SHARED int64_t qdp_seed_items(const qdp_seed_args *args) {
    return args->both.rows << (args->both.qubits - args->both.runs.bits);
}

/* The gradient of <state|O|state> is 2 O state. The words' factors include the 2. */
QDP_SHARED void qdp_seed_words(const qdp_seed_args *args, uint64_t first) {
    enum { RUN = 1 << QDP_SEED_BITS };
    const qdp_state_and_adjoint *both = &args->both;
    const int64_t row = (int64_t)(first >> both->qubits);
    const int low = both->runs.low, count = 1 << both->runs.bits;
    qdp_complex sums[RUN] = {{0, 0}};
    double real[RUN] = {0}, imaginary[RUN] = {0}; /* the factors of a group of words */
    for (int64_t w = 0; w < args->word_count; w++) {
        const qdp_seed_word word = args->words[w];
        const double factor = word.factor * qdp_feature(&args->cotangent, row, word.column);
        double terms[RUN] = {qdp_dot(first, word.signs) ? -factor : factor};
        QDP_UNROLL_LOOP
        for (int j = 0; j < QDP_SEED_BITS; j++) {
            const double sign = word.signs >> (low + j) & 1 ? -1 : 1;
            QDP_UNROLL_LOOP
            for (int i = 0; i < RUN / 2; i++)
                if (i < 1 << j) terms[i + (1 << j)] = sign * terms[i];
        }
        if (word.imaginary) {
            QDP_UNROLL_LOOP
            for (int i = 0; i < RUN; i++) imaginary[i] += terms[i];
        } else {
            QDP_UNROLL_LOOP
            for (int i = 0; i < RUN; i++) real[i] += terms[i];
        }
        if (!word.ends_group) continue;
        QDP_UNROLL_LOOP
        for (int i = 0; i < RUN; i++) {
            const uint64_t index = first | (uint64_t)(i & (count - 1)) << low;
            const qdp_complex z = qdp_amplitude_at(both->states, both->dtype, index ^ word.flips);
            sums[i].re += real[i] * z.re - imaginary[i] * z.im;
            sums[i].im += real[i] * z.im + imaginary[i] * z.re;
            real[i] = imaginary[i] = 0;
        }
    }
    QDP_UNROLL_LOOP
    for (int i = 0; i < RUN; i++)
        if (i < count)
            qdp_set_amplitude(both->adjoint, both->dtype, first | (uint64_t)i << low, sums[i]);
}

QDP_SHARED void qdp_seed_item(const qdp_seed_args *args, int64_t item) {
    const qdp_state_and_adjoint *both = &args->both;
    uint64_t index = qdp_run_start(both->runs, item);
    if (args->kind == QDP_SEED_WORDS) {
        qdp_seed_words(args, index);
        return;
    }
    const int64_t row = (int64_t)(index >> both->qubits);
    uint64_t column =
        qdp_map_index(&args->column_of, both->qubits, index & (qdp_bit(both->qubits) - 1));
    for (int i = 1;; i++) {
        qdp_complex z = qdp_complex_feature(&args->cotangent, row, (int64_t)column);
        if (args->kind == QDP_SEED_MARGINALS) {
            const double factor = 2 * z.re;
            z = qdp_amplitude_at(both->states, both->dtype, index);
            z.re *= factor, z.im *= factor;
        }
        qdp_set_amplitude(both->adjoint, both->dtype, index, z);
        if (i >> both->runs.bits) return;
        const int bit = both->runs.low + qdp_gray_bit(i);
        index ^= qdp_bit(bit);
        column ^= args->column_of.of_bit[bit];
    }
}

/* With no sums of amplitudes to keep, a run can be longer, and most words are constant along it. */
QDP_SHARED void qdp_seed_diagonal_item(const qdp_seed_args *args, int64_t item) {
    enum { RUN = 1 << QDP_DIAGONAL_BITS, LOADS = 8 };
    const qdp_state_and_adjoint *both = &args->both;
    const uint64_t first = qdp_run_start(both->runs, item);
    const int low = both->runs.low;
    double constant = 0, factors[RUN] = {0};
    for (int64_t w = 0; w < args->word_count; w++) {
        const qdp_seed_word word = args->words[w];
        const double size =
            word.factor *
            qdp_feature(&args->cotangent, (int64_t)(first >> both->qubits), word.column);
        const double factor = qdp_dot(first, word.signs) ? -size : size;
        const uint64_t signs = word.signs >> low & (RUN - 1);
        if (!signs) {
            constant += factor;
            continue;
        }
        double within[LOADS];
        QDP_UNROLL_LOOP
        for (int i = 0; i < LOADS; i++) within[i] = qdp_dot(signs, (uint64_t)i) ? -factor : factor;
        QDP_UNROLL_LOOP
        for (int i = 0; i < RUN; i++)
            factors[i] += within[i % LOADS] * (qdp_dot(signs, (uint64_t)(i - i % LOADS)) ? -1 : 1);
    }
    QDP_UNROLL_LOOP
    for (int start = 0; start < RUN; start += LOADS) {
        qdp_complex z[LOADS];
        QDP_UNROLL_LOOP
        for (int i = 0; i < LOADS; i++)
            z[i] =
                qdp_amplitude_at(both->states, both->dtype, first + ((uint64_t)(start + i) << low));
        QDP_UNROLL_LOOP
        for (int i = 0; i < LOADS; i++) {
            const double factor = constant + factors[start + i];
            z[i].re *= factor, z[i].im *= factor;
            qdp_set_amplitude(both->adjoint, both->dtype, first + ((uint64_t)(start + i) << low),
                              z[i]);
        }
    }
}

/* ---- The gradient of a row's amplitudes ---- */

QDP_SHARED int64_t qdp_project_items(const qdp_project_args *args) {
    return args->both.rows << (args->both.qubits - args->both.runs.bits);
}

QDP_SHARED void qdp_project_item(const qdp_project_args *args, int64_t item) {
    const qdp_state_and_adjoint *both = &args->both;
    const uint64_t first = qdp_run_start(both->runs, item);
    const int64_t row = (int64_t)(first >> both->qubits);
    uint64_t column = first & (qdp_bit(both->qubits) - 1);
    uint64_t place = qdp_map_index(&args->place, both->qubits, first);
    double along = 0, norm = 0;
    for (int i = 1;; i++) {
        const qdp_complex z = qdp_amplitude_at(both->states, both->dtype, place);
        const qdp_complex g = qdp_amplitude_at(both->adjoint, both->dtype, place);
        qdp_complex value = {args->pad, 0};
        if ((int64_t)column < args->in.width)
            value = qdp_complex_feature(&args->in, row, (int64_t)column);
        along += z.re * g.re + z.im * g.im;
        norm += z.re * value.re + z.im * value.im;
        if (i >> both->runs.bits) break;
        const int bit = both->runs.low + qdp_gray_bit(i);
        column ^= qdp_bit(bit);
        place ^= args->place.of_bit[bit];
    }
    args->sums[2 * item] = along;
    args->sums[2 * item + 1] = norm;
}

QDP_SHARED int64_t qdp_unnormalise_items(const qdp_unnormalise_args *args) {
    return qdp_project_items(args);
}

QDP_SHARED void qdp_unnormalise_item(const qdp_unnormalise_args *args, int64_t item) {
    const qdp_state_and_adjoint *both = &args->both;
    const uint64_t first = qdp_run_start(both->runs, item);
    const int64_t row = (int64_t)(first >> both->qubits);
    uint64_t column = first & (qdp_bit(both->qubits) - 1);
    uint64_t place = qdp_map_index(&args->place, both->qubits, first);
    const double along = args->sums[2 * row], norm = args->sums[2 * row + 1];
    const double inverse = 1 / norm;
    const bool divides = fabs(inverse) == (double)INFINITY; /* the norm is subnormal */
    for (int i = 1;; i++) {
        if ((int64_t)column < args->in.width) {
            const qdp_complex z = qdp_amplitude_at(both->states, both->dtype, place);
            qdp_complex g = qdp_amplitude_at(both->adjoint, both->dtype, place);
            g.re -= along * z.re, g.im -= along * z.im;
            if (divides) g.re /= norm, g.im /= norm;
            else g.re *= inverse, g.im *= inverse;
            qdp_store(args->out, args->out_dtype, row * args->pitch + (int64_t)column, g.re, g.im);
        }
        if (i >> both->runs.bits) return;
        const int bit = both->runs.low + qdp_gray_bit(i);
        column ^= qdp_bit(bit);
        place ^= args->place.of_bit[bit];
    }
}

QDP_END_C
