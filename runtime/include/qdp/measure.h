/* From states or data to answers, on the device of the states. Results are real, in the states'
 * precision, and the same input on the same device gives the same bits. */
#ifndef QDP_MEASURE_H
#define QDP_MEASURE_H

#include "qdp/encoder.h"
#include "qdp/options.h"

QDP_BEGIN_API

/* How a result comes from data. A product state has closed forms, which every method uses. */
typedef enum {
    QDP_METHOD_AUTO, /* the cheaper of the two, which depends on the circuit alone */
    QDP_METHOD_STATES,
    QDP_METHOD_CHAIN, /* a matrix product, for a recipe's circuit whose bond is at most 64 */
} qdp_method;

/* ---- Measurements. States are [rows, 2^n], or one axis for a single state. ---- */

typedef enum { QDP_ORDER_OF_STATES, QDP_ORDER_LITTLE, QDP_ORDER_BIG } qdp_qubit_order;

typedef struct {
    qdp_call call;
    /* Where qubits are named, states whose metadata has no order need one here. */
    qdp_qubit_order order;
    qdp_buffer *states; /* from data: NULL, or where to leave the states, as in qdp_result */
} qdp_measure_options;

typedef struct {
    const char *word; /* such as "Z0" and "X0 Z2"; "I" is the identity */
    double weight;
} qdp_pauli_term;

/* A single word is a sum of one term, with weight 1. */
typedef struct {
    const qdp_pauli_term *terms;
    int count;
} qdp_pauli_sum;

typedef enum { QDP_EXPECTATION, QDP_BLOCH, QDP_PROBABILITIES, QDP_SAMPLE } qdp_measurement_kind;

#define QDP_MOST_SHOTS INT64_C(1000000000000) /* of shot noise */

/* What to measure. The calls below that are named for each kind describe its result. */
typedef struct {
    qdp_measurement_kind kind;
    const qdp_pauli_sum *sums; /* QDP_EXPECTATION: one for each column */
    const int *qubits;         /* QDP_PROBABILITIES, or NULL for all */
    int count;                 /* of the sums or the qubits */
    /* A sample's size. For expectations and Bloch vectors, each word is estimated from this many
     * measurements of its own, or with 0 is exact. */
    int64_t shots;
    uint64_t seed;
    /* A draw depends on its row's number. That counts up from `first_row`, or is in `indices`. */
    int64_t first_row;
    const int64_t *indices; /* in host memory, or NULL */
    int64_t index_count;
    qdp_method method; /* from data; a sample always comes from the states */
} qdp_measurement;
/* Reads the option `words` into a measurement of expectations. */
extern const qdp_option_table qdp_words_option_table;

qdp_status qdp_measure_states(qdp_buffer *states, const qdp_measurement *measurement,
                              const qdp_measure_options *options, qdp_buffer **out, qdp_error *err);
/* The same from data, on the encoder's device. It holds the states of only a few rows at a time,
 * and none for basis and product encodings or on the chain engine. Bad rows are as in qdp_encode.
 */
qdp_status qdp_measure_data(qdp_encoder *encoder, qdp_buffer *data,
                            const qdp_measurement *measurement, const qdp_measure_options *options,
                            qdp_buffer **out, qdp_error *err);

/* [rows, count] expectations of Pauli words. */
qdp_status qdp_expectation(qdp_buffer *states, const char *const *words, int count,
                           const qdp_measure_options *options, qdp_buffer **out, qdp_error *err);
/* [rows, n, 3]: each qubit's X, Y and Z. */
qdp_status qdp_bloch(qdp_buffer *states, const qdp_measure_options *options, qdp_buffer **out,
                     qdp_error *err);
/* [rows, 2^count] with the first qubit listed as the lowest bit. With `qubits` NULL, [rows, 2^n] by
 * the amplitudes' own index. */
qdp_status qdp_probabilities(qdp_buffer *states, const int *qubits, int count,
                             const qdp_measure_options *options, qdp_buffer **out, qdp_error *err);
