/* One row against a set. Writing the set's states and reading them back would be much of the time,
 * so the engine multiplies each by the one state while it still holds it. */
#include "engine/gram/one_row.h"

#include "engine/encoder.h"

static qdp_status enqueue(qdp_work *work, const qdp_overlaps *overlaps, qdp_buffer *rows,
                          qdp_buffer *state, const qdp_encode_options *options, qdp_buffer **parts,
                          qdp_error *err) {
    const qdp_encoder *encoder = overlaps->encoder;
    const qdp_shape shape = {2, {rows->layout.shape.dims[0], overlaps->inner.parts}};
    qdp_encode_args args = qdp_encoder_args(encoder);
    QDP_TRY(qdp_work_read(work, state, err));
    QDP_TRY(qdp_work_input(work, rows, shape.dims[0], &args.in, err));
    QDP_TRY(qdp_work_buffer(work, args.dtype, shape, parts, err));
    QDP_TRY(qdp_report_bad_rows(work, *parts, args.in.rows, false, options, &args.report, err));
    if (encoder->passes > 1)
        QDP_TRY(qdp_work_scratch(work, (size_t)args.in.rows * qdp_buffer_nbytes(state), &args.out,
                                 err));
    const qdp_reading reading = {QDP_READ_OVERLAP, .other = state->layout.data,
                                 .columns = 2 * (int)shape.dims[1], .out = (*parts)->layout.data};
    return qdp_launch_reading(work, encoder, args, &reading, err);
}

qdp_status qdp_multiply_unwritten(const qdp_overlaps *overlaps, qdp_buffer *rows, qdp_buffer *state,
                                  const qdp_encode_options *options, qdp_buffer **out,
                                  qdp_error *err) {
    qdp_work work;
    QDP_TRY(qdp_work_begin(&work, overlaps->device, options->call.stream, err));
    qdp_buffer *parts = NULL;
    return qdp_work_finish(&work, enqueue(&work, overlaps, rows, state, options, &parts, err),
                           &parts, out, err);
}
