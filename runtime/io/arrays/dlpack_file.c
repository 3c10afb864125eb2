/* The .dlpack file, version 1. docs/dlpack-file.md is its specification. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "io/arrays/raw_array.h"
#include "io/crc32.h"
#include "io/file_limits.h"
#include "io/formats.h"
#include "io/metadata.h"
#include "qdp/exchange.h"

static const char MAGIC[] = "\x89"
                            "DLPACK\n";
enum { VERSION = 1, ALIGNMENT = 4096 };

typedef struct {
    char magic[8];
    uint32_t version, ndim;
    uint8_t code, bits;
    uint16_t lanes;
    uint32_t meta_bytes;
    uint64_t data_offset, data_bytes;
    uint32_t data_crc, header_crc;
    uint8_t reserved[16];
    int64_t shape[QDP_MAX_DIMS];
} file_header;
_Static_assert(sizeof(file_header) == 128, "the header has no padding");

static uint32_t header_crc(file_header header, const char *meta) {
    header.header_crc = 0;
    return qdp_crc32(qdp_crc32(0, &header, sizeof header), meta, header.meta_bytes);
}

static qdp_status damaged(const char *what, qdp_error *err) {
    return qdp_fail(err, QDP_EDATA, "the header is damaged: %s", what);
}

static bool all_zero(const void *data, size_t size) {
    const uint8_t *bytes = data;
    return size == 0 || (bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0);
}

static bool recognises(const uint8_t *start, size_t size) {
    return qdp_starts_with(start, size, MAGIC);
}

static qdp_status read_fixed_part(qdp_bytes *bytes, file_header *header, qdp_error *err) {
    const uint8_t *start;
    size_t got;
    QDP_TRY(qdp_bytes_peek(bytes, sizeof header->magic, &start, &got, err));
    if (!recognises(start, got)) return qdp_fail(err, QDP_EDATA, "it is not a .dlpack file");
    QDP_TRY(qdp_bytes_read_exactly(bytes, header, sizeof *header, err));
    if (header->version != VERSION)
        return qdp_fail(err, QDP_EDATA,
                        "it is a .dlpack file of version %" PRIu32
                        ", and this qdp reads version %d",
                        header->version, VERSION);
    QDP_TRY(qdp_bytes_expect(bytes, header->meta_bytes, err));
    if (header->meta_bytes <= QDP_MOST_JSON_HEADER) return QDP_OK;
    return qdp_fail(err, QDP_EDATA, "its metadata is over the limit of %s",
                    qdp_format_size(QDP_MOST_JSON_HEADER).text);
}

/* No checksum covers the padding, so it must be zero. */
static qdp_status pass_padding(qdp_bytes *bytes, uint64_t data_offset, qdp_error *err) {
    if (data_offset % ALIGNMENT || data_offset < (uint64_t)bytes->position)
        return damaged("the data's offset is impossible", err);
    QDP_TRY(qdp_bytes_expect(bytes, (double)(data_offset - (uint64_t)bytes->position), err));
    uint8_t padding[ALIGNMENT];
    while ((uint64_t)bytes->position < data_offset) {
        const size_t size = ALIGNMENT - (size_t)bytes->position % ALIGNMENT;
        QDP_TRY(qdp_bytes_read_exactly(bytes, padding, size, err));
        if (!all_zero(padding, size)) return damaged("the padding after it is not zero", err);
    }
    return QDP_OK;
}

