/* qdp_encode. A large host array is uploaded in slabs, each while the one before it is encoded. */
#include "engine/derived.h"
#include "engine/weights.h"

enum {
    SLAB_BYTES = 128 << 20,
    SCRATCH_ALIGNMENT = 64,
};

typedef struct {
    qdp_encoder *encoder;
    const qdp_encode_options *options;
    qdp_encode_args args;
    int64_t rows, width;
} encode_call;

void qdp_rows_of(qdp_encoder_kind kind, qdp_shape shape, int64_t *rows, int64_t *width) {
    const bool one_row = shape.ndim == 1 && kind != QDP_BASIS;
    *rows = one_row ? 1 : shape.dims[0];
    *width = one_row ? shape.dims[0] : 1;
    for (int axis = 1; axis < shape.ndim; axis++) *width *= shape.dims[axis];
}

static qdp_status check_input(const qdp_encoder *encoder, const qdp_layout *layout,
                              qdp_error *err) {
    const qdp_engine *engine = encoder->engine;
    if (qdp_dtype_is_complex(layout->dtype) &&
        !(engine->takes_complex && engine->takes_complex(&encoder->config)))
        return qdp_fail(
            err, QDP_EINVAL, "the data is %s, and %s", qdp_dtype_name(layout->dtype),
            engine->takes_complex
                ? "an angle of this circuit reads it, or only a part of it is amplitudes"
                : "only amplitude takes complex values");
    int64_t rows, width;
    qdp_rows_of(encoder->config.kind, layout->shape, &rows, &width);
    if (rows == 0 && width == 0) return QDP_OK; /* an empty table has no width to be wrong */
    return encoder->engine->check_width(&encoder->config, width, err);
}

qdp_status qdp_encoder_accepts(const qdp_encoder *encoder, const qdp_buffer *data,
                               const char *origin, qdp_error *err) {
    const qdp_status status = check_input(encoder, &data->layout, err);
    return status == QDP_OK || !origin ? status : qdp_fail_within(err, status, "%s", origin);
}

qdp_status qdp_report_bad_rows(qdp_work *work, qdp_buffer *result, int64_t rows, bool keep_bad_rows,
                               const qdp_encode_options *options, qdp_row_report *out,
                               qdp_error *err) {
    if (options->unchecked) return QDP_OK;
    const qdp_checked_rows subject = {rows, options->first_row, keep_bad_rows, options->awaited,
                                      options->origin};
    return qdp_work_report(work, result, subject, out, err);
}

static qdp_status find_scratch(qdp_work *work, const qdp_encoder *encoder, qdp_buffer *given,
                               qdp_encode_args *args, qdp_error *err) {
    const size_t bytes = qdp_encoder_scratch_bytes(encoder, args);
    if (!given || !bytes) return qdp_work_scratch(work, bytes, &args->scratch, err);
    args->scratch = given->layout.data;
    if (given->layout.device != work->device || !qdp_buffer_is_compact(given) ||
        qdp_buffer_nbytes(given) < bytes || (uintptr_t)args->scratch % SCRATCH_ALIGNMENT)
        return qdp_fail(err, QDP_EINVAL, "scratch must be %zu compact bytes on %s, aligned to %d",
                        bytes, work->device->name, SCRATCH_ALIGNMENT);
    return qdp_work_write(work, given, err);
}

/* The arguments for the rows from `first` on, all but the input. */
static qdp_encode_args from_row(qdp_encode_args args, int64_t first) {
    if (args.out)
        args.out = (char *)args.out + ((size_t)first << args.qubits) * qdp_dtype_size(args.dtype);
    args.report.first_row += first;
    return args;
}

/* Launches the rows of `args` from `first` on, which are in args.in. `reading` may be NULL. */
static qdp_status launch_rows(qdp_work *work, const qdp_engine *engine, const qdp_encode_args *args,
                              const qdp_reading *reading, int64_t first, qdp_error *err) {
    if (!reading) return qdp_work_launch(work, &engine->encode, args, err);
    qdp_read_rows_args read = {*reading, *args};
    read.reading.out = (char *)reading->out + (size_t)(first * reading->columns) *
                                                  qdp_dtype_size(qdp_real_dtype(args->dtype));
    return qdp_work_launch(work, &engine->read, &read, err);
}

