/* TensorFlow's TensorProto, in the wire format of protocol buffers. The values are either raw bytes
 * in `tensor_content`, or a repeated field for the dtype, packed or not. Both are streamed. */
#include <inttypes.h>
#include <string.h>

#include "io/arrays/raw_array.h"
#include "io/file_limits.h"
#include "io/formats.h"

enum { VARINT = 0, FIXED64 = 1, SIZED = 2, FIXED32 = 5 }; /* wire types */
enum { DTYPE = 1, SHAPE = 2, CONTENT = 4 };               /* fields of TensorProto */
enum { DIM = 2, UNKNOWN_RANK = 3, DIM_SIZE = 1 };         /* of TensorShapeProto, and of its Dim */

typedef struct {
    uint64_t code; /* in DataType */
    qdp_dtype dtype;
    uint64_t field; /* the repeated one */
    int wire;
} value_type;

static const value_type TYPES[] = {
    {1, QDP_FLOAT32, 5, FIXED32},   {2, QDP_FLOAT64, 6, FIXED64}, {3, QDP_INT32, 7, VARINT},
    {4, QDP_UINT8, 7, VARINT},      {5, QDP_INT16, 7, VARINT},    {6, QDP_INT8, 7, VARINT},
    {8, QDP_COMPLEX64, 9, FIXED32}, {9, QDP_INT64, 10, VARINT},   {10, QDP_BOOL, 11, VARINT},
    {14, QDP_BFLOAT16, 13, VARINT}, {17, QDP_UINT16, 7, VARINT},  {18, QDP_COMPLEX128, 12, FIXED64},
    {19, QDP_FLOAT16, 13, VARINT},  {22, QDP_UINT32, 16, VARINT}, {23, QDP_UINT64, 17, VARINT},
};

typedef struct {
    uint64_t number;
    int wire;
    uint64_t value;     /* of a VARINT */
    int64_t start, end; /* of what follows the tag and any length */
} field;

typedef struct {
    qdp_reader base;
    const value_type *type;
    bool constant;   /* one element stands for all */
    int64_t run_end; /* of the field whose values are being read */
} list_reader;

static qdp_status malformed(qdp_error *err) {
    qdp_fail(err, QDP_EDATA, "it is not a TensorProto, or it is damaged");
    return QDP_EDATA;
}

static qdp_status read_varint(qdp_bytes *in, uint64_t *value, qdp_error *err) {
    *value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        uint8_t byte;
        QDP_TRY(qdp_bytes_read_small(in, &byte, 1, err));
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) return QDP_OK;
    }
    return malformed(err);
}

/* Reads the field at the position, which must end by `limit`, and moves past it. */
static qdp_status next_field(qdp_bytes *in, int64_t limit, field *f, qdp_error *err) {
    uint64_t tag, size = 0;
    QDP_TRY(read_varint(in, &tag, err));
    *f = (field){.number = tag >> 3, .wire = (int)(tag & 7)};
    if (f->wire == SIZED) QDP_TRY(read_varint(in, &size, err));
    else if (f->wire == FIXED32 || f->wire == FIXED64) size = f->wire == FIXED32 ? 4 : 8;
    else if (f->wire != VARINT) return malformed(err);
    f->start = in->position;
    if (f->wire == VARINT) QDP_TRY(read_varint(in, &f->value, err));
    if (f->number == 0 || in->position > limit) return malformed(err);
    if (size > (uint64_t)(limit - in->position))
        return qdp_fail(err, QDP_EDATA,
                        "the file is shorter than its header says, or is not a TensorProto");
    f->end = in->position += (int64_t)size;
    return QDP_OK;
}

static qdp_status read_shape(qdp_bytes *in, const field *whole, qdp_shape *shape, qdp_error *err) {
    for (in->position = whole->start; in->position < whole->end;) {
        field dim, part;
        QDP_TRY(next_field(in, whole->end, &dim, err));
        if (dim.number == UNKNOWN_RANK && dim.value)
            return qdp_fail(err, QDP_EDATA, "its shape is unknown");
        if (dim.number != DIM || dim.wire != SIZED) continue;
        int64_t size = 0;
        for (in->position = dim.start; in->position < dim.end;) {
            QDP_TRY(next_field(in, dim.end, &part, err));
            if (part.number == DIM_SIZE) size = (int64_t)part.value;
        }
        QDP_TRY(qdp_shape_add(shape, size, err));
    }
    return QDP_OK;
}

static qdp_status read_description(list_reader *self, field *content, qdp_error *err) {
    qdp_bytes *in = self->base.bytes;
    uint64_t code = 0;
    while (in->position < in->size) {
        field f;
        QDP_TRY(next_field(in, in->size, &f, err));
        if (f.number == DTYPE) code = f.value;
        if (f.number == CONTENT && f.wire == SIZED) *content = f;
        if (f.number == SHAPE && f.wire == SIZED)
            QDP_TRY(read_shape(in, &f, &self->base.shape, err));
    }
    if (code == 0)
        return qdp_fail(err, QDP_EDATA, "it is not a TensorProto; a graph or a model is not read");
    for (size_t i = 0; i < sizeof TYPES / sizeof *TYPES; i++) {
        if (TYPES[i].code != code) continue;
        self->type = &TYPES[i];
        self->base.dtype = TYPES[i].dtype;
        return QDP_OK;
    }
    qdp_fail(err, QDP_EDATA, "its TensorFlow dtype %" PRIu64 " is not a number", code);
    return QDP_EDATA;
}

