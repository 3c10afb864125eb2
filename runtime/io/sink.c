/* Sinks: they write rows in an output format to an outfile. */
#include "io/sink.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/buffer.h"
#include "io/formats.h"
#include "io/metadata.h"

enum { DOWNLOAD_BYTES = 32 << 20 };

struct qdp_sink {
    const qdp_output_format *format;
    qdp_outfile *file;
    char *path, *meta;
    bool begun;
    bool follows_buffers; /* its metadata is that of the buffers that were appended */
    bool torn;            /* a buffer was appended in part */
    qdp_sink_layout layout;
    size_t header_bytes;
    int64_t width, rows;
    int64_t loose; /* elements of a row that is not yet whole */
};

void qdp_sink_close(qdp_sink *sink) {
    if (!sink) return;
    qdp_outfile_close(sink->file);
    free(sink->path);
    free(sink->meta);
    free(sink);
}

qdp_status qdp_sink_open(const char *path, const char *format, qdp_sink **out, qdp_error *err) {
    qdp_sink *sink = calloc(1, sizeof *sink);
    if (!sink) return qdp_no_host_memory(err);
    sink->path = strdup(path);
    qdp_status status = sink->path ? QDP_OK : qdp_no_host_memory(err);
    if (strstr(path, "://"))
        status = qdp_fail(err, QDP_EINVAL, "%s: an output must be a local file", path);
    if (status == QDP_OK) status = qdp_output_format_for(path, format, &sink->format, err);
    if (status == QDP_OK) status = qdp_outfile_open(path, &sink->file, err);
    if (status == QDP_OK) *out = sink;
    else qdp_sink_close(sink);
    return status;
}

static qdp_status make_header(qdp_sink *sink, qdp_sink_mark body, void **header, size_t *size,
                              qdp_error *err) {
    qdp_sink_layout layout = sink->layout;
    layout.shape.dims[0] = body.rows;
    const qdp_status status = sink->format->header(&layout, body, header, size, err);
    return status == QDP_OK ? QDP_OK : qdp_fail_within(err, status, "%s", sink->path);
}

qdp_status qdp_sink_replace_meta(qdp_sink *sink, const char *meta, qdp_error *err) {
    char *copy = meta ? strdup(meta) : NULL;
    if (meta && !copy) return qdp_no_host_memory(err);
    free(sink->meta);
    sink->layout.meta = sink->meta = copy;
    return QDP_OK;
}

qdp_status qdp_sink_share_meta(qdp_sink *sink, const qdp_buffer *buffer, qdp_error *err) {
    if (qdp_buffer_count(buffer) == 0) return QDP_OK;
    const qdp_status status = qdp_meta_keep_shared(&sink->meta, qdp_buffer_meta(buffer), NULL, err);
    sink->layout.meta = sink->meta;
    return status;
}

static qdp_status set_layout(qdp_sink *sink, const qdp_sink_layout *layout, qdp_error *err) {
    const qdp_shape *shape = &layout->shape;
    bool valid = shape->ndim >= 1 && shape->ndim <= QDP_MAX_DIMS;
    sink->width = 1;
    for (int axis = 1; valid && axis < shape->ndim; axis++)
        valid = shape->dims[axis] >= 0 &&
                !__builtin_mul_overflow(sink->width, shape->dims[axis], &sink->width);
    if (!valid) return qdp_fail(err, QDP_EINVAL, "%s: no file can have that shape", sink->path);
    sink->layout = (qdp_sink_layout){layout->dtype, *shape, NULL};
    sink->header_bytes = 0;
    return qdp_sink_replace_meta(sink, layout->meta, err);
}

