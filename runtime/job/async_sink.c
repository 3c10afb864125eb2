#include "job/async_sink.h"

#include <stdlib.h>

#include "base/errors.h"
#include "core/buffer.h"
#include "job/worker.h"

/* A call ignores Ctrl-C for this long, so that a job usually stops at the end of a batch. */
static const double PATIENCE_SECONDS = 0.25;

typedef struct {
    qdp_buffer *values; /* compact, on the host */
    int64_t first_row;
    int64_t rows; /* 0 if the piece is only a part of a row */
} piece;

struct qdp_async_sink {
    qdp_sink *sink;
    qdp_dtype dtype;
    qdp_shape shape;
    qdp_stage_timer *timer;
    qdp_stream *stream; /* for downloads that were given none */
    int64_t rows;       /* added so far */

    /* Under the worker's lock. Piece k is pieces[k % QDP_ASYNC_SINK_PIECES]. */
    qdp_worker worker;
    piece pieces[QDP_ASYNC_SINK_PIECES];
    int64_t added, written;
    qdp_error error; /* the first failure; its status is QDP_OK until then */
};

static void keep_error(qdp_async_sink *self, const qdp_error *err) {
    pthread_mutex_lock(&self->worker.lock);
    if (self->error.status == QDP_OK) self->error = *err;
    qdp_worker_announce(&self->worker);
}

static qdp_status write_piece(qdp_async_sink *self, const piece *p, qdp_error *err) {
    QDP_TRY(qdp_buffer_wait(p->values, err));
    const void *data = qdp_buffer_layout(p->values)->data;
    const qdp_lap lap = qdp_lap_start(self->timer, QDP_STAGE_WRITE, NULL, p->first_row, p->rows);
    const qdp_status status =
        p->rows ? qdp_sink_append(self->sink, data, p->rows, err)
                : qdp_sink_append_elements(self->sink, data, qdp_buffer_count(p->values), err);
    qdp_lap_stop(self->timer, &lap);
    return status;
}

static void write_pieces(void *context) {
    qdp_async_sink *self = context;
    qdp_worker *worker = &self->worker;
    for (;;) {
        pthread_mutex_lock(&worker->lock);
        while (!worker->stop && self->written == self->added)
            pthread_cond_wait(&worker->changed, &worker->lock);
        pthread_mutex_unlock(&worker->lock);
        if (worker->stop) return;

        const piece *p = &self->pieces[self->written % QDP_ASYNC_SINK_PIECES];
        qdp_error err;
        err.status = write_piece(self, p, &err);
        if (err.status != QDP_OK) {
            keep_error(self, &err);
            return;
        }
        qdp_buffer_release(p->values);
        pthread_mutex_lock(&worker->lock);
        self->written++;
        qdp_worker_announce(worker);
    }
}

qdp_status qdp_async_sink_open(qdp_sink *sink, const qdp_sink_layout *layout,
                               qdp_stage_timer *timer, qdp_async_sink **out, qdp_error *err) {
    qdp_async_sink *self = malloc(sizeof *self);
    if (!self) return qdp_no_host_memory(err);
    *self =
        (qdp_async_sink){sink, layout->dtype, layout->shape, timer, .rows = qdp_sink_rows(sink)};
    qdp_worker_init(&self->worker);
    const qdp_status status =
        qdp_worker_start(&self->worker, "qdp writer", write_pieces, self, err);
    if (status == QDP_OK) *out = self;
    else qdp_async_sink_close(self);
    return status;
}

void qdp_async_sink_close(qdp_async_sink *self) {
    if (!self) return;
    qdp_worker_close(&self->worker);
    for (int64_t k = self->written; k < self->added; k++)
        qdp_buffer_release(self->pieces[k % QDP_ASYNC_SINK_PIECES].values);
    qdp_stream_release(self->stream);
    free(self);
}

static bool has_room(const void *context) {
    const qdp_async_sink *self = context;
    return self->error.status != QDP_OK || self->added - self->written < QDP_ASYNC_SINK_PIECES;
}

static bool is_empty(const void *context) {
    const qdp_async_sink *self = context;
    return self->error.status != QDP_OK || self->added == self->written;
}

static qdp_status await(qdp_async_sink *self, bool (*ready)(const void *), double patient_until,
                        qdp_error *err) {
    QDP_TRY(qdp_worker_await(&self->worker, ready, self, patient_until, err));
    pthread_mutex_lock(&self->worker.lock);
    const qdp_status status =
        self->error.status != QDP_OK ? qdp_fail_again(err, &self->error) : QDP_OK;
    pthread_mutex_unlock(&self->worker.lock);
    return status;
}

qdp_status qdp_async_sink_flush(qdp_async_sink *self, qdp_error *err) {
    return await(self, is_empty, qdp_now() + PATIENCE_SECONDS, err);
}

