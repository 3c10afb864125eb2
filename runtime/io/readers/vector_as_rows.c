/* Reads one-dimensional data as rows of a given width. */
#include "io/readers/readers.h"

static qdp_status read_rows(qdp_reader *reader, const qdp_read *rows, int64_t *count,
                            qdp_error *err) {
    const int64_t width = reader->shape.dims[1];
    const qdp_read values = {.first = (rows->indices ? rows->indices[0] : rows->first) * width,
                             .count = (rows->indices ? 1 : rows->count) * width,
                             .into = rows->into,
                             .upload = rows->upload};
    QDP_TRY(qdp_reader_read(reader->inner, &values, count, err));
    *count /= width;
    return QDP_OK;
}

qdp_status qdp_vector_as_rows(qdp_reader **reader, int64_t width, qdp_error *err) {
    static const qdp_reader_ops ops = {read_rows, .can_jump = true};
    qdp_reader *self = qdp_reader_wrap(sizeof *self, &ops, reader);
    if (!self) return qdp_no_host_memory(err);
    self->shape = (qdp_shape){2, {self->inner->shape.dims[0] / width, width}};
    self->position = (self->inner->position + width - 1) / width;
    return QDP_OK;
}
