/* What every measurement does with its states. */
#ifndef QDP_ENGINE_MEASURE_STATES_H
#define QDP_ENGINE_MEASURE_STATES_H

#include "core/work.h"
#include "qdp/measure.h"

typedef struct {
    qdp_buffer *buffer;
    int64_t rows;
    int qubits;
    qdp_dtype dtype, real_dtype; /* complex, even where the buffer is real */
    qdp_qubit_order order;       /* QDP_ORDER_OF_STATES where nothing says */
    const void *data;            /* set by qdp_states_read */
} qdp_states;

/* Refuses a buffer whose rows are not 2^n long, and an order that contradicts its metadata. */
qdp_status qdp_states_describe(qdp_buffer *buffer, qdp_qubit_order order, qdp_states *out,
                               qdp_error *err);
/* The bit of an index that holds a qubit. Refuses an unknown order and a qubit that is not there.
 */
qdp_status qdp_states_bit(const qdp_states *states, int64_t qubit, int *bit, qdp_error *err);
/* Declares them as read, and sets `data` to a compact, aligned array of `dtype` on the work's
 * device. */
qdp_status qdp_states_read(qdp_work *work, qdp_states *states, qdp_error *err);

/* Runs `enqueue` as one work on the states' device, and gives the buffer that it makes. */
typedef qdp_status qdp_measurement(qdp_work *work, const qdp_states *states, const void *context,
                                   qdp_buffer *given, qdp_buffer **result, qdp_error *err);
qdp_status qdp_measure(qdp_states *states, qdp_measurement *enqueue, const void *context,
                       const qdp_measure_options *options, qdp_buffer **out, qdp_error *err);

/* Adds up `count` runs of `each` doubles. */
qdp_status qdp_sum_parts(qdp_work *work, const double *parts, int64_t count, int64_t each,
                         void *out, qdp_dtype out_dtype, qdp_error *err);
/* Writes [rows, 2^count] probabilities, with bits[k] of an index as bit k of a column. */
qdp_status qdp_marginals(qdp_work *work, const qdp_states *states, const uint8_t *bits, int count,
                         void *out, qdp_dtype out_dtype, qdp_error *err);

static inline qdp_dtype qdp_real_dtype(qdp_dtype complex_dtype) {
    return complex_dtype == QDP_COMPLEX64 ? QDP_FLOAT32 : QDP_FLOAT64;
}

#endif
