#include "job/async_sink.h"

#include <stdlib.h>

#include "core/buffer.h"
#include "job/setup.h"
#include "job/worker.h"

/* How long a call goes on after Ctrl-C, so that a job can mostly stop at the end of a batch. */
static const double PATIENCE_SECONDS = 0.25;

typedef struct {
    qdp_buffer *values; /* compact, on the host */
    int64_t first_row;
    int64_t rows; /* 0 for a part of a row */
} piece;

struct qdp_async_sink {
    qdp_sink *sink;
    qdp_dtype dtype;
    qdp_shape shape;
    qdp_meter *meter;
    qdp_stream *stream; /* for downloads that were given none */
    int64_t rows;       /* added so far */

    /* Under the worker's lock. Piece k is pieces[k % QDP_ASYNC_SINK_PIECES]. */
    qdp_worker worker;
    piece pieces[QDP_ASYNC_SINK_PIECES];
    int64_t added, written;
    qdp_status status;
    qdp_error error;
};

static void fail(qdp_async_sink *spool, qdp_status status, const qdp_error *err) {
    pthread_mutex_lock(&spool->worker.lock);
    if (spool->status == QDP_OK) {
        spool->status = status;
        spool->error = *err;
    }
    qdp_worker_announce(&spool->worker);
}

static qdp_status write_piece(qdp_async_sink *spool, const piece *p, qdp_error *err) {
    QDP_TRY(qdp_buffer_wait(p->values, err));
    const void *data = qdp_buffer_layout(p->values)->data;
    const qdp_lap lap = qdp_meter_start(spool->meter, QDP_STAGE_WRITE, NULL, p->first_row, p->rows);
    const qdp_status status =
        p->rows ? qdp_sink_append(spool->sink, data, p->rows, err)
                : qdp_sink_append_elements(spool->sink, data, qdp_buffer_count(p->values), err);
    qdp_meter_stop(spool->meter, &lap);
    return status;
}

static void write_pieces(void *context) {
    qdp_async_sink *spool = context;
    qdp_worker *worker = &spool->worker;
    for (;;) {
        pthread_mutex_lock(&worker->lock);
        while (!worker->stop && spool->written == spool->added)
            pthread_cond_wait(&worker->changed, &worker->lock);
        pthread_mutex_unlock(&worker->lock);
        if (worker->stop) return;

        const piece *p = &spool->pieces[spool->written % QDP_ASYNC_SINK_PIECES];
        qdp_error err;
        const qdp_status status = write_piece(spool, p, &err);
        if (status != QDP_OK) {
            fail(spool, status, &err);
            return;
        }
        qdp_buffer_release(p->values);
        pthread_mutex_lock(&worker->lock);
        spool->written++;
        qdp_worker_announce(worker);
    }
}

qdp_status qdp_async_sink_open(qdp_sink *sink, const qdp_sink_layout *layout, qdp_meter *meter,
                               qdp_async_sink **out, qdp_error *err) {
    qdp_async_sink *spool = calloc(1, sizeof *spool);
    if (!spool) return qdp_fail(err, QDP_ENOMEM, "no host memory for a writer");
    spool->sink = sink;
    spool->dtype = layout->dtype;
    spool->shape = layout->shape;
    spool->meter = meter;
    spool->rows = qdp_sink_rows(sink);
    qdp_worker_init(&spool->worker);
    const qdp_status status =
        qdp_worker_start(&spool->worker, "qdp writer", write_pieces, spool, err);
    if (status == QDP_OK) *out = spool;
    else qdp_async_sink_close(spool);
    return status;
}

void qdp_async_sink_close(qdp_async_sink *spool) {
    if (!spool) return;
    qdp_worker_stop(&spool->worker);
    for (int64_t k = spool->written; k < spool->added; k++)
        qdp_buffer_release(spool->pieces[k % QDP_ASYNC_SINK_PIECES].values);
    qdp_stream_release(spool->stream);
    qdp_worker_destroy(&spool->worker);
    free(spool);
}

static bool has_room(const void *context) {
    const qdp_async_sink *spool = context;
    return spool->status != QDP_OK || spool->added - spool->written < QDP_ASYNC_SINK_PIECES;
}

static bool is_empty(const void *context) {
    const qdp_async_sink *spool = context;
    return spool->status != QDP_OK || spool->added == spool->written;
}

static qdp_status await(qdp_async_sink *spool, bool (*ready)(const void *), double patient_until,
                        qdp_error *err) {
    QDP_TRY(qdp_worker_await(&spool->worker, ready, spool, patient_until, err));
    pthread_mutex_lock(&spool->worker.lock);
    const qdp_status status = spool->status;
    if (status != QDP_OK && err) *err = spool->error;
    pthread_mutex_unlock(&spool->worker.lock);
    return status;
}

qdp_status qdp_async_sink_flush(qdp_async_sink *spool, qdp_error *err) {
    return await(spool, is_empty, qdp_now() + PATIENCE_SECONDS, err);
}

