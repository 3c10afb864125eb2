#include "io/arrays/raw_array.h"

#include <stdlib.h>
#include <string.h>

#include "io/arrays/strided.h"
#include "io/crc32.h"
#include "io/file_limits.h"
#include "io/parallel.h"

enum {
    TILE_BYTES = 1 << 20, /* of strided rows: what one thread transposes in its cache */
    LEAST_TILE_ROWS = 256,
    GATHERED_ROWS = 64,
    NARROWED_BYTES = 4 << 20,
};

typedef struct {
    qdp_reader base;
    qdp_raw_array array;
    int64_t offset;
    int64_t item_bytes, row_bytes; /* in the file */
    int64_t summed_rows;           /* those in array.crc */
} raw_reader;

qdp_status qdp_shape_add(qdp_shape *shape, int64_t size, qdp_error *err) {
    if (size < 0) return qdp_fail(err, QDP_EDATA, "an axis has a negative or unknown size");
    if (shape->ndim == QDP_MAX_DIMS)
        return qdp_fail(err, QDP_EDATA, "the array has more than the limit of %d axes",
                        QDP_MAX_DIMS);
    shape->dims[shape->ndim++] = size;
    return QDP_OK;
}

double qdp_shape_elements(const qdp_shape *shape) {
    double elements = 1;
    for (int axis = 0; axis < shape->ndim; axis++) elements *= (double)shape->dims[axis];
    return elements;
}

qdp_status qdp_shape_settle(qdp_shape *shape, double item_bytes, qdp_error *err) {
    if (shape->ndim == 0) *shape = (qdp_shape){1, {1}};
    double size = item_bytes;
    for (int axis = 0; axis < shape->ndim; axis++) size *= (double)qdp_most(1, shape->dims[axis]);
    if (size >= QDP_MOST_ARRAY_BYTES)
        return qdp_fail(err, QDP_EDATA, "the shape %s is too large to be true",
                        qdp_format_shape(*shape).text);
    if (shape->dims[0] == 0 || qdp_shape_elements(shape) > 0) return QDP_OK;
    return qdp_fail(err, QDP_EDATA, "the shape is %s, so a row holds no value",
                    qdp_format_shape(*shape).text);
}

static qdp_status read_range(const raw_reader *self, int64_t first, int64_t count, char *into,
                             qdp_error *err) {
    const qdp_raw_array *array = &self->array;
    if (!array->strided)
        return qdp_bytes_read_at(self->base.bytes, self->offset + first * self->row_bytes, into,
                                 (size_t)(count * self->row_bytes), err);
    qdp_shape shape = array->shape;
    shape.dims[0] = count;
    return qdp_read_strided(self->base.bytes,
                            self->offset + first * array->strides[0] * self->item_bytes, &shape,
                            array->strides, (size_t)self->item_bytes, into, err);
}

typedef struct {
    const raw_reader *reader;
    const qdp_read *rows;
    int64_t tile_rows;
} tiled_read;

static qdp_status read_tile(void *context, int64_t index, qdp_error *err) {
    const tiled_read *t = context;
    const int64_t start = index * t->tile_rows,
                  end = qdp_least(start + t->tile_rows, t->rows->count);
    const int64_t row_bytes = t->reader->row_bytes;
    char *into = t->rows->into;
    QDP_TRY(qdp_check_interrupt(err));
    if (!t->rows->indices)
        return read_range(t->reader, t->rows->first + start, end - start, into + start * row_bytes,
                          err);
    for (int64_t i = start; i < end; i++)
        QDP_TRY(read_range(t->reader, t->rows->indices[i], 1, into + i * row_bytes, err));
    return QDP_OK;
}

static qdp_status refuse_more(qdp_error *err) {
    return qdp_fail(err, QDP_EDATA,
                    "the file is longer than its header says: it is damaged, or several arrays "
                    "were written to it");
}

/* Reaching the end also makes a compressed stream check its own checksum. */
static qdp_status require_end(qdp_bytes *bytes, qdp_error *err) {
    char more;
    size_t got;
    QDP_TRY(qdp_bytes_read(bytes, &more, 1, &got, err));
    return got == 0 ? QDP_OK : refuse_more(err);
}

