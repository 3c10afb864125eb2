/* Names the kinds of file that qdp does not read, and says how to convert them. Tried as CSV, they
 * would be misread or get a confusing error.
 *
 * A `path` here is one that another program can open, or NULL if the file has none. */
#pragma once

#include "io/bytes/bytes.h"

/* Returns `path` if the bytes are those of a local file of that name, and else NULL. */
const char *qdp_plain_path(const char *path, const qdp_bytes *bytes);

/* Fails if a file's first bytes show such a kind. */
qdp_status qdp_refuse_foreign(const char *path, const uint8_t *start, size_t size, qdp_error *err);
/* Fails for a workbook that is a zip archive, which only its members show. */
qdp_status qdp_refuse_workbook(const char *path, qdp_error *err);