/* A copy on the host needs no stream: it is then done when the call returns. */
static qdp_status choose_stream(qdp_async_sink *spool, qdp_device *device, qdp_stream **stream,
                                qdp_error *err) {
    if (*stream && qdp_stream_device(*stream) == device) return QDP_OK;
    *stream = NULL;
    if (!qdp_is_gpu(device)) return QDP_OK;
    if (!spool->stream || qdp_stream_device(spool->stream) != device) {
        qdp_stream_release(spool->stream);
        spool->stream = NULL;
        QDP_TRY(qdp_stream_open(device, 0, &spool->stream, err));
    }
    *stream = spool->stream;
    return QDP_OK;
}

static qdp_status copy_to_host(qdp_async_sink *spool, qdp_buffer *view,
                               qdp_async_sink_options options, piece *p, qdp_error *err) {
    const qdp_layout *layout = qdp_buffer_layout(view);
    const bool on_gpu = qdp_is_gpu(layout->device);
    if (!on_gpu && options.constant && qdp_buffer_is_compact(view)) {
        p->values = qdp_buffer_retain(view);
        return QDP_OK;
    }
    QDP_TRY(
        qdp_buffer_empty(qdp_cpu(), layout->dtype, layout->shape, on_gpu, NULL, &p->values, err));
    qdp_meter *meter = on_gpu ? spool->meter : NULL;
    const qdp_lap lap =
        qdp_meter_start(meter, QDP_STAGE_DOWNLOAD, options.stream, p->first_row, p->rows);
    const qdp_status status = qdp_buffer_copy(p->values, view, options.stream, err);
    qdp_meter_stop(meter, &lap);
    if (status != QDP_OK) qdp_buffer_release(p->values);
    return status;
}

/* Cuts along the first axis, which holds rows, or else elements. */
static qdp_status add_pieces(qdp_async_sink *spool, qdp_buffer *buffer, bool holds_rows,
                             qdp_async_sink_options options, qdp_error *err) {
    const double patient_until = qdp_now() + PATIENCE_SECONDS;
    const int64_t total = qdp_buffer_layout(buffer)->shape.dims[0];
    const int64_t item_bytes = (int64_t)qdp_buffer_nbytes(buffer) / total;
    const int64_t step = item_bytes == 0 ? total
                         : item_bytes < QDP_ASYNC_SINK_PIECE_BYTES
                             ? QDP_ASYNC_SINK_PIECE_BYTES / item_bytes
                             : 1;
    for (int64_t first = 0; first < total; first += step) {
        if (qdp_now() > patient_until) QDP_TRY(qdp_check_interrupt(err));
        QDP_TRY(await(spool, has_room, patient_until, err));
        const int64_t count = qdp_least(step, total - first);
        piece p = {.first_row = spool->rows + first, .rows = holds_rows ? count : 0};
        qdp_buffer *view = NULL;
        QDP_TRY(qdp_buffer_rows(buffer, first, count, &view, err));
        const qdp_status status = copy_to_host(spool, view, options, &p, err);
        qdp_buffer_release(view);
        QDP_TRY(status);
        pthread_mutex_lock(&spool->worker.lock);
        spool->pieces[spool->added++ % QDP_ASYNC_SINK_PIECES] = p;
        qdp_worker_announce(&spool->worker);
    }
    return QDP_OK;
}

static qdp_status add(qdp_async_sink *spool, qdp_buffer *buffer, qdp_async_sink_options options,
                      qdp_error *err) {
    const qdp_layout *layout = qdp_buffer_layout(buffer);
    QDP_TRY(choose_stream(spool, layout->device, &options.stream, err));
    const size_t row_bytes = qdp_buffer_nbytes(buffer) / (size_t)layout->shape.dims[0];
    if (row_bytes <= QDP_ASYNC_SINK_PIECE_BYTES || !qdp_buffer_is_compact(buffer))
        return add_pieces(spool, buffer, true, options, err);
    qdp_buffer *flat = NULL;
    QDP_TRY(qdp_buffer_reshape(buffer, (qdp_shape){1, {-1}}, &flat, err));
    const qdp_status status = add_pieces(spool, flat, false, options, err);
    qdp_buffer_release(flat);
    return status;
}

static qdp_status check_layout(const qdp_async_sink *spool, const qdp_layout *layout,
                               qdp_error *err) {
    qdp_shape wanted = spool->shape;
    wanted.dims[0] = layout->shape.dims[0];
    if (layout->dtype == spool->dtype && qdp_shapes_equal(layout->shape, wanted)) return QDP_OK;
    return qdp_fail(err, QDP_EINVAL,
                    "to follow the rows before them, these must be %s %s, not %s %s",
                    qdp_dtype_name(spool->dtype), qdp_format_shape(wanted).text,
                    qdp_dtype_name(layout->dtype), qdp_format_shape(layout->shape).text);
}

qdp_status qdp_async_sink_add(qdp_async_sink *spool, qdp_buffer *buffer,
                              qdp_async_sink_options options, qdp_error *err) {
    const qdp_layout *layout = qdp_buffer_layout(buffer);
    QDP_TRY(check_layout(spool, layout, err));
    if (layout->shape.dims[0] == 0) return QDP_OK;
    qdp_error cause;
    const qdp_status status = add(spool, buffer, options, &cause);
    spool->rows += layout->shape.dims[0];
    if (status == QDP_OK) return QDP_OK;
    fail(spool, status, &cause);
    if (err) *err = cause;
    return status;
}
