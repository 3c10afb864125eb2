/* qdp_pullback: checks the call, declares its inputs and its gradients, and adds up the weights'.
 */
#include "engine/gradient/backward.h"
#include "engine/gram/tiles.h"
#include "engine/measure/measure.h"
#include "engine/method.h"
#include "kernels/copy.h"

/* The weights' gradient is summed in this many partial sums in all, which keeps a GPU busy. */
enum { WEIGHT_SUMS = 1 << 18, CPU_WEIGHT_SUMS = 1 << 13 };

typedef struct {
    const qdp_result *result;
    qdp_buffer *cotangent;
    qdp_pullback_options options;
    qdp_question question;
    qdp_row_set sets[2]; /* of x and of y; the second has no data where there is no y */
    qdp_gradients gradients;
} call;

qdp_status qdp_check_differentiable(const qdp_encoder *encoder, const qdp_result *result,
                                    qdp_error *err) {
    const qdp_measurement *m = result->measurement;
    if (encoder->config.kind == QDP_BASIS)
        return qdp_fail(err, QDP_EINVAL,
                        "basis has no gradient, since its values are whole numbers");
    if (m && m->kind == QDP_SAMPLE)
        return qdp_fail(err, QDP_EINVAL, "a sample has no gradient: measure `probabilities`");
    if ((m && m->shots) || (result->gram && result->gram->shots))
        return qdp_fail(err, QDP_EINVAL, "shot noise has no gradient: leave `shots` out");
    if ((m && result->gram) || (result->y && !result->gram))
        return qdp_fail(err, QDP_EINVAL,
                        "a result is one measurement or a Gram matrix, and only that has a `y`");
    if (qdp_chain_of(encoder)) QDP_TRY(qdp_check_state_fits(encoder, QDP_FOR_GRADIENTS, err));
    return result->gram ? qdp_check_gram_options(result->gram, err) : QDP_OK;
}

static qdp_status check_cotangent(const qdp_encoder *encoder, const call *c, qdp_error *err) {
    const qdp_layout *given = &c->cotangent->layout;
    const bool of_states = !c->result->measurement && !c->result->gram;
    qdp_shape shape = c->question.shape;
    if (of_states) shape = (qdp_shape){2, {0, (int64_t)1 << qdp_least(encoder->config.qubits, 62)}};
    if (c->result->gram) shape = (qdp_shape){2, {0, c->sets[c->result->y != NULL].in.rows}};
    shape.dims[0] = c->sets[0].in.rows;
    if (!qdp_shapes_equal(shape, given->shape))
        return qdp_fail(err, QDP_EINVAL,
                        "the pullback takes a gradient of the result's shape, %s, not %s",
                        qdp_format_shape(shape).text, qdp_format_shape(given->shape).text);
    if (of_states || !qdp_dtype_is_complex(given->dtype)) return QDP_OK;
    return qdp_fail(err, QDP_EINVAL, "the result is real, so its gradient cannot be %s",
                    qdp_dtype_name(given->dtype));
}

static qdp_status check_call(const qdp_encoder *encoder, call *c, qdp_error *err) {
    QDP_TRY(qdp_check_differentiable(encoder, c->result, err));
    for (int i = 0; i < 2 && c->sets[i].data; i++) {
        qdp_row_set *set = &c->sets[i];
        QDP_TRY(
            qdp_encoder_accepts(encoder, set->data, c->result->y ? (i ? "y" : "x") : NULL, err));
        qdp_rows_of(encoder->config.kind, set->data->layout.shape, &set->in.rows, &set->in.width);
    }
    c->sets[1].first_row = c->sets[0].in.rows;
    if (c->result->measurement) {
        qdp_measurement by_states = *c->result->measurement;
        by_states.method = QDP_METHOD_STATES;
        QDP_TRY(
            qdp_question_for_encoder(&c->question, &by_states, encoder, QDP_ORDER_OF_STATES, err));
    }
    return check_cotangent(encoder, c, err);
}

/* ---- The gradients' buffers ---- */

static bool is_float(qdp_dtype dtype) { return dtype >= QDP_FLOAT16 && dtype <= QDP_FLOAT64; }

