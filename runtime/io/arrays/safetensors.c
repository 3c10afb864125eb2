/* safetensors: the length of a JSON header in 8 bytes, the header, then the tensors' bytes. The
 * header gives each tensor's "dtype", "shape" and "data_offsets", and strings in "__metadata__". */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "io/arrays/raw_array.h"
#include "io/file_limits.h"
#include "io/formats.h"
#include "io/metadata.h"

#define METADATA "__metadata__"
#define OWN_METADATA "qdp"
#define WRITTEN_KEY "data"

enum { LENGTH_BYTES = 8 };

static const char *const CODES[QDP_DTYPE_COUNT] = {
    [QDP_BOOL] = "BOOL",   [QDP_INT8] = "I8",      [QDP_INT16] = "I16",     [QDP_INT32] = "I32",
    [QDP_INT64] = "I64",   [QDP_UINT8] = "U8",     [QDP_UINT16] = "U16",    [QDP_UINT32] = "U32",
    [QDP_UINT64] = "U64",  [QDP_FLOAT16] = "F16",  [QDP_BFLOAT16] = "BF16", [QDP_FLOAT32] = "F32",
    [QDP_FLOAT64] = "F64", [QDP_COMPLEX64] = "C64"};

typedef struct {
    qdp_archive base;
    qdp_bytes *data; /* what follows the header */
    json_t *header;
} tensor_archive;

static qdp_status malformed(qdp_error *err) {
    return qdp_fail(err, QDP_EDATA, "the safetensors header is damaged");
}

static qdp_status read_offsets(json_t *tensor, json_int_t *begin, json_int_t *end, qdp_error *err) {
    const bool found = json_unpack(tensor, "{s[II!]}", "data_offsets", begin, end) == 0;
    return found && *begin >= 0 && *begin <= *end ? QDP_OK : malformed(err);
}

static qdp_status describe(const json_t *tensor, qdp_raw_array *array, qdp_error *err) {
    const char *code = json_string_value(json_object_get(tensor, "dtype"));
    const json_t *shape = json_object_get(tensor, "shape");
    if (!code || !json_is_array(shape)) return malformed(err);
    for (size_t axis = 0; axis < json_array_size(shape); axis++) {
        const json_t *size = json_array_get(shape, axis);
        if (!json_is_integer(size)) return malformed(err);
        QDP_TRY(qdp_shape_add(&array->shape, json_integer_value(size), err));
    }
    for (int dtype = 0; dtype < QDP_DTYPE_COUNT; dtype++) {
        array->dtype = (qdp_dtype)dtype;
        if (CODES[dtype] && strcmp(code, CODES[dtype]) == 0) return QDP_OK;
    }
    return qdp_fail(err, QDP_EDATA, "its dtype %s is not read: convert it to F16 or F32",
                    qdp_printable(code, strlen(code)).text);
}

static qdp_status attach_meta(const json_t *header, qdp_reader *reader, qdp_error *err) {
    const char *meta =
        json_string_value(json_object_get(json_object_get(header, METADATA), OWN_METADATA));
    if (!meta) return QDP_OK;
    QDP_TRY(qdp_meta_parse(meta, strlen(meta), NULL, err));
    reader->meta = strdup(meta);
    return reader->meta ? QDP_OK : qdp_no_host_memory(err);
}

static qdp_status open_array(qdp_archive *archive, int64_t index, qdp_reader **out,
                             qdp_error *err) {
    const tensor_archive *self = (tensor_archive *)archive;
    json_t *tensor = json_object_get(self->header, archive->keys.items[index]);
    qdp_raw_array array = {0};
    json_int_t begin, end;
    QDP_TRY(describe(tensor, &array, err));
    QDP_TRY(read_offsets(tensor, &begin, &end, err));
    if (qdp_shape_elements(&array.shape) * (double)qdp_dtype_size(array.dtype) !=
        (double)(end - begin))
        return qdp_fail(err, QDP_EDATA, "its shape %s does not fit its %lld bytes",
                        qdp_format_shape(array.shape).text, end - begin);
    QDP_TRY(qdp_raw_array_open_range(self->data, begin, end, array, out, err));
    return attach_meta(self->header, *out, err);
}

static void close_archive(qdp_archive *archive) {
    tensor_archive *self = (tensor_archive *)archive;
    qdp_bytes_release(self->data);
    json_decref(self->header);
}

static bool recognises(const uint8_t *start, size_t size) {
    return size >= LENGTH_BYTES + 2 && qdp_little_endian(start + 4, 4) == 0 &&
           memcmp(start + LENGTH_BYTES, "{\"", 2) == 0;
}