static qdp_status read_raw(raw_reader *self, const qdp_read *rows, qdp_error *err) {
    if (!self->base.bytes->seekable) {
        QDP_TRY(
            qdp_bytes_seek(self->base.bytes, self->offset + rows->first * self->row_bytes, err));
        QDP_TRY(qdp_bytes_read_exactly(self->base.bytes, rows->into,
                                       (size_t)(rows->count * self->row_bytes), err));
        const bool last = rows->first + rows->count == self->base.shape.dims[0];
        return last && self->array.ends_stream ? require_end(self->base.bytes, err) : QDP_OK;
    }
    tiled_read t = {self, rows, rows->count};
    if (rows->indices) t.tile_rows = GATHERED_ROWS;
    else if (self->array.strided)
        t.tile_rows = qdp_most(LEAST_TILE_ROWS, TILE_BYTES / self->row_bytes);
    return qdp_parallel_try((rows->count + t.tile_rows - 1) / t.tile_rows, read_tile, &t, err);
}

static qdp_status check_crc(const raw_reader *self, qdp_error *err) {
    if (self->summed_rows < self->base.shape.dims[0] || self->array.crc == self->array.expected_crc)
        return QDP_OK;
    return qdp_fail(err, QDP_EDATA, "the data is damaged: its checksum does not match");
}

static void swap_bytes(char *data, int64_t size, int64_t part) {
#define SWAP_EACH(bits)                                                                            \
    for (int64_t i = 0; i < size; i += (bits) / 8) {                                               \
        uint##bits##_t value;                                                                      \
        memcpy(&value, data + i, sizeof value);                                                    \
        value = __builtin_bswap##bits(value);                                                      \
        memcpy(data + i, &value, sizeof value);                                                    \
    }
    if (part == 2) SWAP_EACH(16)
    if (part == 4) SWAP_EACH(32)
    if (part == 8) SWAP_EACH(64)
#undef SWAP_EACH
    for (int64_t i = 0; part > 8 && i < size; i += part) {
        for (int64_t low = i, high = i + part - 1; low < high; low++, high--) {
            const char kept = data[low];
            data[low] = data[high];
            data[high] = kept;
        }
    }
}

/* Flips the sign bit of the floats that end at byte `first_end` and every `step` bytes after. */
static void flip_signs(char *data, int64_t size, int64_t first_end, int64_t step) {
    for (int64_t end = first_end; end <= size; end += step) data[end - 1] ^= (char)0x80;
}

/* Reads rows in the file's own element type, and leaves them in the machine's byte order. */
static qdp_status read_native(raw_reader *self, const qdp_read *rows, qdp_error *err) {
    qdp_raw_array *array = &self->array;
    const int64_t size = rows->count * self->row_bytes;
    const bool complex = qdp_dtype_is_complex(array->dtype);
    const int64_t part = complex ? self->item_bytes / 2 : self->item_bytes;
    QDP_TRY(read_raw(self, rows, err));
    if (array->has_crc && !rows->indices && rows->first == self->summed_rows) {
        array->crc = qdp_crc32(array->crc, rows->into, (size_t)size);
        self->summed_rows += rows->count;
        QDP_TRY(check_crc(self, err));
    }
    if (array->big_endian) swap_bytes(rows->into, size, part);
    if (array->negated) flip_signs(rows->into, size, part, part);
    if (array->conjugated && complex) flip_signs(rows->into, size, 2 * part, 2 * part);
    return QDP_OK;
}

