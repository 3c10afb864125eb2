/* Runs a measurement of states or of data. Rows that need scratch go through in parts, each a work
 * of its own, so that the scratch is bounded. A row gives the same bits in any part. */
#include "engine/measure/measure.h"

#include <inttypes.h>

#include "engine/chain/chain.h"
#include "engine/measure/answers.h"
#include "engine/measure/readings.h"
#include "engine/method.h"

/* The scratch of a part. It is enough to hide the cost of the part's calls. */
static const double CPU_PART_BYTES = 16 << 20, GPU_PART_BYTES = 256 << 20;
/* A chain's row keeps only a lane or a few threads busy, and a part takes at least one sweep's
 * time. So its parts grow with the chain until they fill the device, up to these sizes. */
static const double CPU_CHAIN_BYTES = 1 << 30, GPU_CHAIN_BYTES = 8.0 * (1 << 30);
enum { GPU_CHAIN_ROWS = 128 }; /* for each multiprocessor */
/* A part takes at most this share of the free memory. */
static const double USABLE_SHARE = 0.5;
/* Up to this many qubits, sampling data encodes it first, so the draws equal those from its states.
 * The closed form rounds differently, which now and then moves a draw to the next index. */
enum { MOST_SAMPLED_QUBITS = 16 };
enum { KEPT_ALIGNMENT = 16 };

typedef struct {
    const qdp_question *question;
    qdp_device *device;
    qdp_buffer *input;          /* the data or the states */
    qdp_states states;          /* of all the rows */
    const qdp_encoder *encoder; /* NULL where the input is states */
    qdp_encode_options options;
    qdp_buffer *encoded, *scratch; /* those of one part's encode, used again for the next */
    qdp_buffer *kept;              /* NULL, or the caller's buffer for all the states */
} run;

static bool has_closed_form(const qdp_question *question, const qdp_encoder *encoder) {
    return encoder && encoder->engine->summary &&
           (question->kind != QDP_SAMPLE || encoder->config.qubits > MOST_SAMPLED_QUBITS);
}

static qdp_states states_of(const qdp_encoder *encoder) {
    const qdp_encoder_config *config = &encoder->config;
    return (qdp_states){.qubits = config->qubits,
                        .dtype = config->dtype,
                        .real_dtype = qdp_real_dtype(config->dtype)};
}

static bool reads_unwritten(const qdp_question *question, const qdp_encoder *encoder) {
    const qdp_traits *traits = qdp_device_traits(encoder->config.device);
    if (question->kind == QDP_SAMPLE || !traits->gpu || !encoder->engine->can_read) return false;
    const qdp_encode_args args = qdp_encoder_args(encoder);
    return encoder->engine->can_read(&args, qdp_reading_kind_of(question), traits);
}

static double state_bytes(const qdp_states *states) {
    return ldexp((double)qdp_dtype_size(states->dtype), states->qubits);
}

/* ---- One part ---- */

static qdp_status encode_part(qdp_work *work, run *r, qdp_encode_args args, qdp_states *states,
                              qdp_error *err) {
    const qdp_shape shape = {2, {states->rows, (int64_t)1 << states->qubits}};
    if (r->kept) r->encoded = qdp_buffer_retain(r->kept);
    else if (r->encoded) QDP_TRY(qdp_work_write(work, r->encoded, err));
    else QDP_TRY(qdp_work_buffer(work, states->dtype, shape, &r->encoded, err));
    states->data = args.out = r->encoded->layout.data;
    const qdp_shape bytes = {1, {(int64_t)qdp_encoder_scratch_bytes(r->encoder, &args)}};
    if (bytes.dims[0] && !r->scratch && states->rows < r->states.rows)
        QDP_TRY(qdp_work_buffer(work, QDP_UINT8, bytes, &r->scratch, err));
    return qdp_launch_encode(work, r->encoder, args, r->scratch, err);
}

static qdp_status answer_states(qdp_work *work, const qdp_question *q, const qdp_states *states,
                                qdp_draws draws, void *out, qdp_error *err) {
    if (q->kind == QDP_SAMPLE) return qdp_samples_of_states(work, states, draws, out, err);
    if (q->kind == QDP_PROBABILITIES) return qdp_probabilities_of_states(work, states, q, out, err);
    return qdp_words_of_states(work, states, q, out, err);
}

static qdp_status upload_draws(qdp_work *work, qdp_draws *draws, int64_t first, qdp_error *err) {
    draws->first_row += first;
    if (!draws->numbers) return QDP_OK;
    const void *numbers = NULL;
    QDP_TRY(qdp_work_constants(work, draws->numbers + first, (size_t)draws->rows * sizeof(int64_t),
                               &numbers, err));
    draws->numbers = numbers;
    return QDP_OK;
}

