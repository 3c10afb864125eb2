/* NumPy's .npy, versions 1 to 3: a magic string, a Python dict as text, then the array. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "io/arrays/npy.h"
#include "io/arrays/raw_array.h"
#include "io/crc32.h"
#include "io/file_limits.h"
#include "io/formats.h"

static const char MAGIC[] = "\x93NUMPY";
enum { MAGIC_BYTES = sizeof MAGIC - 1 };

static const char *const CODES[QDP_DTYPE_COUNT] = {
    [QDP_BOOL] = "b1",      [QDP_INT8] = "i1",       [QDP_INT16] = "i2",   [QDP_INT32] = "i4",
    [QDP_INT64] = "i8",     [QDP_UINT8] = "u1",      [QDP_UINT16] = "u2",  [QDP_UINT32] = "u4",
    [QDP_UINT64] = "u8",    [QDP_FLOAT16] = "f2",    [QDP_FLOAT32] = "f4", [QDP_FLOAT64] = "f8",
    [QDP_COMPLEX64] = "c8", [QDP_COMPLEX128] = "c16"};

typedef struct {
    qdp_raw_array array;
    bool fortran;
    int64_t characters; /* of a string dtype, else 0 */
} npy_header;

static qdp_status malformed(qdp_error *err) {
    return qdp_fail(err, QDP_EDATA, "the .npy header is damaged");
}

/* Passes over white space, and then over `token` if that comes next. */
static bool take(const char **at, const char *token) {
    *at += strspn(*at, " \t\r\n");
    if (strncmp(*at, token, strlen(token)) != 0) return false;
    *at += strlen(token);
    return true;
}

static bool take_string(const char **at, qdp_phrase *out) {
    if (!take(at, "'") && !take(at, "\"")) return false;
    const char *end = strchr(*at, (*at)[-1]);
    if (!end) return false;
    *out = qdp_printable(*at, (size_t)(end - *at));
    *at = end + 1;
    return true;
}

static qdp_status parse_dtype(const char *descr, npy_header *header, qdp_error *err) {
    qdp_raw_array *array = &header->array;
    const char *code = descr + (*descr && strchr("<>|=", *descr));
    array->big_endian = *descr == '>';
    for (int dtype = 0; dtype < QDP_DTYPE_COUNT; dtype++) {
        array->dtype = (qdp_dtype)dtype;
        if (CODES[dtype] && strcmp(code, CODES[dtype]) == 0) return QDP_OK;
    }
    const int64_t size = *code ? strtoll(code + 1, NULL, 10) : 0;
    if ((*code == 'f' && size == sizeof(long double)) ||
        (*code == 'c' && size == 2 * sizeof(long double))) {
        array->dtype = *code == 'f' ? QDP_FLOAT64 : QDP_COMPLEX128;
        array->extended = true;
        return QDP_OK;
    }
    if ((*code == 'U' || *code == 'S') && size > 0) {
        array->dtype = *code == 'U' ? QDP_UINT32 : QDP_UINT8;
        header->characters = size;
        if (size <= QDP_MOST_LABEL) return QDP_OK;
        return qdp_fail(err, QDP_EDATA, "its strings are over the limit of %d characters",
                        QDP_MOST_LABEL);
    }
    if (*code == 'O')
        return qdp_fail(err, QDP_EDATA,
                        "it is an object array, whose pickle qdp never runs: save it with "
                        "astype(float), or astype(str) for labels");
    return qdp_fail(err, QDP_EDATA, "its dtype '%s' is not a number", descr);
}

static qdp_status parse_shape(const char **at, qdp_shape *shape, qdp_error *err) {
    if (!take(at, "(")) return malformed(err);
    for (bool more = true; !take(at, ")"); more = take(at, ",")) {
        if (!more || !isdigit((unsigned char)**at)) return malformed(err);
        char *end;
        const int64_t size = strtoll(*at, &end, 10); /* too large a number stays too large */
        *at = end + (*end == 'L');                   /* as Python 2 wrote them */
        QDP_TRY(qdp_shape_add(shape, size, err));
    }
    return QDP_OK;
}

enum { DESCR = 1, FORTRAN_ORDER = 2, SHAPE = 4 };

static qdp_status parse_entry(const char **at, npy_header *header, int *seen, qdp_error *err) {
    qdp_phrase key, descr;
    if (!take_string(at, &key) || !take(at, ":")) return malformed(err);
    if (strcmp(key.text, "shape") == 0 && !(*seen & SHAPE)) {
        *seen |= SHAPE;
        return parse_shape(at, &header->array.shape, err);
    }
    if (strcmp(key.text, "fortran_order") == 0) {
        *seen |= FORTRAN_ORDER;
        header->fortran = take(at, "True");
        return header->fortran || take(at, "False") ? QDP_OK : malformed(err);
    }
    if (strcmp(key.text, "descr") != 0 || *seen & DESCR) return malformed(err);
    *seen |= DESCR;
    if (take(at, "["))
        return qdp_fail(err, QDP_EDATA,
                        "it is a structured array: save it through "
                        "numpy.lib.recfunctions.structured_to_unstructured");
    return take_string(at, &descr) ? parse_dtype(descr.text, header, err) : malformed(err);
}

static qdp_status parse_header(const char *at, npy_header *header, qdp_error *err) {
    int seen = 0;
    if (!take(&at, "{")) return malformed(err);
    for (bool more = true; !take(&at, "}"); more = take(&at, ",")) {
        if (!more) return malformed(err);
        QDP_TRY(parse_entry(&at, header, &seen, err));
    }
    return seen == (DESCR | FORTRAN_ORDER | SHAPE) ? QDP_OK : malformed(err);
}

