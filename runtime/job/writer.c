/* qdp_writer: an asynchronous sink that takes its dtype and its shape from the first buffer. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/buffer.h"
#include "io/sink.h"
#include "job/async_sink.h"
#include "qdp/trace.h"

struct qdp_writer {
    char *path, *meta;
    qdp_sink *sink;             /* NULL after the commit */
    qdp_async_sink *async_sink; /* NULL before the first buffer */
    qdp_stage_timer *timer;
    pid_t process;
};

static void destroy(qdp_writer *writer) {
    qdp_async_sink_close(writer->async_sink);
    qdp_sink_close(writer->sink);
    qdp_stage_timer_close(writer->timer);
    free(writer->meta);
    free(writer->path);
    free(writer);
}

qdp_status qdp_writer_open(const char *path, const char *meta, qdp_writer **out, qdp_error *err) {
    qdp_writer *writer = calloc(1, sizeof *writer);
    if (!writer) return qdp_no_host_memory(err);
    writer->process = getpid();
    writer->path = strdup(path);
    writer->meta = meta ? strdup(meta) : NULL;
    writer->timer = qdp_tracing() ? qdp_stage_timer_open() : NULL;
    const qdp_status status = writer->path && (writer->meta || !meta)
                                  ? qdp_sink_open(path, NULL, &writer->sink, err)
                                  : qdp_no_host_memory(err);
    if (status == QDP_OK) *out = writer;
    else destroy(writer);
    return status;
}

static qdp_status check_open(const qdp_writer *writer, qdp_error *err) {
    return writer->sink ? QDP_OK : qdp_fail(err, QDP_EINVAL, "%s is complete", writer->path);
}

static qdp_status begin(qdp_writer *writer, qdp_buffer *first, qdp_error *err) {
    qdp_sink_layout layout = {qdp_buffer_layout(first)->dtype, qdp_buffer_layout(first)->shape,
                              writer->meta ? writer->meta : qdp_buffer_meta(first)};
    layout.shape.dims[0] = -1;
    QDP_TRY(qdp_sink_begin(writer->sink, &layout, NULL, err));
    return qdp_async_sink_open(writer->sink, &layout, writer->timer, &writer->async_sink, err);
}

qdp_status qdp_writer_append(qdp_writer *writer, qdp_buffer *buffer, qdp_stream *stream,
                             qdp_error *err) {
    QDP_TRY(check_open(writer, err));
    if (!writer->async_sink) QDP_TRY(begin(writer, buffer, err));
    qdp_stage_timer_collect(writer->timer, false);
    const qdp_status status = qdp_async_sink_add(writer->async_sink, buffer,
                                                 (qdp_async_sink_options){.stream = stream}, err);
    if (status == QDP_EINVAL) return qdp_fail_within(err, status, "%s", writer->path);
    QDP_TRY(status);
    /* The writer's thread only appends rows, and never looks at the metadata. */
    if (!writer->meta) QDP_TRY(qdp_sink_share_meta(writer->sink, buffer, err));
    /* qdp orders its own later writes after the copy, but cannot order another library's. */
    return qdp_buffer_is_shared_outside(buffer) ? qdp_buffer_await_idle(buffer, err) : QDP_OK;
}

qdp_status qdp_writer_commit(qdp_writer *writer, qdp_error *err) {
    QDP_TRY(check_open(writer, err));
    if (!writer->async_sink)
        return qdp_fail(err, QDP_EINVAL,
                        "%s: nothing was appended, so it has no shape; append a buffer of no rows "
                        "for an empty file",
                        writer->path);
    QDP_TRY(qdp_async_sink_flush(writer->async_sink, err));
    QDP_TRY(qdp_sink_commit(writer->sink, err));
    qdp_sink_close(writer->sink);
    writer->sink = NULL;
    return QDP_OK;
}

void qdp_writer_close(qdp_writer *writer) {
    /* A forked child has no writer thread, and must leave its parent's file alone. */
    if (writer && writer->process == getpid()) destroy(writer);
}
