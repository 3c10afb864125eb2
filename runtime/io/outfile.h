/* An output file that appears under its name only when it is complete. Until then it is
 * PATH.partial, locked against other writers. It has a header of fixed size, which is written last,
 * and a body that only grows. */
#pragma once

#include <stdio.h>

#include "base/common.h"
#include "qdp/io.h"

typedef struct qdp_outfile qdp_outfile;

/* These behave like the qdp_sink calls of the same names, and their errors name the file. */
qdp_status qdp_outfile_open(const char *path, qdp_outfile **out, qdp_error *err);
/* `body_bytes` is what the whole body is expected to take, or 0. */
qdp_status qdp_outfile_begin(qdp_outfile *file, size_t header_bytes, double body_bytes,
                             const qdp_sink_mark *from, qdp_error *err);
qdp_status qdp_outfile_append(qdp_outfile *file, const void *data, size_t size, qdp_error *err);
/* The absolute path that the file will get, with symbolic links followed. */
const char *qdp_outfile_path(const qdp_outfile *file);
/* Returns the body's size and CRC so far. The caller counts the rows. */
qdp_sink_mark qdp_outfile_mark(const qdp_outfile *file);
/* Opens what has been written so far. The caller closes *out. */
qdp_status qdp_outfile_read_back(qdp_outfile *file, FILE **out, qdp_error *err);
qdp_status qdp_outfile_sync(qdp_outfile *file, qdp_error *err);
/* `header` holds the `header_bytes` given to qdp_outfile_begin. */
qdp_status qdp_outfile_commit(qdp_outfile *file, const void *header, qdp_error *err);
/* Makes qdp_outfile_close remove PATH.partial even though it was synced. */
void qdp_outfile_discard(qdp_outfile *file);
void qdp_outfile_close(qdp_outfile *file);

/* Writes all the bytes with pwrite, or returns false and sets errno. */
bool qdp_write_at(int fd, int64_t offset, const void *data, size_t size);
/* Replaces a small file, atomically and durably. */
qdp_status qdp_write_whole_file(const char *path, const void *data, size_t size, qdp_error *err);
