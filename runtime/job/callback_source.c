#include "job/callback_source.h"

#include <inttypes.h>

static qdp_status check_piece(qdp_callback_source *supply, int64_t width, qdp_error *err) {
    const qdp_layout *layout = qdp_buffer_layout(supply->piece);
    if (supply->width == 0) {
        supply->device = layout->device;
        supply->dtype = layout->dtype;
        supply->width = width;
        supply->labelled = supply->labels.count > 0;
    }
    if (width == 0) return qdp_fail(err, QDP_EDATA, "its rows are empty");
    if (width != supply->width)
        return qdp_fail(err, QDP_EDATA,
                        "its rows have %" PRId64 " values, and earlier ones had %" PRId64, width,
                        supply->width);
    if (layout->dtype != supply->dtype)
        return qdp_fail(err, QDP_EDATA, "it holds %s, and earlier ones held %s",
                        qdp_dtype_name(layout->dtype), qdp_dtype_name(supply->dtype));
    if (!supply->labelled && supply->labels.count > 0)
        return qdp_fail(err, QDP_EDATA, "it has labels, and earlier ones had none");
    if (supply->labelled && supply->labels.count != supply->rows)
        return qdp_fail(err, QDP_EDATA, "it has %" PRId64 " rows and %" PRId64 " labels",
                        supply->rows, supply->labels.count);
    return QDP_OK;
}

static qdp_status take_piece(qdp_callback_source *supply, qdp_error *err) {
    qdp_buffer_release(supply->piece);
    supply->piece = NULL;
    supply->rows = supply->used = 0;
    qdp_labels_clear(&supply->labels);
    QDP_TRY(supply->hooks.produce(supply->hooks.context, &supply->piece, &supply->labels, err));
    supply->ended = !supply->piece;
    supply->pieces++;
    if (supply->ended) return QDP_OK;

    const qdp_shape shape = qdp_buffer_layout(supply->piece)->shape;
    if (shape.dims[0] == 0) return QDP_OK;
    int64_t width = 0;
    qdp_rows_of(supply->kind, shape, &supply->rows, &width);
    const qdp_status status = check_piece(supply, width, err);
    if (status != QDP_OK)
        return qdp_fail_within(err, status, "batch %" PRId64 " of the source function",
                               supply->pieces);
    if (shape.ndim > 1) return QDP_OK;
    qdp_buffer *flat = supply->piece;
    QDP_TRY(qdp_buffer_reshape(flat, (qdp_shape){2, {supply->rows, width}}, &supply->piece, err));
    qdp_buffer_release(flat);
    return QDP_OK;
}

static qdp_status refill(qdp_callback_source *supply, qdp_error *err) {
    while (!supply->ended && supply->used == supply->rows) QDP_TRY(take_piece(supply, err));
    return QDP_OK;
}

qdp_status qdp_callback_source_open(qdp_callback_source *supply, const qdp_job *job,
                                    qdp_error *err) {
    *supply = (qdp_callback_source){
        .device = qdp_cpu(), .dtype = QDP_FLOAT64, .hooks = job->hooks, .kind = job->kind};
    return refill(supply, err);
}

void qdp_callback_source_close(qdp_callback_source *supply) {
    qdp_buffer_release(supply->piece);
    qdp_labels_free(&supply->labels);
}

qdp_status qdp_callback_source_read(qdp_callback_source *supply, qdp_buffer *into, int64_t offset,
                                    int64_t most, qdp_labels *labels, int64_t *count,
                                    qdp_error *err) {
    QDP_TRY(refill(supply, err));
    const int64_t left = supply->rows - supply->used;
    *count = left < most ? left : most;
    if (*count == 0) return QDP_OK;
    if (supply->labelled)
        QDP_TRY(qdp_labels_add_from(labels, &supply->labels, supply->used, *count, err));

    /* The target takes the piece's shape, since the piece's strides may allow it no other. The copy
     * is waited for: the function may write to its memory behind qdp's back. */
    qdp_buffer *from = NULL, *flat = NULL, *to = NULL;
    qdp_status status = qdp_buffer_rows(supply->piece, supply->used, *count, &from, err);
    if (status == QDP_OK) status = qdp_buffer_rows(into, offset, *count, &flat, err);
    if (status == QDP_OK)
        status = qdp_buffer_reshape(flat, qdp_buffer_layout(from)->shape, &to, err);
    if (status == QDP_OK) status = qdp_buffer_copy(to, from, NULL, err);
    qdp_buffer_release(to);
    qdp_buffer_release(flat);
    qdp_buffer_release(from);
    supply->used += *count;
    return status;
}
