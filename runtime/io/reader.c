#include "io/reader.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { SKIP_BYTES = 4 << 20, SKIP_ROWS = 1 << 16, SCAN_BYTES = 16 << 20 };

qdp_status qdp_reader_note(qdp_reader *reader, qdp_error *err, const char *format, ...) {
    char *line;
    va_list arguments;
    va_start(arguments, format);
    const int size = vasprintf(&line, format, arguments);
    va_end(arguments);
    if (size < 0) return qdp_no_host_memory(err);
    const qdp_status status = qdp_names_add(&reader->notes, line, (size_t)size, err);
    free(line);
    return status;
}

qdp_status qdp_reader_take_notes(qdp_reader *reader, qdp_reader *from, const char *prefix,
                                 qdp_error *err) {
    for (int64_t i = 0; i < from->notes.count; i++)
        QDP_TRY(qdp_reader_note(reader, err, "%s%s%s", prefix ? prefix : "", prefix ? ": " : "",
                                from->notes.items[i]));
    qdp_names_free(&from->notes);
    return QDP_OK;
}

int64_t qdp_reader_width(const qdp_reader *reader) {
    int64_t width = 1;
    for (int axis = 1; axis < reader->shape.ndim; axis++) width *= reader->shape.dims[axis];
    return width;
}

size_t qdp_reader_row_bytes(const qdp_reader *reader) {
    return (size_t)qdp_reader_width(reader) * qdp_dtype_size(reader->dtype);
}

void *qdp_reader_new(size_t size, const qdp_reader_ops *ops, qdp_bytes *bytes, qdp_reader **out) {
    qdp_reader *reader = calloc(1, size);
    if (!reader) return NULL;
    reader->ops = ops;
    reader->bytes = bytes ? qdp_bytes_retain(bytes) : NULL;
    return *out = reader;
}

static void free_strings(qdp_reader *reader) {
    free(reader->label_name);
    free(reader->column_names);
    free(reader->meta);
    qdp_names_free(&reader->notes);
}

void qdp_reader_take_description(qdp_reader *reader, qdp_reader *from) {
    qdp_reader described = *from;
    described.ops = reader->ops;
    described.inner = reader->inner;
    described.bytes = reader->bytes;
    described.path = reader->path;
    free_strings(reader);
    *reader = described;
    from->label_name = from->column_names = from->meta = NULL;
    from->notes = (qdp_names){0};
}

void *qdp_reader_wrap(size_t size, const qdp_reader_ops *ops, qdp_reader **reader) {
    qdp_reader *inner = *reader, *outer = qdp_reader_new(size, ops, NULL, reader);
    if (!outer) return NULL;
    outer->inner = inner;
    qdp_reader_take_description(outer, inner);
    return outer;
}

qdp_status qdp_reader_read_inner(qdp_reader *outer, const qdp_read *rows, int64_t *count,
                                 qdp_error *err) {
    QDP_TRY(qdp_reader_read(outer->inner, rows, count, err));
    outer->shape.dims[0] = outer->inner->shape.dims[0];
    return qdp_reader_take_notes(outer, outer->inner, NULL, err);
}

/* Reads from `rows->first`, which is the position unless there is random access. */
static qdp_status read_all(qdp_reader *reader, const qdp_read *rows, int64_t *count,
                           qdp_error *err) {
    const size_t row_bytes = qdp_reader_row_bytes(reader);
    qdp_read rest = *rows;
    if (reader->shape.dims[0] >= 0 && !rest.indices)
        rest.count = qdp_least(rest.count, reader->shape.dims[0] - rest.first);
    for (*count = 0; rest.count > 0;) {
        int64_t got = 0;
        QDP_TRY(qdp_check_interrupt(err));
        QDP_TRY(reader->ops->read(reader, &rest, &got, err));
        if (got == 0) {
            if (reader->shape.dims[0] < 0) reader->shape.dims[0] = rest.first;
            if (reader->shape.dims[0] <= rest.first) break;
            return qdp_fail(err, QDP_EDATA, "the file holds fewer rows than its header says");
        }
        *count += got;
        rest.first += got;
        rest.count -= got;
        if (rest.indices) rest.indices += got;
        else reader->position = rest.first;
        if (row_bytes) rest.into = (char *)rest.into + (size_t)got * row_bytes;
    }
    return QDP_OK;
}