/* `states.buffer` is the part's input: data if the run has an encoder, and otherwise states. */
static qdp_status enqueue(qdp_work *work, run *r, qdp_states states, int64_t first,
                          qdp_buffer *given, qdp_buffer **result, qdp_error *err) {
    const qdp_question *q = r->question;
    qdp_encode_args args = r->encoder ? qdp_encoder_args(r->encoder) : (qdp_encode_args){0};
    if (!r->encoder) QDP_TRY(qdp_states_read(work, &states, err));
    else if (states.rows) QDP_TRY(qdp_work_input(work, states.buffer, states.rows, &args.in, err));
    qdp_shape shape = q->shape;
    qdp_draws draws = q->draws;
    shape.dims[0] = draws.rows = states.rows;
    void *out = NULL;
    QDP_TRY(qdp_work_output(work, given, q->dtype, shape, NULL, result, &out, err));
    if (!states.rows || !q->columns) return QDP_OK;

    QDP_TRY(upload_draws(work, &draws, first, err));
    void *exact = out;
    if (q->weighed)
        QDP_TRY(qdp_work_scratch(
            work, (size_t)(states.rows * q->word_count) * qdp_dtype_size(q->dtype), &exact, err));
    if (r->encoder) {
        qdp_encode_options options = r->options;
        options.first_row += first;
        QDP_TRY(qdp_report_bad_rows(work, *result, states.rows, r->encoder->config.keep_bad_rows,
                                    &options, &args.report, err));
    }
    if (r->encoder && q->script) {
        QDP_TRY(qdp_answer_by_chain(work, qdp_chain_of(r->encoder), &args, q, exact, err));
    } else if (has_closed_form(q, r->encoder)) {
        QDP_TRY(qdp_answer_in_closed_form(work, r->encoder, &args, q, draws, exact, err));
    } else {
        if (r->kept) {
            QDP_TRY(qdp_work_write(work, r->kept, err));
            args.out = r->kept->layout.data;
        }
        /* Only a circuit's kernel can store the states that it reads. */
        if (r->encoder && (!r->kept || r->encoder->plan) && reads_unwritten(q, r->encoder))
            states.encoder = r->encoder, states.unwritten = &args;
        else if (r->encoder) QDP_TRY(encode_part(work, r, args, &states, err));
        QDP_TRY(answer_states(work, q, &states, draws, exact, err));
    }
    return q->weighed ? qdp_weigh_words(work, exact, q, draws, out, err) : QDP_OK;
}

static qdp_status run_part(run *r, qdp_buffer *input, int64_t first, int64_t rows,
                           qdp_buffer *given, qdp_buffer **out, qdp_error *err) {
    qdp_states states = r->states;
    states.buffer = input;
    states.rows = rows;
    qdp_work work;
    QDP_TRY(qdp_work_begin(&work, r->device, r->options.call.stream, err));
    qdp_buffer *result = NULL;
    return qdp_work_finish(&work, enqueue(&work, r, states, first, given, &result, err), &result,
                           out, err);
}

/* ---- All the parts ---- */

static double row_scratch(const qdp_question *q, const qdp_encoder *encoder,
                          const qdp_states *states) {
    const double words = (double)q->word_count;
    const double exact = q->weighed ? words * (double)qdp_dtype_size(q->dtype) : 0;
    if (encoder && q->script) return exact + qdp_chain_row_scratch(q, qdp_chain_of(encoder));
    const double from_states = exact + qdp_word_scratch_bytes(states, q->word_count);
    if (!encoder) return from_states;
    if (has_closed_form(q, encoder)) return exact + qdp_closed_form_row_scratch(q, encoder);
    return reads_unwritten(q, encoder) ? exact : from_states + state_bytes(states);
}

static double part_bytes(const qdp_question *q, const qdp_device *device, double row_bytes) {
    const bool gpu = qdp_is_gpu(device);
    const double usual = gpu ? GPU_PART_BYTES : CPU_PART_BYTES;
    if (!q->script) return usual;
    const double filling = row_bytes * qdp_device_traits(device)->processors *
                           (gpu ? (int)GPU_CHAIN_ROWS : (int)QDP_CHAIN_GROUP);
    return fmax(usual, fmin(filling, gpu ? GPU_CHAIN_BYTES : CPU_CHAIN_BYTES));
}