static bool recognises(const uint8_t *start, size_t size) {
    return qdp_starts_with(start, size, MAGIC);
}

static qdp_status read_header(qdp_bytes *bytes, npy_header *header, qdp_error *err) {
    uint8_t start[MAGIC_BYTES + 2 + 4] = {0};
    size_t got;
    QDP_TRY(qdp_bytes_read(bytes, start, MAGIC_BYTES + 2, &got, err));
    if (!recognises(start, got)) return qdp_fail(err, QDP_EDATA, "it is not a .npy file");
    const int version = start[MAGIC_BYTES], length_bytes = version == 1 ? 2 : 4;
    QDP_TRY(qdp_bytes_read_exactly(bytes, start + got, (size_t)length_bytes, err));
    if (version < 1 || version > 3)
        return qdp_fail(err, QDP_EDATA, ".npy version %d is unknown", version);
    const size_t length = qdp_little_endian(start + got, length_bytes);
    QDP_TRY(qdp_bytes_expect(bytes, (double)length, err));
    if (length > QDP_MOST_NPY_HEADER)
        return qdp_fail(err, QDP_EDATA, "the .npy header is over the limit of %s",
                        qdp_format_size(QDP_MOST_NPY_HEADER).text);
    char *text = calloc(length + 1, 1);
    if (!text) return qdp_no_host_memory(err);
    qdp_status status = qdp_bytes_read_exactly(bytes, text, length, err);
    if (status == QDP_OK) status = parse_header(text, header, err);
    header->array.crc = qdp_crc32(qdp_crc32(0, start, got + (size_t)length_bytes), text, length);
    free(text);
    return status;
}

static qdp_status set_layout(npy_header *header, qdp_error *err) {
    qdp_raw_array *array = &header->array;
    if (header->characters) {
        const int64_t rows = array->shape.ndim ? array->shape.dims[0] : 1;
        if (qdp_shape_elements(&array->shape) != (double)rows)
            return qdp_fail(err, QDP_EDATA, "it holds text, and more than one label a row");
        array->shape = (qdp_shape){2, {rows, header->characters}};
    } else if (header->fortran && qdp_shape_elements(&array->shape) < QDP_MOST_ARRAY_BYTES) {
        array->strided = true;
        uint64_t stride = 1; /* wraps only in an empty array, which uses no stride */
        for (int axis = 0; axis < array->shape.ndim; axis++) {
            array->strides[axis] = (int64_t)stride;
            stride *= (uint64_t)array->shape.dims[axis];
        }
    }
    return QDP_OK;
}

qdp_status qdp_npy_open(qdp_bytes *bytes, const uint32_t *crc, qdp_reader **out, qdp_error *err) {
    npy_header header = {
        .array = {.ends_stream = true, .has_crc = crc != NULL, .expected_crc = crc ? *crc : 0}};
    QDP_TRY(read_header(bytes, &header, err));
    QDP_TRY(set_layout(&header, err));
    QDP_TRY(qdp_raw_array_open(bytes, &header.array, out, err));
    (*out)->strings = header.characters > 0;
    if (!header.array.extended) return QDP_OK;
    return qdp_reader_note(*out, err, "long doubles are taken to be this machine's, and read as %s",
                           qdp_dtype_name((*out)->dtype));
}

static qdp_status open_file(const qdp_open_request *request, qdp_reader **out, qdp_error *err) {
    return qdp_npy_open(request->bytes, NULL, out, err);
}

const qdp_format qdp_format_npy = {
    .name = "npy", .extensions = ".npy", .recognises = recognises, .open = open_file};

size_t qdp_npy_header(const char *descr, qdp_shape shape, char out[QDP_NPY_HEADER_ROOM]) {
    enum { START = MAGIC_BYTES + 4, ROW_DIGITS = 21, ALIGNMENT = 64 };
    const qdp_shape_text sizes = qdp_format_shape(shape);
    const int length =
        START + snprintf(out + START, QDP_NPY_HEADER_ROOM - START,
                         "{'descr': '%s', 'fortran_order': False, 'shape': (%.*s%s), }", descr,
                         (int)strlen(sizes.text) - 2, sizes.text + 1, shape.ndim == 1 ? "," : "");
    const int longest = length + ROW_DIGITS - snprintf(NULL, 0, "%" PRId64, shape.dims[0]) + 1;
    const int total = (longest / ALIGNMENT + 1) * ALIGNMENT;
    memset(out + length, ' ', (size_t)(total - length));
    out[total - 1] = '\n';
    const uint8_t version_and_length[] = {1, 0, (total - START) & 0xff, (total - START) >> 8};
    memcpy(mempcpy(out, MAGIC, MAGIC_BYTES), version_and_length, sizeof version_and_length);
    return (size_t)total;
}

static qdp_status write_header(const qdp_sink_layout *layout, qdp_sink_mark body, void **header,
                               size_t *size, qdp_error *err) {
    (void)body;
    if (!CODES[layout->dtype])
        return qdp_fail(err, QDP_EINVAL, ".npy has no %s: convert it, or write .dlpack",
                        qdp_dtype_name(layout->dtype));
    char descr[8];
    (void)snprintf(descr, sizeof descr, "%c%s", qdp_dtype_size(layout->dtype) == 1 ? '|' : '<',
                   CODES[layout->dtype]);
    *header = malloc(QDP_NPY_HEADER_ROOM);
    if (!*header) return qdp_no_host_memory(err);
    *size = qdp_npy_header(descr, layout->shape, *header);
    return QDP_OK;
}

const qdp_output_format qdp_output_npy = {
    .name = "npy", .extensions = ".npy", .header = write_header};