/* Moves the position to `row`, or to the end if that comes first. */
static qdp_status skip_to(qdp_reader *reader, int64_t row, qdp_error *err) {
    if (reader->ops->can_jump) reader->position = row;
    if (reader->ops->skip) {
        int64_t skipped = 0;
        QDP_TRY(reader->ops->skip(reader, row - reader->position, &skipped, err));
        reader->position += skipped;
    }
    if (reader->position == row) return QDP_OK;
    const int64_t row_bytes = qdp_most(1, (int64_t)qdp_reader_row_bytes(reader));
    const int64_t step = qdp_least(qdp_least(SKIP_ROWS, row - reader->position),
                                   qdp_most(1, SKIP_BYTES / row_bytes));
    qdp_read passed = {.into = malloc((size_t)(step * row_bytes))};
    if (!passed.into) return qdp_no_host_memory(err);
    qdp_status status = QDP_OK;
    for (int64_t got = 1; status == QDP_OK && got > 0 && reader->position < row;) {
        passed.first = reader->position;
        passed.count = qdp_least(step, row - reader->position);
        status = read_all(reader, &passed, &got, err);
    }
    free(passed.into);
    return status;
}

static qdp_status seek_and_read(qdp_reader *reader, const qdp_read *rows, int64_t *count,
                                qdp_error *err) {
    *count = 0;
    if (!rows->indices && reader->shape.dims[0] >= 0 && rows->first >= reader->shape.dims[0])
        return QDP_OK;
    if (rows->upload && !reader->verbatim)
        return qdp_fail(err, QDP_EDATA, "the file changed while it was read");
    if (!reader->random_access) {
        if (rows->first < reader->position)
            return qdp_fail(err, QDP_EINVAL, "its rows can only be read in order");
        if (rows->first > reader->position) QDP_TRY(skip_to(reader, rows->first, err));
        if (rows->first > reader->position) return QDP_OK;
    }
    return read_all(reader, rows, count, err);
}

qdp_status qdp_reader_read(qdp_reader *reader, const qdp_read *rows, int64_t *count,
                           qdp_error *err) {
    const qdp_status status = seek_and_read(reader, rows, count, err);
    if (status == QDP_OK || status == QDP_EINTERRUPT || !reader->path) return status;
    return qdp_fail_within(err, status, "%s", reader->path);
}

qdp_status qdp_reader_scan(qdp_reader *reader, void (*visit)(void *, const void *, size_t),
                           void *context, qdp_error *err) {
    const size_t row_bytes = qdp_reader_row_bytes(reader);
    qdp_read block = {.count = qdp_most(1, SCAN_BYTES / qdp_most(1, (int64_t)row_bytes))};
    block.into = malloc(reader->shape.dims[0] == 0 ? 1 : (size_t)block.count * row_bytes + 1);
    if (!block.into) return qdp_no_host_memory(err);
    qdp_status status = QDP_OK;
    for (int64_t got = block.count; status == QDP_OK && got == block.count; block.first += got) {
        status = qdp_reader_read(reader, &block, &got, err);
        if (status == QDP_OK && visit) visit(context, block.into, (size_t)got * row_bytes);
    }
    free(block.into);
    return status;
}

void qdp_reader_close(qdp_reader *reader) {
    if (!reader) return;
    if (reader->ops->close) reader->ops->close(reader);
    qdp_reader_close(reader->inner);
    qdp_bytes_release(reader->bytes);
    free_strings(reader);
    free(reader);
}

void qdp_archive_close(qdp_archive *archive) {
    if (!archive) return;
    qdp_names_free(&archive->keys);
    archive->close(archive);
    free(archive);
}