static qdp_status describe(const file_header *header, qdp_raw_array *array, qdp_error *err) {
    if (header->ndim < 1 || header->ndim > QDP_MAX_DIMS) return damaged("ndim is not 1 to 8", err);
    const size_t unused = (QDP_MAX_DIMS - header->ndim) * sizeof *header->shape;
    if (!all_zero(header->reserved, sizeof header->reserved) ||
        !all_zero(header->shape + header->ndim, unused))
        return damaged("an unused field is not zero", err);
    *array =
        (qdp_raw_array){.ends_stream = true, .has_crc = true, .expected_crc = header->data_crc};
    if (qdp_dtype_from_dlpack(header->code, header->bits, header->lanes, &array->dtype, err) !=
        QDP_OK)
        return qdp_fail_within(err, QDP_EDATA, "the header is damaged");
    for (uint32_t axis = 0; axis < header->ndim; axis++)
        QDP_TRY(qdp_shape_add(&array->shape, header->shape[axis], err));
    const double size = qdp_shape_elements(&array->shape) * (double)qdp_dtype_size(array->dtype);
    return size == (double)header->data_bytes
               ? QDP_OK
               : damaged("the shape does not fit the data's length", err);
}

static qdp_status open_data(qdp_bytes *bytes, const file_header *header, char *meta,
                            qdp_reader **out, qdp_error *err) {
    QDP_TRY(qdp_bytes_read_exactly(bytes, meta, header->meta_bytes, err));
    if (header_crc(*header, meta) != header->header_crc)
        return damaged("its checksum does not match", err);
    if (header->meta_bytes) QDP_TRY(qdp_meta_parse(meta, header->meta_bytes, NULL, err));
    qdp_raw_array array;
    QDP_TRY(describe(header, &array, err));
    QDP_TRY(pass_padding(bytes, header->data_offset, err));
    return qdp_raw_array_open(bytes, &array, out, err);
}

static qdp_status open_file(const qdp_open_request *request, qdp_reader **out, qdp_error *err) {
    file_header header = {0};
    QDP_TRY(read_fixed_part(request->bytes, &header, err));
    char *meta = calloc((size_t)header.meta_bytes + 1, 1);
    if (!meta) return qdp_no_host_memory(err);
    const qdp_status status = open_data(request->bytes, &header, meta, out, err);
    if (status == QDP_OK && header.meta_bytes) (*out)->meta = meta;
    else free(meta);
    return status;
}

const qdp_format qdp_format_dlpack = {
    .name = "dlpack", .extensions = ".dlpack", .recognises = recognises, .open = open_file};

static qdp_status lay_out(const qdp_sink_layout *layout, qdp_sink_mark body, const char *meta,
                          void **out, size_t *size, qdp_error *err) {
    const size_t meta_bytes = strlen(meta);
    if (meta_bytes > QDP_MOST_JSON_HEADER)
        return qdp_fail(err, QDP_EINVAL, "the metadata is over the limit of %s",
                        qdp_format_size(QDP_MOST_JSON_HEADER).text);
    const size_t needed =
        (sizeof(file_header) + meta_bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    file_header header = {
        .version = VERSION,
        .ndim = (uint32_t)layout->shape.ndim,
        .lanes = 1,
        .meta_bytes = (uint32_t)meta_bytes,
        .data_offset = needed > *size ? needed : *size,
        .data_bytes = body.bytes,
        .data_crc = body.crc,
    };
    memcpy(header.magic, MAGIC, sizeof header.magic);
    memcpy(header.shape, layout->shape.dims, header.ndim * sizeof *header.shape);
    qdp_dtype_to_dlpack(layout->dtype, &header.code, &header.bits);
    header.header_crc = header_crc(header, meta);
    *size = header.data_offset;
    *out = calloc(*size, 1);
    if (!*out) return qdp_no_host_memory(err);
    memcpy(mempcpy(*out, &header, sizeof header), meta, meta_bytes);
    return QDP_OK;
}

static qdp_status write_header(const qdp_sink_layout *layout, qdp_sink_mark body, void **header,
                               size_t *size, qdp_error *err) {
    char *meta;
    QDP_TRY(qdp_meta_stamp(layout->meta, &meta, err));
    const qdp_status status = lay_out(layout, body, meta, header, size, err);
    free(meta);
    return status;
}

const qdp_output_format qdp_output_dlpack = {
    .name = "dlpack", .extensions = ".dlpack", .header = write_header};
