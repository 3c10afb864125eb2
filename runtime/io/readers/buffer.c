/* Reads the rows of a buffer on any device. */
#include <stdlib.h>
#include <string.h>

#include "core/staging.h"
#include "io/column_names.h"
#include "io/parallel.h"
#include "io/readers/readers.h"

typedef struct {
    qdp_reader base;
    qdp_buffer *buffer;
} buffer_reader;

static bool is_plain(const qdp_buffer *buffer) {
    return qdp_buffer_layout(buffer)->device == qdp_cpu() && qdp_buffer_is_compact(buffer);
}

static qdp_status copy_out(qdp_buffer *part, const qdp_read *rows, qdp_error *err) {
    if (!is_plain(part)) return qdp_buffer_read(part, rows->into, err);
    QDP_TRY(qdp_buffer_wait(part, err));
    const void *data = qdp_buffer_layout(part)->data;
    const size_t bytes = qdp_buffer_nbytes(part);
    if (rows->upload) return qdp_stage_up(rows->upload, rows->into, data, bytes, err);
    qdp_parallel_copy(rows->into, data, bytes);
    return QDP_OK;
}

static qdp_status read_rows(qdp_reader *reader, const qdp_read *rows, int64_t *count,
                            qdp_error *err) {
    qdp_buffer *buffer = ((buffer_reader *)reader)->buffer, *part;
    if (rows->indices)
        QDP_TRY(qdp_buffer_take(buffer, rows->indices, rows->count, NULL, &part, err));
    else QDP_TRY(qdp_buffer_rows(buffer, rows->first, rows->count, &part, err));
    const qdp_status status = copy_out(part, rows, err);
    qdp_buffer_release(part);
    *count = rows->count;
    return status;
}

static void close_reader(qdp_reader *reader) {
    qdp_buffer_release(((buffer_reader *)reader)->buffer);
}

qdp_status qdp_buffer_reader_open(qdp_buffer *buffer, qdp_reader **out, qdp_error *err) {
    static const qdp_reader_ops ops = {.read = read_rows, .close = close_reader};
    const qdp_layout *layout = qdp_buffer_layout(buffer);
    const char *meta = qdp_buffer_meta(buffer);
    char *copy = meta ? strdup(meta) : NULL;
    buffer_reader *self = meta && !copy ? NULL : qdp_reader_new(sizeof *self, &ops, NULL, out);
    if (!self) {
        free(copy);
        return qdp_no_host_memory(err);
    }
    self->buffer = qdp_buffer_retain(buffer);
    self->base = (qdp_reader){&ops,
                              .dtype = layout->dtype,
                              .shape = layout->shape,
                              .random_access = true,
                              .verbatim = is_plain(buffer),
                              .meta = copy};
    const qdp_status status = qdp_buffer_column_names(buffer, &self->base.column_names, err);
    if (status == QDP_OK) return QDP_OK;
    qdp_reader_close(&self->base);
    *out = NULL;
    return status;
}
