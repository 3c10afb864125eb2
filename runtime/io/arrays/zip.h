/* The members of a zip archive, as byte streams. */
#pragma once

#include "io/reader.h"

typedef struct qdp_zip qdp_zip;

/* Whether these bytes start a zip whose first member's name ends in `suffix`. */
bool qdp_zip_starts_with(const uint8_t *start, size_t size, const char *suffix);
/* Retains the stream, which must be seekable. The caller closes *out, even on failure. */
qdp_status qdp_zip_open(qdp_bytes *bytes, qdp_zip **out, qdp_error *err);
const qdp_names *qdp_zip_names(const qdp_zip *zip);
/* A stored member is seekable, and its CRC is checked here only with `verify`. A deflated one
 * checks its own when it is read to the end. The stream may outlive the archive. */
qdp_status qdp_zip_member(qdp_zip *zip, int64_t index, bool verify, qdp_bytes **out, uint32_t *crc,
                          qdp_error *err);
void qdp_zip_close(qdp_zip *zip);