/* Returns the size of a real or an imaginary part, which is one value of the repeated field. */
static int64_t part_bytes(const list_reader *self) {
    return (int64_t)qdp_dtype_size(self->base.dtype) >> qdp_dtype_is_complex(self->base.dtype);
}

/* Moves to the next value of the repeated field, and says whether there is one. */
static qdp_status find_value(list_reader *self, bool *found, qdp_error *err) {
    qdp_bytes *in = self->base.bytes;
    if (in->position > self->run_end) return malformed(err);
    while (in->position == self->run_end && in->position < in->size) {
        field f;
        QDP_TRY(next_field(in, in->size, &f, err));
        self->run_end = f.end;
        if (f.number != self->type->field) continue;
        if (f.wire != SIZED && f.wire != self->type->wire) return malformed(err);
        in->position = f.start;
    }
    *found = in->position < self->run_end;
    return QDP_OK;
}

/* Reads up to `most` values, or with no `into` only counts them. */
static qdp_status read_values(list_reader *self, int64_t most, char *into, int64_t *count,
                              qdp_error *err) {
    qdp_bytes *in = self->base.bytes;
    const int64_t part = part_bytes(self);
    for (*count = 0; *count < most;) {
        bool found;
        QDP_TRY(find_value(self, &found, err));
        if (!found) break;
        if (self->type->wire == VARINT) {
            uint64_t value;
            QDP_TRY(read_varint(in, &value, err));
            if (into) memcpy(into + *count * part, &value, (size_t)part);
            ++*count;
            continue;
        }
        if ((self->run_end - in->position) % part) return malformed(err);
        const int64_t run = qdp_least(most - *count, (self->run_end - in->position) / part);
        if (into) QDP_TRY(qdp_bytes_read_small(in, into + *count * part, run * part, err));
        else in->position += run * part;
        *count += run;
    }
    return QDP_OK;
}

static qdp_status read_rows(qdp_reader *reader, const qdp_read *rows, int64_t *count,
                            qdp_error *err) {
    list_reader *self = (list_reader *)reader;
    const size_t item = qdp_dtype_size(reader->dtype);
    const size_t size = (size_t)rows->count * qdp_reader_row_bytes(reader);
    const int64_t wanted = (int64_t)(self->constant ? item : size) / part_bytes(self);
    if (self->constant) self->base.bytes->position = self->run_end = 0;
    int64_t got;
    QDP_TRY(read_values(self, wanted, rows->into, &got, err));
    for (size_t at = item; self->constant && at < size; at += item)
        memcpy((char *)rows->into + at, rows->into, item);
    *count = got == wanted ? rows->count : 0;
    return QDP_OK;
}

/* TensorFlow repeats the last value to fill the shape. That is accepted only for a single value,
 * which is how make_tensor_proto writes a small constant. Any other short list has more likely been
 * cut off. */
static qdp_status prepare_list(list_reader *self, qdp_error *err) {
    qdp_shape *shape = &self->base.shape;
    QDP_TRY(qdp_shape_settle(shape, (double)qdp_dtype_size(self->base.dtype), err));
    const int parts = 1 + qdp_dtype_is_complex(self->base.dtype);
    const int64_t expected = (int64_t)qdp_shape_elements(shape) * parts;
    int64_t values;
    self->base.bytes->position = 0;
    QDP_TRY(read_values(self, INT64_MAX, NULL, &values, err));
    self->base.bytes->position = self->run_end = 0;
    if (values == expected) return QDP_OK;
    self->constant = self->base.random_access =
        values == parts && expected > 0 && expected / parts <= QDP_MOST_CONSTANT;
    if (self->constant)
        return qdp_reader_note(&self->base, err, "its one value fills the whole shape");
    return qdp_fail(err, QDP_EDATA, "it holds %" PRId64 " values, but its shape %s needs %" PRId64,
                    values, qdp_format_shape(*shape).text, expected);
}

static qdp_status open_file(const qdp_open_request *request, qdp_reader **out, qdp_error *err) {
    static const qdp_reader_ops ops = {.read = read_rows};
    list_reader *self = qdp_reader_new(sizeof *self, &ops, request->bytes, out);
    if (!self) return qdp_no_host_memory(err);
    field content = {0};
    QDP_TRY(read_description(self, &content, err));
    if (content.end == content.start) return prepare_list(self, err);
    const qdp_raw_array array = {.dtype = self->base.dtype, .shape = self->base.shape};
    qdp_reader_close(&self->base);
    *out = NULL;
    return qdp_raw_array_open_range(request->bytes, content.start, content.end, array, out, err);
}

const qdp_format qdp_format_tensorproto = {
    .name = "tensorproto", .extensions = ".pb", .needs_seek = true, .open = open_file};