/* Declares the program, finds the scratch, and enqueues the engine's start. Afterwards args->in is
 * what the angles read. */
static qdp_status begin(qdp_work *work, const qdp_encoder *encoder, qdp_encode_args *args,
                        qdp_buffer *scratch, qdp_error *err) {
    if (encoder->device_program) QDP_TRY(qdp_work_read(work, encoder->device_program, err));
    QDP_TRY(find_scratch(work, encoder, scratch, args, err));
    if (!encoder->engine->start) return QDP_OK;
    QDP_TRY(encoder->engine->start(work, encoder, args, err));
    args->in.width = encoder->plan->width;
    return QDP_OK;
}

static qdp_status launch(qdp_work *work, const qdp_encoder *encoder, qdp_encode_args args,
                         const qdp_reading *reading, qdp_buffer *scratch, qdp_error *err) {
    QDP_TRY(begin(work, encoder, &args, scratch, err));
    if (!qdp_extends_rows(encoder))
        return launch_rows(work, encoder->engine, &args, reading, 0, err);
    void *extended = args.scratch;
    args.scratch = (char *)extended + qdp_derived_bytes(encoder, args.in.rows);
    for (int64_t first = 0; first < args.in.rows;) {
        qdp_encode_args part = from_row(args, first);
        const qdp_rows rows = qdp_derived_part(encoder, &args.in, first);
        QDP_TRY(qdp_extend_rows(work, encoder, &rows, part.report, extended, &part.in, err));
        QDP_TRY(launch_rows(work, encoder->engine, &part, reading, first, err));
        first += part.in.rows;
    }
    return QDP_OK;
}

qdp_status qdp_launch_extended_encode(qdp_work *work, const qdp_encoder *encoder,
                                      qdp_encode_args args, const qdp_rows *extended,
                                      qdp_error *err) {
    QDP_TRY(begin(work, encoder, &args, NULL, err));
    args.in = *extended;
    return launch_rows(work, encoder->engine, &args, NULL, 0, err);
}

qdp_status qdp_launch_encode(qdp_work *work, const qdp_encoder *encoder, qdp_encode_args args,
                             qdp_buffer *scratch, qdp_error *err) {
    return launch(work, encoder, args, NULL, scratch, err);
}

qdp_status qdp_launch_reading(qdp_work *work, const qdp_encoder *encoder, qdp_encode_args args,
                              const qdp_reading *reading, qdp_error *err) {
    return launch(work, encoder, args, reading, NULL, err);
}

/* Each slab is a work of its own, so that the next upload into its memory waits for this launch
 * alone. */
static qdp_status encode_slab(qdp_stream *stream, const encode_call *call, qdp_buffer *slab,
                              int64_t first, qdp_error *err) {
    qdp_encode_args args = from_row(call->args, first);
    qdp_work work;
    QDP_TRY(qdp_work_begin(&work, qdp_stream_device(stream), stream, err));
    qdp_status status = qdp_work_input(&work, slab, slab->layout.shape.dims[0], &args.in, err);
    if (status == QDP_OK)
        status = qdp_launch_encode(&work, call->encoder, args, call->options->scratch, err);
    return qdp_work_end(&work, status, err);
}

