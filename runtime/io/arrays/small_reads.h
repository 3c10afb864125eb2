/* Buffers a parser's many small reads of a seekable stream. */
#ifndef QDP_IO_ARRAYS_SMALL_READS_H
#define QDP_IO_ARRAYS_SMALL_READS_H

#include <string.h>

#include "io/reader.h"

/* It starts zeroed except for `bytes`, which it borrows. */
typedef struct {
    qdp_bytes *bytes;
    int64_t position;
    int64_t start, size; /* of the block, in the stream */
    uint8_t block[32 << 10];
} qdp_small_reads;

/* Reads exactly `size` bytes at the position, and moves it past them. */
static inline qdp_status qdp_small_read(qdp_small_reads *window, void *into, int64_t size,
                                        qdp_error *err) {
    const int64_t at = window->position, left = at < 0 ? -1 : window->bytes->size - at;
    if (size > left || size > (int64_t)sizeof window->block) {
        QDP_TRY(qdp_bytes_read_at(window->bytes, at, into, (size_t)size, err));
    } else {
        if (at < window->start || at + size > window->start + window->size) {
            const int64_t filled = qdp_least(sizeof window->block, left);
            window->size = 0;
            QDP_TRY(qdp_check_interrupt(err));
            QDP_TRY(qdp_bytes_read_at(window->bytes, at, window->block, (size_t)filled, err));
            window->start = at;
            window->size = filled;
        }
        memcpy(into, window->block + (at - window->start), (size_t)size);
    }
    window->position += size;
    return QDP_OK;
}

#endif
