#include "engine/derived.h"

#include <string.h>

#include "kernels/derive.h"

enum { PART_BYTES = 32 << 20, ALIGNMENT = 256 };

qdp_status qdp_upload_derivation(qdp_encoder *encoder, qdp_error *err) {
    const qdp_plan *plan = encoder->plan;
    if (!plan->derived_count) return QDP_OK;
    const size_t head = (size_t)plan->derived_count * sizeof *plan->derived;
    const size_t tail = (size_t)plan->op_count * sizeof *plan->ops;
    qdp_buffer *host = NULL;
    QDP_TRY(qdp_buffer_internal(qdp_cpu(), head + tail, false, &host, err));
    memcpy(host->layout.data, plan->derived, head);
    if (tail) memcpy((char *)host->layout.data + head, plan->ops, tail);
    const qdp_status status = qdp_encoder_upload(encoder, host, &encoder->derivation, err);
    qdp_buffer_release(host);
    return status;
}

static int64_t columns_of(const qdp_plan *plan) {
    return (int64_t)plan->width + plan->derived_count;
}

/* A row that is larger than a part is a part by itself. */
static int64_t rows_in_part(const qdp_plan *plan, int64_t rows) {
    const int64_t most = PART_BYTES / (columns_of(plan) * (int64_t)sizeof(double));
    return qdp_least(rows, most ? most : 1);
}

size_t qdp_derived_bytes(const qdp_encoder *encoder, int64_t rows) {
    if (!encoder->derivation) return 0;
    const qdp_plan *plan = encoder->plan;
    const size_t bytes = (size_t)(rows_in_part(plan, rows) * columns_of(plan)) * sizeof(double);
    return (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

qdp_status qdp_derive_rows(qdp_work *work, const qdp_encoder *encoder, const qdp_rows *in,
                           int64_t first, void *scratch, qdp_rows *out, qdp_error *err) {
    static const qdp_kernel kernel = QDP_KERNEL(derive, qdp_derive_args);
    const qdp_plan *plan = encoder->plan;
    const qdp_angle *derived = encoder->derivation->layout.data;
    qdp_derive_args args = {.in = *in,
                            .derived = derived,
                            .ops = (const qdp_op *)(derived + plan->derived_count),
                            .count = plan->derived_count,
                            .out = scratch};
    args.in.data =
        (const char *)in->data + first * in->row_stride * (int64_t)qdp_dtype_size(in->dtype);
    args.in.rows = rows_in_part(plan, in->rows - first);
    *out = (qdp_rows){scratch, args.in.rows, in->width, columns_of(plan), 1, QDP_FLOAT64};
    QDP_TRY(qdp_work_read(work, encoder->derivation, err));
    return qdp_work_launch(work, &kernel, &args, err);
}