static qdp_status read_rows(qdp_reader *reader, const qdp_read *rows, int64_t *count,
                            qdp_error *err) {
    raw_reader *self = (raw_reader *)reader;
    *count = rows->count;
    if (rows->upload)
        return qdp_bytes_upload(self->base.bytes, self->offset + rows->first * self->row_bytes,
                                rows->upload, rows->into, (size_t)(*count * self->row_bytes), err);
    if (!self->array.extended) return read_native(self, rows, err);

    qdp_read wide = *rows;
    *count = wide.count = qdp_least(rows->count, qdp_most(1, NARROWED_BYTES / self->row_bytes));
    const size_t parts = (size_t)(wide.count * self->row_bytes) / sizeof(long double);
    long double *values = wide.into = calloc(parts, sizeof *values);
    if (!values) return qdp_no_host_memory(err);
    const qdp_status status = read_native(self, &wide, err);
    for (size_t i = 0; status == QDP_OK && i < parts; i++)
        ((double *)rows->into)[i] = (double)values[i];
    free(values);
    return status;
}

/* Clears strides that are never used, and `strided` if the rest are those of a compact array.
 * Returns how many elements the array spans. */
static double settle_strides(qdp_raw_array *array) {
    const double elements = qdp_shape_elements(&array->shape);
    if (elements == 0) array->strided = false;
    if (!array->strided) return elements;
    double span = 1, compact_stride = 1;
    array->strided = false;
    for (int axis = QDP_MAX_DIMS - 1; axis >= 0; axis--) {
        if (axis >= array->shape.ndim) continue;
        const double size = (double)array->shape.dims[axis];
        if (size == 1) array->strides[axis] = 0;
        else if ((double)array->strides[axis] != compact_stride) array->strided = true;
        span += (size - 1) * (double)array->strides[axis];
        compact_stride *= size;
    }
    return span;
}

static qdp_status check_size(raw_reader *self, qdp_error *err) {
    qdp_raw_array *array = &self->array;
    const double item = (double)self->item_bytes, size = settle_strides(array) * item;
    QDP_TRY(qdp_bytes_expect(self->base.bytes, size, err));
    QDP_TRY(qdp_shape_settle(&array->shape, item, err));
    if (!array->ends_stream) return QDP_OK;
    if ((double)(self->base.bytes->size - self->base.bytes->position) > size)
        return refuse_more(err);
    return size == 0 ? require_end(self->base.bytes, err) : QDP_OK;
}

qdp_status qdp_raw_array_open(qdp_bytes *bytes, const qdp_raw_array *described, qdp_reader **out,
                              qdp_error *err) {
    static const qdp_reader_ops ops = {read_rows, .can_jump = true};
    raw_reader *self = qdp_reader_new(sizeof *self, &ops, bytes, out);
    if (!self) return qdp_no_host_memory(err);
    self->array = *described;
    qdp_raw_array *array = &self->array;
    self->item_bytes = (int64_t)qdp_dtype_size(array->dtype);
    if (array->extended) self->item_bytes = self->item_bytes / 8 * (int64_t)sizeof(long double);
    QDP_TRY(check_size(self, err));
    if (array->strided && !self->base.bytes->seekable) {
        QDP_TRY(qdp_bytes_make_seekable(&self->base.bytes, err));
        QDP_TRY(check_size(self, err));
    }
    if (array->strided) array->has_crc = false;
    self->offset = self->base.bytes->position;
    self->base.dtype = array->dtype;
    self->base.shape = array->shape;
    self->base.random_access = self->base.bytes->seekable;
    const bool touched = array->strided || (array->big_endian && self->item_bytes > 1) ||
                         array->extended || array->negated || array->conjugated || array->has_crc;
    self->base.verbatim = self->base.bytes->seekable && !self->base.bytes->remote && !touched;
    self->row_bytes = qdp_reader_width(&self->base) * self->item_bytes;
    return array->has_crc ? check_crc(self, err) : QDP_OK;
}

qdp_status qdp_raw_array_open_range(qdp_bytes *whole, int64_t begin, int64_t end,
                                    qdp_raw_array array, qdp_reader **out, qdp_error *err) {
    qdp_bytes *range;
    QDP_TRY(qdp_bytes_slice(whole, begin, end - begin, &range, err));
    array.ends_stream = true;
    const qdp_status status = qdp_raw_array_open(range, &array, out, err);
    qdp_bytes_release(range);
    return status;
}
