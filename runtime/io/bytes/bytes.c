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
enum { PIECES_A_THREAD = 16 };

qdp_bytes *qdp_bytes_retain(qdp_bytes *bytes) {
    bytes->other_owners++;
    return bytes;
}

void qdp_bytes_release(qdp_bytes *bytes) {
    if (!bytes || bytes->other_owners-- > 0) return;
    if (bytes->ops->close) bytes->ops->close(bytes);
    qdp_bytes_release(bytes->inner);
    free(bytes->ahead);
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

/* Reads what lies after the peeked bytes. */
static qdp_status read_fresh(qdp_bytes *bytes, uint8_t *into, size_t size, size_t *got,
                             qdp_error *err) {
    const int64_t offset = bytes->position + (int64_t)(bytes->ahead_end - bytes->ahead_first);
    if (!bytes->seekable) return fill(bytes, offset, into, size, got, err);
    *got = (size_t)qdp_most(0, qdp_least((int64_t)size, bytes->size - offset));
    return *got ? qdp_bytes_read_at(bytes, offset, into, *got, err) : QDP_OK;
}

qdp_status qdp_bytes_read(qdp_bytes *bytes, void *into, size_t size, size_t *got, qdp_error *err) {
    size_t held = bytes->ahead_end - bytes->ahead_first, fresh = 0;
    if (held > size) held = size;
    if (held) memcpy(into, bytes->ahead + bytes->ahead_first, held);
    if (held < size) QDP_TRY(read_fresh(bytes, (uint8_t *)into + held, size - held, &fresh, err));
    bytes->ahead_first += held;
    bytes->position += (int64_t)(held + fresh);
    *got = held + fresh;
    return QDP_OK;
}

qdp_status qdp_bytes_read_exactly(qdp_bytes *bytes, void *into, size_t size, qdp_error *err) {
    size_t got;
    QDP_TRY(qdp_bytes_read(bytes, into, size, &got, err));
    return got == size ? QDP_OK : cut_short(err);
}

qdp_status qdp_bytes_peek(qdp_bytes *bytes, size_t size, const uint8_t **data, size_t *got,
                          qdp_error *err) {
    size_t held = bytes->ahead_end - bytes->ahead_first;
    if (held < size) {
        uint8_t *ahead = malloc(size);
        if (!ahead) return qdp_no_host_memory(err);
        if (held) memcpy(ahead, bytes->ahead + bytes->ahead_first, held);
        free(bytes->ahead);
        bytes->ahead = ahead;
        bytes->ahead_first = 0;
        bytes->ahead_end = held;
        size_t fresh;
        QDP_TRY(read_fresh(bytes, ahead + held, size - held, &fresh, err));
        bytes->ahead_end = held += fresh;
    }
    *data = bytes->ahead ? bytes->ahead + bytes->ahead_first : NULL;
    *got = held < size ? held : size;
    return QDP_OK;
}

qdp_status qdp_bytes_seek(qdp_bytes *bytes, int64_t position, qdp_error *err) {
    if (bytes->seekable) {
        bytes->ahead_first = bytes->ahead_end;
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
