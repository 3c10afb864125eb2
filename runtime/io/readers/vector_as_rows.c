/* Reads one-dimensional data as rows of a given width. */
#include <stdlib.h>

#include "io/readers/readers.h"

typedef struct {
    qdp_reader base;
    qdp_reader *inner;
} vector_reader;

static qdp_status read_rows(qdp_reader *reader, const qdp_read *rows, int64_t *count,
                            qdp_error *err) {
    const int64_t width = reader->shape.dims[1];
    const qdp_read values = {.first = (rows->indices ? rows->indices[0] : rows->first) * width,
                             .count = (rows->indices ? 1 : rows->count) * width,
                             .into = rows->into,
                             .upload = rows->upload};
    QDP_TRY(qdp_reader_read(((vector_reader *)reader)->inner, &values, count, err));
    *count /= width;
    return QDP_OK;
}

static void close_reader(qdp_reader *reader) {
    qdp_reader_close(((vector_reader *)reader)->inner);
    free(reader);
}

qdp_status qdp_vector_as_rows(qdp_reader **reader, int64_t width, qdp_error *err) {
    static const qdp_reader_ops ops = {read_rows, qdp_reader_skip_later, close_reader};
    vector_reader *self = calloc(1, sizeof *self);
    if (!self) return qdp_no_host_memory(err);
    qdp_reader_wrap(&self->base, &ops, *reader);
    self->inner = *reader;
    self->base.shape = (qdp_shape){2, {self->inner->shape.dims[0] / width, width}};
    self->base.position = (self->inner->position + width - 1) / width;
    *reader = &self->base;
    return QDP_OK;
}
