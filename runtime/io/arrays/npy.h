/* The parts of the .npy format that .npz archives and label files also use. */
#pragma once

#include "io/reader.h"

/* Reads a stream that holds one .npy file. `crc`, if not NULL, is that of the whole stream. */
qdp_status qdp_npy_open(qdp_bytes *bytes, const uint32_t *crc, qdp_reader **out, qdp_error *err);

enum { QDP_NPY_HEADER_ROOM = 384 };
/* Writes the header that numpy.save would for a dtype such as "<f8", and returns its size. That
 * size does not depend on the number of rows. */
size_t qdp_npy_header(const char *descr, qdp_shape shape, char out[QDP_NPY_HEADER_ROOM]);
