/* Overlaps in closed form. An operand is the summaries of a tile's rows. For the projected kernel
 * the rows are Bloch vectors already, and their summaries are their transpose. */
#include "engine/derived.h"

static double row_bytes(const qdp_overlaps *overlaps, const qdp_buffer *set) {
    (void)set;
    return (double)overlaps->summary.length * sizeof(double);
}

static double scratch_bytes(const qdp_overlaps *overlaps, int64_t rows, int64_t columns) {
    return (double)qdp_derived_bytes(overlaps->encoder, qdp_most(rows, columns));
}

static qdp_status transpose(qdp_work *work, qdp_buffer *rows, qdp_buffer *into, qdp_error *err) {
    qdp_layout to = into->layout;
    to.shape = rows->layout.shape;
    to.strides[0] = into->layout.strides[1];
    to.strides[1] = into->layout.strides[0];
    QDP_TRY(qdp_work_read(work, rows, err));
    QDP_TRY(qdp_work_write(work, into, err));
    return qdp_work_copy(work, &to, &rows->layout, NULL, err);
}

static qdp_status summarise(qdp_work *work, const qdp_overlaps *overlaps, qdp_buffer *rows,
                            const qdp_encode_options *options, qdp_buffer *into, qdp_error *err) {
    if (overlaps->summary.form == QDP_FROM_DISTANCES) return transpose(work, rows, into, err);
    qdp_summarise_args args = {.pitch = qdp_buffer_layout(into)->shape.dims[1],
                               .out = qdp_buffer_layout(into)->data};
    QDP_TRY(qdp_work_input(work, rows, qdp_buffer_layout(rows)->shape.dims[0], &args.in, err));
    QDP_TRY(qdp_work_write(work, into, err));
    QDP_TRY(qdp_report_bad_rows(work, into, args.in.rows, false, options, &args.report, err));
    return qdp_summarise(work, overlaps->encoder, args, err);
}

static qdp_status make_operand(const qdp_overlaps *overlaps, qdp_buffer *rows, int64_t tile,
                               qdp_encode_options options, qdp_operand *operand, qdp_error *err) {
    const qdp_shape shape = {2, {overlaps->summary.length, tile}};
    if (!operand->memory)
        QDP_TRY(qdp_buffer_empty(overlaps->device, QDP_FLOAT64, shape, false, options.call.stream,
                                 &operand->memory, err));
    qdp_work work;
    QDP_TRY(qdp_work_begin(&work, overlaps->device, options.call.stream, err));
    QDP_TRY(
        qdp_work_end(&work, summarise(&work, overlaps, rows, &options, operand->memory, err), err));
    operand->view = qdp_buffer_retain(operand->memory);
    return QDP_OK;
}

static qdp_status read_summaries(qdp_work *work, const qdp_overlaps *overlaps, qdp_buffer *a,
                                 qdp_buffer *b, qdp_square_args *square, qdp_error *err) {
    square->form = overlaps->summary.form;
    square->a = qdp_buffer_layout(a)->data;
    square->b = qdp_buffer_layout(b)->data;
    square->pitch = qdp_buffer_layout(a)->shape.dims[1];
    square->fold_count = (int)(overlaps->summary.length / 3);
    QDP_TRY(qdp_work_read(work, a, err));
    return qdp_work_read(work, b, err);
}

const qdp_overlap_method qdp_by_summaries = {row_bytes, scratch_bytes, make_operand,
                                             .read = read_summaries};

qdp_status qdp_plan_by_summaries(qdp_overlaps *overlaps, qdp_error *err) {
    (void)err;
    overlaps->method = &qdp_by_summaries;
    overlaps->summary = overlaps->encoder->engine->summary(&overlaps->encoder->config);
    return QDP_OK;
}
