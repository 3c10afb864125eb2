/* From states to answers, on the states' device. Results are real, in the states' precision, and
 * the same input on the same device gives the same bits. */
#ifndef QDP_MEASURE_H
#define QDP_MEASURE_H

#include "qdp/encoder.h"

QDP_BEGIN_API

/* ---- Measurements. States are [rows, 2^n], or one axis for a single state. ---- */

typedef enum { QDP_ORDER_OF_STATES, QDP_ORDER_LITTLE, QDP_ORDER_BIG } qdp_qubit_order;

typedef struct {
    qdp_call call;
    /* Where qubits are named, states whose metadata has no order need one here. */
    qdp_qubit_order order;
} qdp_measure_options;

/* [rows, count] expectations of Pauli words such as "Z0" and "X0 Z2". "I" is the identity. */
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
/* The same from data, on the encoder's device. Only two tiles of states exist at a time, and none
 * for basis and product encodings. A bad row is an error, or with keep_bad_rows a row of NaN. */
qdp_status qdp_gram(qdp_encoder *encoder, qdp_buffer *x, qdp_buffer *y, const qdp_call *call,
                    qdp_buffer **out, qdp_error *err);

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
