/* Overlaps in closed form, from a few numbers a row. No state is made. An operand has the shape
 * [length of a summary, rows in a tile], so that neighbouring threads read neighbouring numbers. */
#include "engine/derived.h"

static double row_bytes(const qdp_overlaps *overlaps, const qdp_buffer *set) {
    (void)set;
    return (double)overlaps->summary.length * sizeof(double);
}

static double scratch_bytes(const qdp_overlaps *overlaps, int64_t tile) {
    return (double)qdp_derived_bytes(overlaps->encoder, tile);
}

static qdp_status summarise(qdp_work *work, const qdp_overlaps *overlaps, qdp_buffer *rows,
                            const qdp_encode_options *options, qdp_buffer *into, qdp_error *err) {
    static const qdp_kernel kernel = QDP_KERNEL(summarise, qdp_summarise_args);
    const qdp_encoder *encoder = overlaps->encoder;
    const qdp_encoder_config *config = &encoder->config;
    const qdp_summary *summary = &overlaps->summary;
    qdp_summarise_args args = {.qubits = config->qubits,
                               .form = summary->form,
                               .pitch = qdp_buffer_layout(into)->shape.dims[1],
                               .out = qdp_buffer_layout(into)->data};
    QDP_TRY(qdp_work_input(work, rows, qdp_buffer_layout(rows)->shape.dims[0], &args.in, err));
    if (summary->describe) QDP_TRY(summary->describe(work, config->plan, &args, err));
    QDP_TRY(qdp_work_write(work, into, err));
    QDP_TRY(qdp_report_bad_rows(work, into, args.in.rows, false, options, &args.report, err));
    if (!encoder->derivation) return qdp_work_launch(work, &kernel, &args, err);
    void *extended = NULL;
    QDP_TRY(qdp_work_scratch(work, qdp_derived_bytes(encoder, args.in.rows), &extended, err));
    for (int64_t first = 0; first < args.in.rows;) {
        qdp_summarise_args part = args;
        part.out += first;
        part.report.first_row += first;
        QDP_TRY(qdp_derive_rows(work, encoder, &args.in, first, extended, &part.in, err));
        QDP_TRY(qdp_work_launch(work, &kernel, &part, err));
        first += part.in.rows;
    }
    return QDP_OK;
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

static qdp_status compare(qdp_work *work, const qdp_overlaps *overlaps, qdp_buffer *a,
                          qdp_buffer *b, qdp_square_args *square, qdp_error *err) {
    square->form = overlaps->summary.form;
    square->a = qdp_buffer_layout(a)->data;
    square->b = qdp_buffer_layout(b)->data;
    square->pitch = qdp_buffer_layout(a)->shape.dims[1];
    square->fold_count = (int)(overlaps->summary.length / 3);
    QDP_TRY(qdp_work_read(work, a, err));
    return qdp_work_read(work, b, err);
}

const qdp_overlap_method qdp_by_summaries = {row_bytes, scratch_bytes, make_operand, compare};