qdp_status qdp_sink_begin(qdp_sink *sink, const qdp_sink_layout *layout, const qdp_sink_mark *from,
                          qdp_error *err) {
    if (sink->begun) return qdp_fail(err, QDP_EINVAL, "%s: it has begun already", sink->path);
    QDP_TRY(set_layout(sink, layout, err));
    void *header = NULL;
    QDP_TRY(make_header(sink, (qdp_sink_mark){0}, &header, &sink->header_bytes, err));
    free(header);
    /* Text takes at least a digit and a separator for each value. */
    const size_t item = sink->format->append ? 2 : qdp_dtype_size(layout->dtype);
    const double rows = (double)qdp_most(0, layout->shape.dims[0]);
    const double bytes = rows * (double)sink->width * (double)item;
    QDP_TRY(qdp_outfile_begin(sink->file, sink->header_bytes, bytes, from, err));
    sink->rows = from ? from->rows : 0;
    sink->begun = true;
    return QDP_OK;
}

static qdp_status require_begun(const qdp_sink *sink, qdp_error *err) {
    if (sink->begun && !sink->torn) return QDP_OK;
    return qdp_fail(err, QDP_EINVAL, "%s: %s", sink->path,
                    sink->torn ? "an earlier write failed half way" : "nothing was appended to it");
}

qdp_status qdp_sink_append_elements(qdp_sink *sink, const void *elements, int64_t count,
                                    qdp_error *err) {
    QDP_TRY(require_begun(sink, err));
    if (count <= 0 || sink->width == 0) return QDP_OK;
    const size_t size = (size_t)count * qdp_dtype_size(sink->layout.dtype);
    const qdp_output_format *format = sink->format;
    const qdp_status status = format->append
                                  ? format->append(sink->file, &sink->layout, elements, sink->loose,
                                                   count, format->delimiter, err)
                                  : qdp_outfile_append(sink->file, elements, size, err);
    sink->torn = status != QDP_OK;
    QDP_TRY(status);
    sink->rows += (sink->loose + count) / sink->width;
    sink->loose = (sink->loose + count) % sink->width;
    return QDP_OK;
}

qdp_status qdp_sink_append(qdp_sink *sink, const void *rows, int64_t count, qdp_error *err) {
    QDP_TRY(qdp_sink_append_elements(sink, rows, count * sink->width, err));
    if (sink->width == 0) sink->rows += count;
    return QDP_OK;
}

/* Appends `count` rows of `buffer`, from `first` on, by copying them to the start of `staging`. */
static qdp_status append_staged(qdp_sink *sink, qdp_buffer *buffer, int64_t first, int64_t count,
                                qdp_buffer *staging, qdp_error *err) {
    qdp_buffer *from = NULL, *to = NULL;
    qdp_status status = qdp_buffer_rows(buffer, first, count, &from, err);
    if (status == QDP_OK) status = qdp_buffer_rows(staging, 0, count, &to, err);
    if (status == QDP_OK) status = qdp_buffer_copy(to, from, NULL, err);
    if (status == QDP_OK)
        status =
            qdp_sink_append_elements(sink, qdp_buffer_layout(to)->data, qdp_buffer_count(to), err);
    qdp_buffer_release(from);
    qdp_buffer_release(to);
    return status;
}

static qdp_status append_in_chunks(qdp_sink *sink, qdp_buffer *buffer, qdp_error *err) {
    const qdp_layout *layout = qdp_buffer_layout(buffer);
    const int64_t rows = layout->shape.dims[0];
    const int64_t row_bytes = (int64_t)qdp_buffer_nbytes(buffer) / rows;
    qdp_shape chunk = layout->shape;
    chunk.dims[0] = qdp_least(rows, qdp_most(1, DOWNLOAD_BYTES / row_bytes));
    const bool pinned = layout->device != qdp_cpu() && chunk.dims[0] < rows;
    qdp_buffer *staging;
    QDP_TRY(qdp_buffer_empty(qdp_cpu(), layout->dtype, chunk, pinned, NULL, &staging, err));
    qdp_status status = QDP_OK;
    for (int64_t first = 0; status == QDP_OK && first < rows; first += chunk.dims[0]) {
        status = append_staged(sink, buffer, first, qdp_least(chunk.dims[0], rows - first), staging,
                               err);
        if (status != QDP_OK && first > 0) sink->torn = true;
    }
    qdp_buffer_release(staging);
    return status;
}