static qdp_status list_arrays(tensor_archive *self, qdp_error *err) {
    if (json_object_size(self->header) > QDP_MOST_ARRAYS)
        return qdp_fail(err, QDP_EDATA, "it has more than the limit of %d arrays", QDP_MOST_ARRAYS);
    const char *key;
    json_t *tensor;
    double total = 0;
    json_object_foreach(self->header, key, tensor) {
        if (strcmp(key, METADATA) == 0) continue;
        json_int_t begin, end;
        QDP_TRY(read_offsets(tensor, &begin, &end, err));
        QDP_TRY(qdp_names_add(&self->base.keys, key, strlen(key), err));
        total += (double)(end - begin);
    }
    QDP_TRY(qdp_bytes_expect(self->data, total, err));
    if (total == (double)self->data->size) return QDP_OK;
    return qdp_fail(err, QDP_EDATA, "the file is longer than its header says");
}

static qdp_status read_header(qdp_bytes *bytes, json_t **out, qdp_error *err) {
    uint64_t size;
    QDP_TRY(qdp_bytes_read_exactly(bytes, &size, sizeof size, err));
    QDP_TRY(qdp_bytes_expect(bytes, (double)size, err));
    if (size > QDP_MOST_JSON_HEADER)
        return qdp_fail(err, QDP_EDATA, "its header is over the limit of %s",
                        qdp_format_size(QDP_MOST_JSON_HEADER).text);
    char *text = malloc(size + 1);
    if (!text) return qdp_no_host_memory(err);
    qdp_status status = qdp_bytes_read_exactly(bytes, text, size, err);
    if (status == QDP_OK) status = qdp_meta_parse(text, size, out, err);
    free(text);
    return status;
}

static qdp_status open_archive(const qdp_open_request *request, qdp_archive **out, qdp_error *err) {
    const uint8_t *start;
    size_t size;
    QDP_TRY(qdp_bytes_peek(request->bytes, LENGTH_BYTES + 1, &start, &size, err));
    if (size <= LENGTH_BYTES || start[LENGTH_BYTES] != '{')
        return qdp_fail(err, QDP_EDATA, "it is not a safetensors file");
    tensor_archive *self = malloc(sizeof *self);
    if (!self) return qdp_no_host_memory(err);
    *self = (tensor_archive){.base = {.open = open_array, .close = close_archive}};
    *out = &self->base;
    qdp_bytes *bytes = request->bytes;
    QDP_TRY(read_header(bytes, &self->header, err));
    QDP_TRY(
        qdp_bytes_slice(bytes, bytes->position, bytes->size - bytes->position, &self->data, err));
    return list_arrays(self, err);
}

const qdp_format qdp_format_safetensors = {.name = "safetensors",
                                           .extensions = ".safetensors",
                                           .holds = QDP_HOLDS_ARCHIVE,
                                           .needs_seek = true,
                                           .recognises = recognises,
                                           .open_archive = open_archive};

/* Returns the JSON header, which the caller frees, or NULL if there is no memory. */
static char *header_text(const qdp_sink_layout *layout, const char *meta, int64_t rows,
                         int64_t bytes) {
    qdp_shape shape = layout->shape;
    shape.dims[0] = rows;
    json_t *header =
        json_pack("{s{ss} s{ss so s[iI]}}", METADATA, OWN_METADATA, meta, WRITTEN_KEY, "dtype",
                  CODES[layout->dtype], "shape", json_loads(qdp_format_shape(shape).text, 0, NULL),
                  "data_offsets", 0, (json_int_t)bytes);
    char *text = json_dumps(header, JSON_COMPACT);
    json_decref(header);
    return text;
}

/* Spaces pad the header to what the largest numbers would take, and align the data. */
static qdp_status write_header(const qdp_sink_layout *layout, qdp_sink_mark body, void **header,
                               size_t *size, qdp_error *err) {
    enum { ALIGNMENT = 64 };
    if (!CODES[layout->dtype])
        return qdp_fail(err, QDP_EINVAL,
                        "safetensors has no %s: use complex64, or write .dlpack or .npy",
                        qdp_dtype_name(layout->dtype));
    char *meta;
    QDP_TRY(qdp_meta_stamp(layout->meta, &meta, err));
    char *longest = header_text(layout, meta, INT64_MAX, INT64_MAX);
    char *text = header_text(layout, meta, body.rows, (int64_t)body.bytes);
    char *padded = NULL;
    if (longest && text) {
        const size_t needed =
            (LENGTH_BYTES + strlen(longest) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
        if (needed > *size) *size = needed;
        *header = padded = malloc(*size + 1);
    }
    if (padded) {
        const uint64_t length = *size - LENGTH_BYTES;
        memcpy(padded, &length, LENGTH_BYTES);
        (void)snprintf(padded + LENGTH_BYTES, length + 1, "%-*s", (int)length, text);
    }
    free(meta);
    free(longest);
    free(text);
    return padded ? QDP_OK : qdp_no_host_memory(err);
}

const qdp_output_format qdp_output_safetensors = {
    .name = "safetensors", .extensions = ".safetensors", .header = write_header};