static int64_t choose_part_rows(const run *r) {
    const double rows = (double)r->states.rows;
    if (rows < 2 || r->kept || (!r->encoder && !r->question->weighed)) return r->states.rows;
    const bool in_place = r->input->layout.device == r->device && qdp_buffer_is_compact(r->input);
    const double row_bytes = row_scratch(r->question, r->encoder, &r->states) +
                             (in_place ? 0 : (double)qdp_buffer_nbytes(r->input) / rows);
    const double usable = USABLE_SHARE * qdp_free_bytes_for(r->device, rows * row_bytes);
    const double most = fmin(part_bytes(r->question, r->device, row_bytes), usable);
    return (int64_t)fmax(1, fmin(rows, most / fmax(1, row_bytes)));
}

static qdp_status fill_in_parts(run *r, int64_t part_rows, qdp_buffer *result, qdp_error *err) {
    for (int64_t first = 0; first < r->states.rows; first += part_rows) {
        const int64_t rows = qdp_least(part_rows, r->states.rows - first);
        qdp_buffer *from = NULL, *to = NULL, *filled = NULL;
        qdp_status status = qdp_buffer_rows(r->input, first, rows, &from, err);
        if (status == QDP_OK) status = qdp_buffer_rows(result, first, rows, &to, err);
        if (status == QDP_OK) status = run_part(r, from, first, rows, to, &filled, err);
        qdp_buffer_release(filled);
        qdp_buffer_release(to);
        qdp_buffer_release(from);
        QDP_TRY(status);
        QDP_TRY(qdp_check_interrupt(err));
    }
    return QDP_OK;
}

/* An `out` that overlaps the input is written only once all of that has been read. */
static qdp_status run_in_parts(run *r, int64_t part_rows, qdp_buffer **out, qdp_error *err) {
    const qdp_call call = r->options.call;
    qdp_shape shape = r->question->shape;
    shape.dims[0] = r->states.rows;
    qdp_buffer *result = NULL;
    if (call.out) {
        QDP_TRY(qdp_check_out(call.out, r->device, r->question->dtype, shape, err));
        const qdp_region written = qdp_region_of(&call.out->layout);
        const qdp_region read = qdp_region_of(&r->input->layout);
        if (!qdp_regions_overlap(&written, &read)) result = qdp_buffer_retain(call.out);
    }
    if (!result)
        QDP_TRY(qdp_buffer_empty(r->device, r->question->dtype, shape, false, call.stream, &result,
                                 err));
    qdp_status status = fill_in_parts(r, part_rows, result, err);
    if (status == QDP_OK && call.out && result != call.out)
        status = qdp_buffer_copy(call.out, result, call.stream, err);
    if (status == QDP_OK) *out = qdp_buffer_retain(call.out ? call.out : result);
    qdp_buffer_release(result);
    return status;
}

static qdp_status run_all(run *r, qdp_buffer **out, qdp_error *err) {
    const int64_t rows = r->states.rows, part_rows = choose_part_rows(r);
    const qdp_status status = part_rows < rows
                                  ? run_in_parts(r, part_rows, out, err)
                                  : run_part(r, r->input, 0, rows, r->options.call.out, out, err);
    qdp_buffer_release(r->encoded);
    qdp_buffer_release(r->scratch);
    return status;
}

static qdp_status check_indices(const qdp_measurement *m, int64_t rows, qdp_error *err) {
    if (!m->indices || m->index_count == rows) return QDP_OK;
    return qdp_fail(err, QDP_EINVAL,
                    "`indices` must have a number for each of the %" PRId64 " rows, not %" PRId64,
                    rows, m->index_count);
}

/* ---- From states ---- */

qdp_status qdp_measure_states(qdp_buffer *states, const qdp_measurement *measurement,
                              const qdp_measure_options *options, qdp_buffer **out,
                              qdp_error *err) {
    const qdp_measure_options o = options ? *options : (qdp_measure_options){0};
    qdp_question question;
    run r = {&question, states->layout.device, states, .options.call = o.call};
    QDP_TRY(qdp_states_describe(states, o.order, &r.states, err));
    QDP_TRY(check_indices(measurement, r.states.rows, err));
    qdp_status status = qdp_question_open(&question, measurement, &r.states, err);
    if (status == QDP_OK) status = run_all(&r, out, err);
    qdp_question_close(&question);
    return status;
}

/* ---- From data ---- */