static qdp_status require_same_rows(const qdp_sink *sink, const qdp_layout *layout,
                                    qdp_error *err) {
    qdp_shape held = sink->layout.shape;
    held.dims[0] = layout->shape.dims[0];
    if (layout->dtype == sink->layout.dtype && qdp_shapes_equal(layout->shape, held)) return QDP_OK;
    held.dims[0] = sink->rows;
    return qdp_fail(err, QDP_EINVAL, "%s: cannot append %s %s to %s %s", sink->path,
                    qdp_dtype_name(layout->dtype), qdp_format_shape(layout->shape).text,
                    qdp_dtype_name(sink->layout.dtype), qdp_format_shape(held).text);
}

qdp_status qdp_sink_append_buffer(qdp_sink *sink, qdp_buffer *buffer, qdp_error *err) {
    const qdp_layout *layout = qdp_buffer_layout(buffer);
    QDP_TRY(qdp_buffer_wait(buffer, err));
    const qdp_sink_layout own = {layout->dtype, layout->shape, qdp_buffer_meta(buffer)};
    if (!sink->begun) {
        QDP_TRY(qdp_sink_begin(sink, &own, NULL, err));
        sink->follows_buffers = true;
    }
    QDP_TRY(require_same_rows(sink, layout, err));
    if (sink->follows_buffers) QDP_TRY(qdp_sink_share_meta(sink, buffer, err));
    const bool compact = qdp_buffer_is_compact(buffer);
    if (qdp_buffer_count(buffer) == 0 || (compact && layout->device == qdp_cpu()))
        return qdp_sink_append(sink, layout->data, layout->shape.dims[0], err);
    if (!compact) return append_in_chunks(sink, buffer, err);
    qdp_buffer *flat; /* so that a chunk may be smaller than a row */
    QDP_TRY(qdp_buffer_reshape(buffer, (qdp_shape){1, {-1}}, &flat, err));
    const qdp_status status = append_in_chunks(sink, flat, err);
    qdp_buffer_release(flat);
    return status;
}

int64_t qdp_sink_rows(const qdp_sink *sink) { return sink->rows; }

qdp_sink_mark qdp_sink_tell(const qdp_sink *sink) {
    qdp_sink_mark mark = qdp_outfile_mark(sink->file);
    mark.rows = sink->rows;
    return mark;
}

qdp_status qdp_sink_sync(qdp_sink *sink, qdp_sink_mark *mark, qdp_error *err) {
    QDP_TRY(require_begun(sink, err));
    QDP_TRY(qdp_outfile_sync(sink->file, err));
    if (mark) *mark = qdp_sink_tell(sink);
    return QDP_OK;
}

qdp_status qdp_sink_commit(qdp_sink *sink, qdp_error *err) {
    QDP_TRY(require_begun(sink, err));
    if (sink->loose)
        return qdp_fail(err, QDP_EINVAL, "%s: row %" PRId64 " is not whole", sink->path,
                        sink->rows + 1);
    void *header = NULL;
    size_t size = sink->header_bytes;
    QDP_TRY(make_header(sink, qdp_sink_tell(sink), &header, &size, err));
    const qdp_status status =
        size == sink->header_bytes
            ? qdp_outfile_commit(sink->file, header, err)
            : qdp_fail(err, QDP_EINVAL, "%s: the header outgrew its place", sink->path);
    free(header);
    return status;
}

void qdp_sink_discard(qdp_sink *sink) { qdp_outfile_discard(sink->file); }

qdp_status qdp_save(const char *path, const char *format, qdp_buffer *buffer, qdp_error *err) {
    qdp_sink *sink;
    QDP_TRY(qdp_sink_open(path, format, &sink, err));
    qdp_status status = qdp_sink_append_buffer(sink, buffer, err);
    if (status == QDP_OK) status = qdp_sink_commit(sink, err);
    qdp_sink_close(sink);
    return status;
}
