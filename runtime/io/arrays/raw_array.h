/* Reads an array whose raw elements lie in a byte stream. A format parses its header, and leaves
 * the rest to this reader: strides, byte order, random access, and the checks of size and
 * checksum. */
#pragma once

#include "io/reader.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files are read and written as they lie");

typedef struct {
    qdp_dtype dtype;
    qdp_shape shape;               /* no axis at all is read as [1] */
    bool strided;                  /* else row-major and compact */
    int64_t strides[QDP_MAX_DIMS]; /* in elements, none negative */
    bool big_endian;
    bool extended; /* each float64 of the dtype is stored as a long double */
    bool negated, conjugated;
    bool ends_stream; /* nothing may follow the array */
    /* A read of all rows in order continues `crc`, and must come to `expected_crc`. */
    bool has_crc;
    uint32_t crc, expected_crc;
} qdp_raw_array;

/* The array starts at the stream's position. The caller closes *out, even on failure. */
qdp_status qdp_raw_array_open(qdp_bytes *bytes, const qdp_raw_array *described, qdp_reader **out,
                              qdp_error *err);
/* The same for an array that fills the bytes from `begin` to `end` of a seekable stream. */
qdp_status qdp_raw_array_open_range(qdp_bytes *whole, int64_t begin, int64_t end,
                                    qdp_raw_array array, qdp_reader **out, qdp_error *err);

/* Adds an axis, or refuses its size or one axis too many. */
qdp_status qdp_shape_add(qdp_shape *shape, int64_t size, qdp_error *err);
/* Turns a shape with no axes into [1]. It refuses rows with no values, and impossible sizes. */
qdp_status qdp_shape_settle(qdp_shape *shape, double item_bytes, qdp_error *err);
/* Counts the elements in a double, so that no header can make the count overflow. */
double qdp_shape_elements(const qdp_shape *shape);

/* Reads an unsigned integer of up to 8 bytes. */
static inline uint64_t qdp_little_endian(const uint8_t *bytes, int size) {
    uint64_t value = 0;
    for (int i = 0; i < size; i++) value |= (uint64_t)bytes[i] << 8 * i;
    return value;
}