static qdp_status add_gradient(const qdp_backward *b, qdp_buffer *given, qdp_dtype of,
                               qdp_shape shape, qdp_buffer **result, qdp_gradient_memory *memory,
                               qdp_error *err) {
    memory->dtype = of >= QDP_FLOAT32 ? of : qdp_real_dtype(b->encoder->config.dtype);
    if (given && is_float(given->layout.dtype) && is_float(memory->dtype))
        memory->dtype = given->layout.dtype;
    return qdp_work_output(b->work, given, memory->dtype, shape, NULL, result, &memory->data, err);
}

static qdp_status add_gradients(const qdp_backward *b, call *c, qdp_gradient_memory *weights,
                                qdp_error *err) {
    const qdp_pullback_options *o = &c->options;
    const qdp_encoder *encoder = b->encoder;
    for (int i = 0; i < 2; i++) {
        qdp_row_set *set = &c->sets[i];
        if (set->data && !(i ? o->skip_y : o->skip_x))
            QDP_TRY(add_gradient(b, i ? o->out.y : o->out.x, set->data->layout.dtype,
                                 set->data->layout.shape, i ? &c->gradients.y : &c->gradients.x,
                                 &set->gradient, err));
    }
    if (!encoder->weights || o->skip_weights) return QDP_OK;
    const qdp_shape by_row = {
        2, {c->sets[0].in.rows + c->sets[1].in.rows, encoder->plan->weight_count}};
    return add_gradient(b, o->out.weights,
                        encoder->base ? encoder->weights->layout.dtype : QDP_FLOAT64,
                        o->weights_by_row ? by_row : encoder->config.weight_shape,
                        &c->gradients.weights, weights, err);
}

/* A bad row is reported with one of the gradients. All of them then carry its error. */
static qdp_status add_reports(const qdp_backward *b, call *c, qdp_error *err) {
    const qdp_gradients *all = &c->gradients;
    qdp_buffer *any = all->weights ? all->weights : all->x ? all->x : all->y;
    for (int i = 0; i < 2 && c->sets[i].data && any; i++) {
        const qdp_encode_options options = {.origin = c->result->y ? (i ? "y" : "x") : NULL,
                                            .unchecked = c->options.unchecked ||
                                                         b->encoder->config.keep_bad_rows};
        QDP_TRY(qdp_report_bad_rows(b->work, any, c->sets[i].in.rows, false, &options,
                                    &c->sets[i].report, err));
    }
    return QDP_OK;
}

/* The gradients of an empty result are zero. */
static qdp_status clear(qdp_work *work, const qdp_buffer *gradient, qdp_gradient_memory memory,
                        qdp_error *err) {
    static const qdp_kernel kernel = QDP_KERNEL(fill, qdp_fill_args);
    if (!gradient || !qdp_buffer_count(gradient)) return QDP_OK;
    const int64_t count = qdp_buffer_count(gradient);
    const qdp_fill_args args = {
        {1, {count}}, count, .to = {.data = memory.data, .dtype = memory.dtype, .strides = {1}}};
    return qdp_work_launch(work, &kernel, &args, err);
}

/* ---- The work ---- */

static qdp_status read_inputs(qdp_backward *b, call *c, qdp_rows *cotangent, qdp_error *err) {
    for (int i = 0; i < 2; i++)
        if (c->sets[i].in.rows)
            QDP_TRY(
                qdp_work_input(b->work, c->sets[i].data, c->sets[i].in.rows, &c->sets[i].in, err));
    if (qdp_buffer_count(c->cotangent))
        QDP_TRY(qdp_work_input(b->work, c->cotangent, c->sets[0].in.rows, cotangent, err));
    qdp_buffer *kept = c->result->states;
    if (kept && c->result->measurement && !b->encoder->engine->summary) {
        QDP_TRY(qdp_check_kept_states(kept, b->encoder, c->sets[0].in.rows, err));
        QDP_TRY(qdp_work_read(b->work, kept, err));
        c->sets[0].states = kept->layout.data;
    }
    if (b->encoder->base) QDP_TRY(qdp_work_read(b->work, b->encoder->weights, err));
    if (!b->encoder->plan) return QDP_OK;
    qdp_program_view plan, chain;
    QDP_TRY(qdp_read_program(b->work, b->encoder, QDP_PLAN_PROGRAM, &plan, err));
    QDP_TRY(qdp_read_program(b->work, b->encoder, QDP_CHAIN_RULE_PROGRAM, &chain, err));
    const qdp_chain_rule_header *header = chain.host;
    const char *block = chain.device;
    b->chain = (qdp_chain_rule){qdp_plan_moved(b->encoder->plan, plan.device),
                                (const qdp_link *)(block + header->offsets[QDP_CHAIN_RULE_LINKS]),
                                (const int64_t *)(block + header->offsets[QDP_CHAIN_RULE_STARTS]),
                                (const int64_t *)(block + header->offsets[QDP_CHAIN_RULE_TAPES]),
                                .pitch = header->slots};
    return QDP_OK;
}

