/* What all byte streams share: the position, peeking, and large reads on many threads. */
#include "io/bytes/bytes.h"

#include <stdlib.h>
#include <string.h>

#include "base/threads.h"
#include "core/staging.h"
#include "io/crc32.h"
#include "io/file_limits.h"
#include "io/parallel.h"

enum { LEAST_PIECE = 64 << 10, LEAST_REMOTE_PIECE = 1 << 20, MOST_PIECE = 8 << 20 };
enum { PIECES_A_THREAD = 16, SMALL_READ_BLOCK = 32 << 10 };

qdp_bytes *qdp_bytes_retain(qdp_bytes *bytes) {
    bytes->other_owners++;
    return bytes;
}

void qdp_bytes_release(qdp_bytes *bytes) {
    if (!bytes || bytes->other_owners-- > 0) return;
    if (bytes->ops->close) bytes->ops->close(bytes);
    qdp_bytes_release(bytes->inner);
    free(bytes->peeked);
    free(bytes);
}

static qdp_status cut_short(qdp_error *err) {
    return qdp_fail(err, QDP_EDATA, "the file is cut short: it is shorter than its header says");
}

/* Repeats the stream's own read until `size` bytes have come, or the end. */
static qdp_status fill(qdp_bytes *bytes, int64_t offset, uint8_t *into, size_t size, size_t *got,
                       qdp_error *err) {
    for (*got = 0; *got < size;) {
        size_t more = 0;
        QDP_TRY(
            bytes->ops->read(bytes, offset + (int64_t)*got, into + *got, size - *got, &more, err));
        if (more == 0) break;
        *got += more;
    }
    return QDP_OK;
}

typedef struct {
    qdp_bytes *bytes;
    uint8_t *into;
    int64_t offset, size, piece;
} range;

static qdp_status read_within(const void *context, size_t start, void *into, size_t size,
                              qdp_error *err) {
    const range *r = context;
    if (start > 0) QDP_TRY(qdp_check_interrupt(err));
    size_t got;
    QDP_TRY(fill(r->bytes, r->offset + (int64_t)start, into, size, &got, err));
    return got == size ? QDP_OK : qdp_fail(err, QDP_EIO, "the file shrank while it was read");
}

static qdp_status read_piece(void *context, int64_t index, qdp_error *err) {
    const range *r = context;
    const int64_t start = index * r->piece;
    return read_within(r, (size_t)start, r->into + start,
                       (size_t)qdp_least(r->piece, r->size - start), err);
}

static bool holds(const qdp_bytes *bytes, int64_t offset, size_t size) {
    return offset >= 0 && offset <= bytes->size && size <= (uint64_t)(bytes->size - offset);
}

qdp_status qdp_bytes_upload(qdp_bytes *bytes, int64_t offset, qdp_work *work, void *into,
                            size_t size, qdp_error *err) {
    if (!holds(bytes, offset, size)) return cut_short(err);
    const range r = {.bytes = bytes, .offset = offset};
    return qdp_stage_filled(work, into, read_within, &r, size, err);
}

qdp_status qdp_bytes_read_at(qdp_bytes *bytes, int64_t offset, void *into, size_t size,
                             qdp_error *err) {
    if (!holds(bytes, offset, size)) return cut_short(err);
    if (size == 0) return QDP_OK;
    range r = {.bytes = bytes, .into = into, .offset = offset, .size = (int64_t)size};
    /* Each thread gets many pieces, so that all threads finish at about the same time. */
    const int64_t share = r.size / (PIECES_A_THREAD * (int64_t)qdp_thread_count());
    const int64_t least = bytes->remote ? LEAST_REMOTE_PIECE : LEAST_PIECE;
    r.piece = qdp_least(MOST_PIECE, qdp_most(1, share / least) * least);
    return qdp_parallel_try((r.size + r.piece - 1) / r.piece, read_piece, &r, err);
}

/* Returns how many of the next bytes have been peeked at. */
static size_t held_bytes(const qdp_bytes *bytes) {
    const bool within =
        bytes->position >= bytes->peeked_first && bytes->position < bytes->peeked_end;
    return within ? (size_t)(bytes->peeked_end - bytes->position) : 0;
}

