/* What the measurements share: running one as a work, and sums of probabilities. */
#pragma once

#include "engine/states.h"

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
