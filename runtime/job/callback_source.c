#include "job/callback_source.h"

#include <inttypes.h>

static qdp_status check_piece(qdp_callback_source *self, int64_t width, qdp_error *err) {
    const qdp_layout *layout = qdp_buffer_layout(self->piece);
    if (self->width == 0) {
        self->device = layout->device;
        self->dtype = layout->dtype;
        self->width = width;
        self->labelled = self->labels.count > 0;
    }
    if (width == 0) return qdp_fail(err, QDP_EDATA, "its rows are empty");
    if (width != self->width)
        return qdp_fail(err, QDP_EDATA,
                        "its rows have %" PRId64 " values, and earlier ones had %" PRId64, width,
                        self->width);
    if (layout->dtype != self->dtype)
        return qdp_fail(err, QDP_EDATA, "it holds %s, and earlier ones held %s",
                        qdp_dtype_name(layout->dtype), qdp_dtype_name(self->dtype));
    if (!self->labelled && self->labels.count > 0)
        return qdp_fail(err, QDP_EDATA, "it has labels, and earlier ones had none");
    if (self->labelled && self->labels.count != self->rows)
        return qdp_fail(err, QDP_EDATA, "it has %" PRId64 " rows and %" PRId64 " labels",
                        self->rows, self->labels.count);
    return QDP_OK;
}

static qdp_status take_piece(qdp_callback_source *self, qdp_error *err) {
    qdp_buffer_release(self->piece);
    self->piece = NULL;
    self->rows = self->used = 0;
    qdp_labels_clear(&self->labels);
    QDP_TRY(self->hooks.produce(self->hooks.context, &self->piece, &self->labels, err));
    self->ended = !self->piece;
    self->pieces++;
    if (self->ended) return QDP_OK;

    const qdp_shape shape = qdp_buffer_layout(self->piece)->shape;
    if (shape.dims[0] == 0) return QDP_OK;
    int64_t width = 0;
    qdp_rows_of(self->kind, shape, &self->rows, &width);
    const qdp_status status = check_piece(self, width, err);
    if (status != QDP_OK)
        return qdp_fail_within(err, status, "batch %" PRId64 " of the source function",
                               self->pieces);
    if (shape.ndim > 1) return QDP_OK;
    qdp_buffer *flat = self->piece;
    QDP_TRY(qdp_buffer_reshape(flat, (qdp_shape){2, {self->rows, width}}, &self->piece, err));
    qdp_buffer_release(flat);
    return QDP_OK;
}

static qdp_status refill(qdp_callback_source *self, qdp_error *err) {
    while (!self->ended && self->used == self->rows) QDP_TRY(take_piece(self, err));
    return QDP_OK;
}

qdp_status qdp_callback_source_open(qdp_callback_source *self, const qdp_job *job, qdp_error *err) {
    *self = (qdp_callback_source){
        .device = qdp_cpu(), .dtype = QDP_FLOAT64, .hooks = job->hooks, .kind = job->kind};
    return refill(self, err);
}

void qdp_callback_source_close(qdp_callback_source *self) {
    qdp_buffer_release(self->piece);
    qdp_labels_free(&self->labels);
}

qdp_status qdp_callback_source_read(qdp_callback_source *self, qdp_buffer *into, int64_t offset,
                                    int64_t most, qdp_labels *labels, int64_t *count,
                                    qdp_error *err) {
    QDP_TRY(refill(self, err));
    const int64_t left = self->rows - self->used;
    *count = left < most ? left : most;
    if (*count == 0) return QDP_OK;
    if (self->labelled)
        QDP_TRY(qdp_labels_add_from(labels, &self->labels, self->used, *count, err));

    /* The target is reshaped, since the piece's strides may not allow reshaping the piece. The copy
     * is waited for, since the function may write to its memory again without qdp knowing. */
    qdp_buffer *from = NULL, *flat = NULL, *to = NULL;
    qdp_status status = qdp_buffer_rows(self->piece, self->used, *count, &from, err);
    if (status == QDP_OK) status = qdp_buffer_rows(into, offset, *count, &flat, err);
    if (status == QDP_OK)
        status = qdp_buffer_reshape(flat, qdp_buffer_layout(from)->shape, &to, err);
    if (status == QDP_OK) status = qdp_buffer_copy(to, from, NULL, err);
    qdp_buffer_release(to);
    qdp_buffer_release(flat);
    qdp_buffer_release(from);
    self->used += *count;
    return status;
}