/* Copies the next bytes, first those that were peeked at. It leaves the position alone. */
static qdp_status copy_next(qdp_bytes *bytes, uint8_t *into, size_t size, size_t *got,
                            qdp_error *err) {
    const size_t held = *got = held_bytes(bytes) < size ? held_bytes(bytes) : size;
    if (held) memcpy(into, bytes->peeked + (bytes->position - bytes->peeked_first), held);
    const int64_t offset = bytes->position + (int64_t)held;
    size_t fresh = 0;
    if (held < size && !bytes->seekable) {
        QDP_TRY(fill(bytes, offset, into + held, size - held, &fresh, err));
    } else if (held < size && holds(bytes, offset, 1)) {
        fresh = (size_t)qdp_least((int64_t)(size - held), bytes->size - offset);
        QDP_TRY(qdp_bytes_read_at(bytes, offset, into + held, fresh, err));
    }
    *got += fresh;
    return QDP_OK;
}

qdp_status qdp_bytes_read(qdp_bytes *bytes, void *into, size_t size, size_t *got, qdp_error *err) {
    QDP_TRY(copy_next(bytes, into, size, got, err));
    bytes->position += (int64_t)*got;
    return QDP_OK;
}

qdp_status qdp_bytes_read_exactly(qdp_bytes *bytes, void *into, size_t size, qdp_error *err) {
    size_t got;
    QDP_TRY(qdp_bytes_read(bytes, into, size, &got, err));
    return got == size ? QDP_OK : cut_short(err);
}

static qdp_status fetch(qdp_bytes *bytes, size_t size, qdp_error *err) {
    uint8_t *block = malloc(size);
    if (!block) return qdp_no_host_memory(err);
    size_t got = 0;
    const qdp_status status = copy_next(bytes, block, size, &got, err);
    free(bytes->peeked);
    bytes->peeked = block;
    bytes->peeked_first = bytes->position;
    bytes->peeked_end = bytes->position + (int64_t)got;
    return status;
}

qdp_status qdp_bytes_peek(qdp_bytes *bytes, size_t size, const uint8_t **data, size_t *got,
                          qdp_error *err) {
    if (held_bytes(bytes) < size) QDP_TRY(fetch(bytes, size, err));
    *data = bytes->peeked + (bytes->position - bytes->peeked_first);
    *got = held_bytes(bytes) < size ? held_bytes(bytes) : size;
    return QDP_OK;
}

qdp_status qdp_bytes_read_small(qdp_bytes *bytes, void *into, int64_t size, qdp_error *err) {
    if (held_bytes(bytes) < (size_t)size) {
        QDP_TRY(qdp_check_interrupt(err));
        QDP_TRY(fetch(bytes, SMALL_READ_BLOCK, err));
    }
    return qdp_bytes_read_exactly(bytes, into, (size_t)size, err);
}

qdp_status qdp_bytes_seek(qdp_bytes *bytes, int64_t position, qdp_error *err) {
    if (bytes->seekable) {
        bytes->position = position;
        return QDP_OK;
    }
    if (position < bytes->position)
        return qdp_fail(err, QDP_EINVAL, "a pipe or a compressed stream cannot be read backwards");
    uint8_t passed[32 << 10];
    while (bytes->position < position) {
        const int64_t size = qdp_least(sizeof passed, position - bytes->position);
        QDP_TRY(qdp_bytes_read_exactly(bytes, passed, (size_t)size, err));
    }
    return QDP_OK;
}

qdp_status qdp_bytes_crc(qdp_bytes *bytes, uint32_t *crc, qdp_error *err) {
    const size_t size =
        (size_t)(bytes->size < 0 ? MOST_PIECE : qdp_least(bytes->size + 1, MOST_PIECE));
    uint8_t *block = malloc(size);
    if (!block) return qdp_no_host_memory(err);
    qdp_status status = QDP_OK;
    *crc = 0;
    for (size_t got = size; status == QDP_OK && got == size;) {
        status = qdp_bytes_read(bytes, block, size, &got, err);
        if (status == QDP_OK) *crc = qdp_crc32(*crc, block, got);
    }
    free(block);
    return status;
}

qdp_status qdp_bytes_expect(const qdp_bytes *bytes, double size, qdp_error *err) {
    if (bytes->size < 0 && !bytes->bound) return QDP_OK;
    const int64_t left = (bytes->size < 0 ? bytes->bound : bytes->size) - bytes->position;
    const bool gzip = bytes->inflated && bytes->size < 0;
    if (size <= (double)left)
        return gzip ? qdp_refuse_bomb((int64_t)size, bytes->bound / QDP_DEFLATE_RATIO, err)
                    : QDP_OK;
    return qdp_fail(err, QDP_EDATA,
                    "the file is shorter than its header says: %.0f bytes should follow, but "
                    "%s%.0f do",
                    size, bytes->size < 0 ? "at most " : "only ", (double)qdp_most(0, left));
}