/* [rows, shots] int64 indices of amplitudes; -1 for a row that is no state. Each depends on the
 * state, the seed, first_row plus the row's number, and the shot. */
qdp_status qdp_sample(qdp_buffer *states, int64_t shots, uint64_t seed, int64_t first_row,
                      const qdp_measure_options *options, qdp_buffer **out, qdp_error *err);
/* The same with a number for each row, in host memory. A shuffled batch needs this, with its
 * `indices`, for samples that do not depend on the batch size. */
qdp_status qdp_sample_indexed(qdp_buffer *states, int64_t shots, uint64_t seed,
                              const int64_t *indices, int64_t count,
                              const qdp_measure_options *options, qdp_buffer **out, qdp_error *err);

/* ---- Squared overlaps, in tiles that fit the device's free memory. With NULL for the second set
 * one triangle is computed, and the matrix is exactly symmetric with a unit diagonal. Normalised
 * states give entries within [0, 1]. ---- */

/* [rows of a, rows of b], on a's device. */
qdp_status qdp_fidelity(qdp_buffer *a, qdp_buffer *b, const qdp_call *call, qdp_buffer **out,
                        qdp_error *err);
/* qdp_fidelity with the `tolerance` of qdp_gram_options. */
qdp_status qdp_fidelity_within(qdp_buffer *a, qdp_buffer *b, double tolerance, const qdp_call *call,
                               qdp_buffer **out, qdp_error *err);
/* The same from data, on the encoder's device. The states need not fit in memory, and basis and
 * product encodings make none. A bad row is an error, or with keep_bad_rows a row of NaN. */
qdp_status qdp_gram(qdp_encoder *encoder, qdp_buffer *x, qdp_buffer *y, const qdp_call *call,
                    qdp_buffer **out, qdp_error *err);

typedef enum {
    QDP_FIDELITY_KERNEL,
    QDP_PROJECTED_KERNEL, /* exp(-gamma * the squared distance between the rows' Bloch vectors) */
} qdp_gram_kernel;

typedef struct {
    qdp_gram_kernel kernel;
    double gamma; /* 0 means 1 */
    /* Each overlap, or each component of a Bloch vector, is estimated from this many measurements.
     * With 0 it is exact. A draw depends on the seed and its place alone. */
    int64_t shots;
    uint64_t seed;
    /* The largest error allowed in an entry. 0 means the least that can be asked for: 2e-5 for
     * complex64 and 1e-12 for complex128. From 1e-3 on, a GPU takes a cheaper product. */
    double tolerance;
    qdp_method method;
} qdp_gram_options;

/* qdp_gram with options, which may be NULL. */
qdp_status qdp_gram_with(qdp_encoder *encoder, qdp_buffer *x, qdp_buffer *y,
                         const qdp_gram_options *options, const qdp_call *call, qdp_buffer **out,
                         qdp_error *err);

/* Kernel-target alignment of a square matrix with a label for each row: the cosine between it and
 * the target, +1 for equal labels and -1 otherwise. `center` first centres both. It waits. */
qdp_status qdp_alignment(qdp_buffer *gram, const int64_t *labels, int64_t count, bool center,
                         double *out, qdp_error *err);

/* The target is `matrix`, or else it comes from `count` labels. Where both `classes` and `values`
 * are given, the labels are classes if all values are whole numbers. */
typedef struct {
    const int64_t *classes; /* +1 for equal labels and -1 otherwise */
    const double *values;   /* y y^T */
    int64_t count;
    qdp_buffer *matrix; /* on any device */
    bool center;
    bool rescale; /* divides an entry by the sizes of its two classes */
} qdp_alignment_options;

/* qdp_alignment with any kind of target. */
qdp_status qdp_alignment_with(qdp_buffer *gram, const qdp_alignment_options *options, double *out,
                              qdp_error *err);

QDP_END_API
#endif