static qdp_status run_sets(const qdp_backward *b, const call *c, qdp_rows cotangent,
                           qdp_error *err) {
    const qdp_row_set *x = &c->sets[0], *y = c->result->y ? &c->sets[1] : x;
    if (x->gradient.data || b->weights.data)
        QDP_TRY(c->result->gram
                    ? qdp_back_from_gram(b, x, y, c->result->gram, &cotangent, err)
                    : qdp_back_from_measurement(b, x, c->result->measurement ? &c->question : NULL,
                                                &cotangent, err));
    if (y == x || !(y->gradient.data || b->weights.data)) return QDP_OK;
    const qdp_rows transposed = {cotangent.data,          cotangent.width,      cotangent.rows,
                                 cotangent.column_stride, cotangent.row_stride, cotangent.dtype};
    return qdp_back_from_gram(b, y, x, c->result->gram, &transposed, err);
}

static qdp_status enqueue(qdp_backward *b, call *c, qdp_error *err) {
    qdp_rows cotangent = {0};
    qdp_gradient_memory weights = {0};
    QDP_TRY(read_inputs(b, c, &cotangent, err));
    QDP_TRY(add_gradients(b, c, &weights, err));
    if (!qdp_buffer_count(c->cotangent)) {
        QDP_TRY(clear(b->work, c->gradients.x, c->sets[0].gradient, err));
        QDP_TRY(clear(b->work, c->gradients.y, c->sets[1].gradient, err));
        return clear(b->work, c->gradients.weights, weights, err);
    }
    QDP_TRY(add_reports(b, c, err));
    b->weights = weights;
    b->lanes = c->sets[0].in.rows + c->sets[1].in.rows;
    if (!weights.data || c->options.weights_by_row) return run_sets(b, c, cotangent, err);

    const int64_t count = b->encoder->plan->weight_count;
    b->lanes = qdp_least(
        b->lanes,
        qdp_most(1, (qdp_is_gpu(b->work->device) ? WEIGHT_SUMS : CPU_WEIGHT_SUMS) / count));
    b->weights.dtype = QDP_FLOAT64;
    const size_t bytes = (size_t)(b->lanes * count) * sizeof(double);
    QDP_TRY(
        qdp_work_scratch(b->work, bytes + qdp_spare_bytes(b->lanes, count), &b->weights.data, err));
    QDP_TRY(run_sets(b, c, cotangent, err));
    const qdp_add_parts_args sums = {b->weights.data, QDP_FLOAT64,   1,
                                     b->lanes,        count,         weights.data,
                                     weights.dtype,   .pitch = count};
    return qdp_add_parts(b->work, sums, (double *)b->weights.data + b->lanes * count, err);
}

static qdp_status run(qdp_encoder *encoder, call *c, qdp_error *err) {
    QDP_TRY(check_call(encoder, c, err));
    qdp_work work;
    QDP_TRY(qdp_work_begin(&work, encoder->config.device, c->options.stream, err));
    qdp_backward b = {&work, encoder, .waits = !c->options.stream};
    return qdp_work_end(&work, enqueue(&b, c, err), err);
}

qdp_status qdp_pullback(qdp_encoder *encoder, const qdp_result *result, qdp_buffer *cotangent,
                        const qdp_pullback_options *options, qdp_gradients *out, qdp_error *err) {
    call c = {result, cotangent, options ? *options : (qdp_pullback_options){0},
              .sets = {{.data = result->x}, {.data = result->y}}};
    const qdp_status status = run(encoder, &c, err);
    qdp_question_close(&c.question);
    if (status == QDP_OK) {
        *out = c.gradients;
        return QDP_OK;
    }
    qdp_buffer_release(c.gradients.weights);
    qdp_buffer_release(c.gradients.x);
    qdp_buffer_release(c.gradients.y);
    return status;
}
