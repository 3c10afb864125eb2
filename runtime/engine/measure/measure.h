/* Measurements from data, for callers within qdp that ask one question many times. */
#pragma once

#include "engine/measure/question.h"
#include "kernels/reading.h"

/* qdp_question_open for an encoder's states. `order` is as in qdp_measure_options. */
qdp_status qdp_question_for_encoder(qdp_question *question, const qdp_measurement *measurement,
                                    const qdp_encoder *encoder, qdp_qubit_order order,
                                    qdp_error *err);
/* Like qdp_encode, but gives the answer in place of the states. It ignores options->scratch. */
qdp_status qdp_answer(const qdp_question *question, qdp_encoder *encoder, qdp_buffer *data,
                      const qdp_encode_options *options, qdp_buffer **out, qdp_error *err);

/* The scratch that qdp_answer takes for one row, and the most that it takes for `rows` of them. */
double qdp_answer_row_scratch(const qdp_question *question, const qdp_encoder *encoder);
double qdp_answer_scratch(const qdp_question *question, const qdp_encoder *encoder, int64_t rows);
/* qdp_measure_data, with bad rows reported as `options` say. */
qdp_status qdp_measure_checked_as(qdp_encoder *encoder, qdp_buffer *data,
                                  const qdp_measurement *measurement, qdp_qubit_order order,
                                  const qdp_encode_options *options, qdp_buffer *kept,
                                  qdp_buffer **out, qdp_error *err);
/* Checks the `states` of a qdp_result. */
qdp_status qdp_check_kept_states(const qdp_buffer *kept, const qdp_encoder *encoder, int64_t rows,
                                 qdp_error *err);