qdp_status qdp_question_for_encoder(qdp_question *question, const qdp_measurement *measurement,
                                    const qdp_encoder *encoder, qdp_qubit_order order,
                                    qdp_error *err) {
    *question = (qdp_question){0};
    qdp_states states = states_of(encoder);
    QDP_TRY(qdp_states_set_order(&states, encoder->order, order, err));
    QDP_TRY(qdp_question_open(question, measurement, &states, err));
    const bool samples = question->kind == QDP_SAMPLE;
    const int64_t outcome_qubits = question->kind == QDP_PROBABILITIES ? question->letter_count : 0;
    bool by_chain = false;
    if (!samples)
        QDP_TRY(qdp_choose_method(encoder, measurement->method, outcome_qubits, &by_chain, err));
    if (by_chain) return qdp_write_script(question, qdp_chain_of(encoder), err);
    if (has_closed_form(question, encoder)) return QDP_OK;
    return qdp_check_state_fits(encoder, samples ? QDP_FOR_SAMPLES : QDP_FOR_RESULTS, err);
}

qdp_status qdp_check_kept_states(const qdp_buffer *kept, const qdp_encoder *encoder, int64_t rows,
                                 qdp_error *err) {
    const qdp_encoder_config *config = &encoder->config;
    const qdp_shape shape = {2, {rows, (int64_t)1 << config->qubits}};
    const qdp_layout *is = &kept->layout;
    if (is->device == config->device && is->dtype == config->dtype &&
        qdp_shapes_equal(is->shape, shape) && qdp_buffer_is_compact(kept) &&
        (uintptr_t)is->data % KEPT_ALIGNMENT == 0)
        return QDP_OK;
    return qdp_fail(err, QDP_EINVAL,
                    "`states` must be a compact %s buffer of shape %s on the encoder's device, "
                    "aligned to %d bytes",
                    qdp_dtype_name(config->dtype), qdp_format_shape(shape).text, KEPT_ALIGNMENT);
}

static qdp_status answer(const qdp_question *question, qdp_encoder *encoder, qdp_buffer *data,
                         const qdp_encode_options *options, qdp_buffer *kept, qdp_buffer **out,
                         qdp_error *err) {
    run r = {question, encoder->config.device, data, states_of(encoder),
             encoder,  .options = *options};
    int64_t width;
    qdp_rows_of(encoder->config.kind, data->layout.shape, &r.states.rows, &width);
    QDP_TRY(qdp_encoder_accepts(encoder, data, options->origin, err));
    r.kept = encoder->engine->summary ? NULL : kept;
    if (r.kept) QDP_TRY(qdp_check_kept_states(kept, encoder, r.states.rows, err));
    if (r.kept && question->script) { /* the chain makes no states on its way */
        qdp_encode_options into = *options;
        into.call.out = kept;
        QDP_TRY(qdp_encode(encoder, data, &into, &r.encoded, err));
        r.kept = NULL;
    }
    return run_all(&r, out, err);
}

qdp_status qdp_answer(const qdp_question *question, qdp_encoder *encoder, qdp_buffer *data,
                      const qdp_encode_options *options, qdp_buffer **out, qdp_error *err) {
    return answer(question, encoder, data, options, NULL, out, err);
}

double qdp_answer_row_scratch(const qdp_question *question, const qdp_encoder *encoder) {
    const qdp_states states = states_of(encoder);
    return row_scratch(question, encoder, &states);
}

double qdp_answer_scratch(const qdp_question *question, const qdp_encoder *encoder, int64_t rows) {
    const double row = qdp_answer_row_scratch(question, encoder);
    return fmin((double)rows * row, fmax(row, part_bytes(question, encoder->config.device, row)));
}

qdp_status qdp_measure_checked_as(qdp_encoder *encoder, qdp_buffer *data,
                                  const qdp_measurement *measurement, qdp_qubit_order order,
                                  const qdp_encode_options *options, qdp_buffer *kept,
                                  qdp_buffer **out, qdp_error *err) {
    int64_t rows, width;
    qdp_rows_of(encoder->config.kind, data->layout.shape, &rows, &width);
    QDP_TRY(check_indices(measurement, rows, err));
    qdp_question question;
    qdp_status status = qdp_question_for_encoder(&question, measurement, encoder, order, err);
    if (status == QDP_OK) status = answer(&question, encoder, data, options, kept, out, err);
    qdp_question_close(&question);
    return status;
}

qdp_status qdp_measure_data(qdp_encoder *encoder, qdp_buffer *data,
                            const qdp_measurement *measurement, const qdp_measure_options *options,
                            qdp_buffer **out, qdp_error *err) {
    const qdp_measure_options o = options ? *options : (qdp_measure_options){0};
    return qdp_measure_checked_as(encoder, data, measurement, o.order,
                                  &(qdp_encode_options){.call = o.call}, o.states, out, err);
}