static qdp_status encode_in_slabs(qdp_work *work, const encode_call *call, qdp_buffer *data,
                                  int64_t slab_rows, qdp_error *err) {
    qdp_stream *uploads = NULL;
    QDP_TRY(qdp_stream_borrow(work->device, &uploads, err));
    qdp_shape shape = data->layout.shape;
    shape.dims[0] = slab_rows;
    qdp_buffer *slabs[2] = {NULL, NULL};
    qdp_status status = QDP_OK;
    for (int i = 0; i < 2 && status == QDP_OK; i++)
        status = qdp_buffer_empty(work->device, data->layout.dtype, shape, false, uploads,
                                  &slabs[i], err);
    for (int64_t first = 0; first < call->rows && status == QDP_OK; first += slab_rows) {
        const int64_t rows = call->rows - first < slab_rows ? call->rows - first : slab_rows;
        qdp_buffer *from = NULL, *to = NULL;
        status = qdp_buffer_rows(data, first, rows, &from, err);
        if (status == QDP_OK)
            status = qdp_buffer_rows(slabs[first / slab_rows % 2], 0, rows, &to, err);
        if (status == QDP_OK) status = qdp_buffer_copy(to, from, uploads, err);
        if (status == QDP_OK) status = encode_slab(work->stream, call, to, first, err);
        if (status == QDP_OK) status = qdp_check_interrupt(err);
        qdp_buffer_release(from);
        qdp_buffer_release(to);
    }
    qdp_buffer_release(slabs[0]);
    qdp_buffer_release(slabs[1]);
    qdp_stream_give_back(uploads);
    return status;
}

/* Gives the rows of a slab, or 0 where the input is taken whole. A row larger than a slab is not
 * split. Encoding it takes a hundredth of the time of its upload, so overlapping them gains
 * nothing. */
static int64_t choose_slab_rows(const qdp_work *work, const encode_call *call,
                                const qdp_buffer *data) {
    if (!qdp_is_gpu(work->device) || qdp_is_gpu(data->layout.device) || call->rows < 2 ||
        qdp_work_is_captured(work))
        return 0;
    const int64_t rows = SLAB_BYTES / (call->width * (int64_t)qdp_dtype_size(data->layout.dtype));
    if (call->rows <= rows) return 0;
    return rows ? rows : 1;
}

static qdp_status enqueue(qdp_work *work, encode_call *call, qdp_buffer *data, qdp_buffer **result,
                          qdp_error *err) {
    const qdp_encoder_config *config = &call->encoder->config;
    qdp_encode_args *args = &call->args;
    const int64_t slab_rows = choose_slab_rows(work, call, data);
    if (call->encoder->base) QDP_TRY(qdp_work_read(work, call->encoder->weights, err));
    if (slab_rows) QDP_TRY(qdp_work_read(work, data, err));
    else if (call->rows) QDP_TRY(qdp_work_input(work, data, call->rows, &args->in, err));
    const qdp_shape shape = {2, {call->rows, INT64_C(1) << config->qubits}};
    qdp_meta *meta = NULL;
    QDP_TRY(qdp_meta_of_states(work, call->encoder, &meta, err));
    const qdp_status status = qdp_work_output(work, call->options->call.out, config->dtype, shape,
                                              meta, result, &args->out, err);
    qdp_meta_release(meta);
    QDP_TRY(status);
    if (!call->rows) return QDP_OK;
    QDP_TRY(qdp_report_bad_rows(work, *result, call->rows, config->keep_bad_rows, call->options,
                                &args->report, err));
    return slab_rows ? encode_in_slabs(work, call, data, slab_rows, err)
                     : qdp_launch_encode(work, call->encoder, *args, call->options->scratch, err);
}

qdp_status qdp_encode(qdp_encoder *encoder, qdp_buffer *data, const qdp_encode_options *options,
                      qdp_buffer **out, qdp_error *err) {
    static const qdp_encode_options defaults;
    const qdp_encoder_config *config = &encoder->config;
    encode_call call = {encoder, options ? options : &defaults, qdp_encoder_args(encoder), 0, 0};
    qdp_rows_of(config->kind, data->layout.shape, &call.rows, &call.width);
    QDP_TRY(qdp_encoder_accepts(encoder, data, call.options->origin, err));
    QDP_TRY(qdp_encoder_check_states(encoder, call.rows, err));
    qdp_work work;
    QDP_TRY(qdp_work_begin(&work, config->device, call.options->call.stream, err));
    qdp_buffer *result = NULL;
    return qdp_work_finish(&work, enqueue(&work, &call, data, &result, err), &result, out, err);
}