/* A copy on the host needs no stream, and without one it is done when the call returns. */
static qdp_status choose_stream(qdp_async_sink *self, qdp_device *device, qdp_stream **stream,
                                qdp_error *err) {
    if (*stream && qdp_stream_device(*stream) == device) return QDP_OK;
    *stream = NULL;
    if (!qdp_is_gpu(device)) return QDP_OK;
    if (!self->stream || qdp_stream_device(self->stream) != device) {
        qdp_stream_release(self->stream);
        self->stream = NULL;
        QDP_TRY(qdp_stream_open(device, 0, &self->stream, err));
    }
    *stream = self->stream;
    return QDP_OK;
}

static qdp_status copy_to_host(qdp_async_sink *self, qdp_buffer *view,
                               qdp_async_sink_options options, piece *p, qdp_error *err) {
    const qdp_layout *layout = qdp_buffer_layout(view);
    const bool on_gpu = qdp_is_gpu(layout->device);
    if (!on_gpu && options.constant && qdp_buffer_is_compact(view)) {
        p->values = qdp_buffer_retain(view);
        return QDP_OK;
    }
    QDP_TRY(
        qdp_buffer_empty(qdp_cpu(), layout->dtype, layout->shape, on_gpu, NULL, &p->values, err));
    qdp_stage_timer *timer = on_gpu ? self->timer : NULL;
    const qdp_lap lap =
        qdp_lap_start(timer, QDP_STAGE_DOWNLOAD, options.stream, p->first_row, p->rows);
    const qdp_status status = qdp_buffer_copy(p->values, view, options.stream, err);
    qdp_lap_stop(timer, &lap);
    if (status != QDP_OK) qdp_buffer_release(p->values);
    return status;
}

/* Cuts the buffer along its first axis, which counts either rows or elements. */
static qdp_status add_pieces(qdp_async_sink *self, qdp_buffer *buffer, bool holds_rows,
                             qdp_async_sink_options options, qdp_error *err) {
    const double patient_until = qdp_now() + PATIENCE_SECONDS;
    const int64_t total = qdp_buffer_layout(buffer)->shape.dims[0];
    const int64_t item_bytes = (int64_t)qdp_buffer_nbytes(buffer) / total;
    const int64_t step = item_bytes ? qdp_most(1, QDP_ASYNC_SINK_PIECE_BYTES / item_bytes) : total;
    for (int64_t first = 0; first < total; first += step) {
        if (qdp_now() > patient_until) QDP_TRY(qdp_check_interrupt(err));
        QDP_TRY(await(self, has_room, patient_until, err));
        const int64_t count = qdp_least(step, total - first);
        piece p = {.first_row = self->rows + first, .rows = holds_rows ? count : 0};
        qdp_buffer *view = NULL;
        QDP_TRY(qdp_buffer_rows(buffer, first, count, &view, err));
        const qdp_status status = copy_to_host(self, view, options, &p, err);
        qdp_buffer_release(view);
        QDP_TRY(status);
        pthread_mutex_lock(&self->worker.lock);
        self->pieces[self->added++ % QDP_ASYNC_SINK_PIECES] = p;
        qdp_worker_announce(&self->worker);
    }
    return QDP_OK;
}

static qdp_status add(qdp_async_sink *self, qdp_buffer *buffer, qdp_async_sink_options options,
                      qdp_error *err) {
    const qdp_layout *layout = qdp_buffer_layout(buffer);
    QDP_TRY(choose_stream(self, layout->device, &options.stream, err));
    const size_t row_bytes = qdp_buffer_nbytes(buffer) / (size_t)layout->shape.dims[0];
    if (row_bytes <= QDP_ASYNC_SINK_PIECE_BYTES || !qdp_buffer_is_compact(buffer))
        return add_pieces(self, buffer, true, options, err);
    qdp_buffer *flat = NULL;
    QDP_TRY(qdp_buffer_reshape(buffer, (qdp_shape){1, {-1}}, &flat, err));
    const qdp_status status = add_pieces(self, flat, false, options, err);
    qdp_buffer_release(flat);
    return status;
}

static qdp_status check_layout(const qdp_async_sink *self, const qdp_layout *layout,
                               qdp_error *err) {
    qdp_shape wanted = self->shape;
    wanted.dims[0] = layout->shape.dims[0];
    if (layout->dtype == self->dtype && qdp_shapes_equal(layout->shape, wanted)) return QDP_OK;
    return qdp_fail(err, QDP_EINVAL,
                    "to follow the rows before them, these must be %s %s, not %s %s",
                    qdp_dtype_name(self->dtype), qdp_format_shape(wanted).text,
                    qdp_dtype_name(layout->dtype), qdp_format_shape(layout->shape).text);
}

qdp_status qdp_async_sink_add(qdp_async_sink *self, qdp_buffer *buffer,
                              qdp_async_sink_options options, qdp_error *err) {
    const qdp_layout *layout = qdp_buffer_layout(buffer);
    QDP_TRY(check_layout(self, layout, err));
    if (layout->shape.dims[0] == 0) return QDP_OK;
    qdp_error cause;
    cause.status = add(self, buffer, options, &cause);
    self->rows += layout->shape.dims[0];
    if (cause.status == QDP_OK) return QDP_OK;
    keep_error(self, &cause);
    return qdp_fail_again(err, &cause);
}
