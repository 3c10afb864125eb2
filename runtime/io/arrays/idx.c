/* IDX, the format of MNIST: two zeros, a type, the number of axes, their sizes, then the array,
 * all big-endian. */
#include <endian.h>

#include "io/arrays/raw_array.h"
#include "io/formats.h"

static bool dtype_of(uint8_t code, qdp_dtype *dtype) {
    switch (code) {
    case 0x08: *dtype = QDP_UINT8; return true;
    case 0x09: *dtype = QDP_INT8; return true;
    case 0x0b: *dtype = QDP_INT16; return true;
    case 0x0c: *dtype = QDP_INT32; return true;
    case 0x0d: *dtype = QDP_FLOAT32; return true;
    case 0x0e: *dtype = QDP_FLOAT64; return true;
    default: return false;
    }
}

static bool recognises(const uint8_t *start, size_t size) {
    qdp_dtype dtype;
    return size >= 4 && !start[0] && !start[1] && dtype_of(start[2], &dtype) && start[3] > 0;
}

static qdp_status open_file(const qdp_open_request *request, qdp_reader **out, qdp_error *err) {
    uint8_t magic[4];
    uint32_t size;
    size_t got;
    QDP_TRY(qdp_bytes_read(request->bytes, magic, sizeof magic, &got, err));
    if (!recognises(magic, got)) return qdp_fail(err, QDP_EDATA, "it is not an IDX file");
    qdp_raw_array array = {.big_endian = true, .ends_stream = true};
    dtype_of(magic[2], &array.dtype);
    for (int axis = 0; axis < magic[3]; axis++) {
        QDP_TRY(qdp_bytes_read_exactly(request->bytes, &size, sizeof size, err));
        QDP_TRY(qdp_shape_add(&array.shape, be32toh(size), err));
    }
    return qdp_raw_array_open(request->bytes, &array, out, err);
}

const qdp_format qdp_format_idx = {
    .name = "idx", .extensions = ".idx -ubyte", .recognises = recognises, .open = open_file};
