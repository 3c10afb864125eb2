/* Byte streams, which readers read from: a file, a pipe, a remote object, a range of another
 * stream, or what another stream inflates to. Nothing is memory-mapped, so a file that shrinks
 * gives an error and not a crash. Messages here and in the readers leave out the file's name, which
 * the source puts in front. */
#pragma once

#include <string.h>

#include "base/errors.h"

typedef struct qdp_bytes qdp_bytes;
struct qdp_work;

typedef struct {
    /* Reads at least one byte, or none at the end. A seekable stream is asked only for bytes below
     * `size`, from several threads at once. Any other stream is read in order. */
    qdp_status (*read)(qdp_bytes *bytes, int64_t offset, void *into, size_t size, size_t *got,
                       qdp_error *err);
    void (*close)(qdp_bytes *bytes); /* optional; frees what the kind's own fields hold */
} qdp_bytes_ops;

/* Each kind of stream starts its own struct with this, and sets the first group of fields. */
struct qdp_bytes {
    const qdp_bytes_ops *ops;
    qdp_bytes *inner; /* the stream that it reads and retains, or NULL */
    int64_t size;     /* -1 if unknown */
    bool seekable;    /* implies a known size */
    bool inflated;    /* it is decompressed on the way */
    bool remote;      /* each read is a request over a network */
    int64_t bound;    /* if not 0, the most that a stream of unknown size can hold */

    int64_t position; /* of the next read; that of a seekable stream may simply be set */
    int other_owners;
    uint8_t *peeked; /* a copy of the stream's bytes from `peeked_first` to `peeked_end` */
    int64_t peeked_first, peeked_end;
};

/* Opens a local file, a pipe, or "-" for standard input. It does not undo gzip. */
qdp_status qdp_bytes_open_file(const char *path, qdp_bytes **out, qdp_error *err);
/* Makes a stream of a range of a seekable stream, which it retains. */
qdp_status qdp_bytes_slice(qdp_bytes *whole, int64_t offset, int64_t size, qdp_bytes **out,
                           qdp_error *err);
/* If the stream starts as gzip does, replaces *bytes with what it inflates to. */
qdp_status qdp_bytes_gunzip(qdp_bytes **bytes, qdp_error *err);
/* Inflates a raw deflate stream, which it retains. The result must be `size` bytes long and have
 * the CRC-32 `crc`. */
qdp_status qdp_bytes_inflate(qdp_bytes *packed, int64_t size, uint32_t crc, qdp_bytes **out,
                             qdp_error *err);
/* Unless the stream is seekable, replaces *bytes with a copy in an unnamed temporary file. */
qdp_status qdp_bytes_make_seekable(qdp_bytes **bytes, qdp_error *err);
qdp_bytes *qdp_bytes_retain(qdp_bytes *bytes);
void qdp_bytes_release(qdp_bytes *bytes);

/* `*got` is below `size` only at the end. Large reads of a seekable stream use all threads. */
qdp_status qdp_bytes_read(qdp_bytes *bytes, void *into, size_t size, size_t *got, qdp_error *err);
/* Like qdp_bytes_read, but an early end is an error. */
qdp_status qdp_bytes_read_exactly(qdp_bytes *bytes, void *into, size_t size, qdp_error *err);
/* The same, for a parser that makes many small reads. It fetches a block at a time. */
qdp_status qdp_bytes_read_small(qdp_bytes *bytes, void *into, int64_t size, qdp_error *err);
/* Shows the next bytes without using them up. `*data` is valid until the next call. */
qdp_status qdp_bytes_peek(qdp_bytes *bytes, size_t size, const uint8_t **data, size_t *got,
                          qdp_error *err);
/* A stream that is not seekable only goes forward. */
qdp_status qdp_bytes_seek(qdp_bytes *bytes, int64_t position, qdp_error *err);
/* Reads a whole range of a seekable stream. It leaves the position alone, and is thread-safe. */
qdp_status qdp_bytes_read_at(qdp_bytes *bytes, int64_t offset, void *into, size_t size,
                             qdp_error *err);
/* Like qdp_bytes_read_at, but into device memory that the work has declared. */
qdp_status qdp_bytes_upload(qdp_bytes *bytes, int64_t offset, struct qdp_work *work, void *into,
                            size_t size, qdp_error *err);
/* Reads the rest of the stream, and gives its CRC-32. */
qdp_status qdp_bytes_crc(qdp_bytes *bytes, uint32_t *crc, qdp_error *err);
/* Fails if fewer than `size` bytes are known to be left. Readers call it before they trust a size
 * from a header. */
qdp_status qdp_bytes_expect(const qdp_bytes *bytes, double size, qdp_error *err);
/* Fails if `packed` bytes that inflate to `inflated` pass the limits in io/file_limits.h. */
qdp_status qdp_refuse_bomb(int64_t inflated, int64_t packed, qdp_error *err);

static inline bool qdp_starts_with(const void *data, size_t size, const char *prefix) {
    return size >= strlen(prefix) && memcmp(data, prefix, strlen(prefix)) == 0;
}
