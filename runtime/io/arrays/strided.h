/* Reads a block of an array with any strides, such as Fortran's, in a few large pieces. */
#pragma once

#include "io/reader.h"

/* The first element is at `offset` of a seekable stream, and `strides` count elements of
 * `item_bytes`. The result is row-major and compact. Thread-safe. */
qdp_status qdp_read_strided(qdp_bytes *bytes, int64_t offset, const qdp_shape *shape,
                            const int64_t *strides, size_t item_bytes, void *into, qdp_error *err);
/* Copies `count` items within memory. The steps between them are in bytes. */
void qdp_copy_strided(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t count,
                      size_t item_bytes);
