/* Byte streams that decompress another: gzip, and a zip member's raw deflate. */
#include <stdlib.h>
#include <zlib.h>

#include "io/bytes/bytes.h"
#include "io/crc32.h"
#include "io/file_limits.h"

enum { MOST_STEP = 1 << 20, GZIP_WINDOW = MAX_WBITS + 16, RAW_WINDOW = -MAX_WBITS };

typedef struct {
    qdp_bytes base;
    z_stream z;
    bool gzip, between_members, ended;
    uint32_t crc, expected_crc; /* for raw deflate; zlib checks gzip's own */
    int64_t checked;            /* a bomb is not looked for again until this much is inflated */
    uint8_t input[64 << 10];
} inflater;

qdp_status qdp_refuse_bomb(int64_t inflated, int64_t packed, qdp_error *err) {
    if (inflated <= QDP_BOMB_BYTES || inflated / QDP_BOMB_RATIO <= packed) return QDP_OK;
    return qdp_fail(err, QDP_EDATA,
                    "refused as a compression bomb: %s inflate to %s, over the limit of %d to 1; "
                    "if the data is real, store it uncompressed",
                    qdp_format_size((double)packed).text, qdp_format_size((double)inflated).text,
                    QDP_BOMB_RATIO);
}

/* Calls inflate once, on the input that is at hand. That may give no output. */
static qdp_status inflate_once(inflater *self, qdp_error *err) {
    z_stream *z = &self->z;
    if (self->between_members) { /* gzip files may be joined, and padded with zeros */
        for (; z->avail_in > 0 && *z->next_in == 0; z->avail_in--) z->next_in++;
        if (z->avail_in == 0) return QDP_OK;
        self->between_members = false;
        inflateReset(z);
    }
    switch (inflate(z, Z_NO_FLUSH)) {
    case Z_OK: return QDP_OK;
    case Z_STREAM_END:
        self->between_members = self->gzip;
        self->ended = !self->gzip;
        return QDP_OK;
    case Z_MEM_ERROR: return qdp_no_host_memory(err);
    case Z_BUF_ERROR: return qdp_fail(err, QDP_EDATA, "the compressed data is cut short");
    default:
        return qdp_fail(err, QDP_EDATA, "the compressed data is damaged: %s",
                        z->msg ? z->msg : "it needs a dictionary");
    }
}

static qdp_status step(inflater *self, qdp_error *err) {
    if (self->z.avail_in == 0) {
        size_t got;
        QDP_TRY(qdp_check_interrupt(err));
        QDP_TRY(qdp_bytes_read(self->base.inner, self->input, sizeof self->input, &got, err));
        self->z.next_in = self->input;
        self->z.avail_in = (uInt)got;
        self->ended = got == 0 && self->between_members;
    }
    return inflate_once(self, err);
}

/* Inflates on from where `scout` stands and drops the output, until the ratio is an ordinary one or
 * the stream is known for a bomb. Damaged data is left for the real read to report. */
static qdp_status run_scout(inflater *scout, const uint8_t *ahead, size_t size, int64_t *total,
                            qdp_error *err) {
    z_stream *z = &scout->z;
    int64_t given = scout->base.inner->position;
    inflateValidate(z, 0);
    while (*total / QDP_BOMB_RATIO > given - z->avail_in) {
        QDP_TRY(qdp_check_interrupt(err));
        QDP_TRY(qdp_refuse_bomb(*total, given - z->avail_in, err));
        if (z->avail_in == 0) {
            if (size == 0) break;
            z->next_in = (Bytef *)ahead;
            z->avail_in = (uInt)size;
            given += (int64_t)size;
            size = 0;
        }
        z->next_out = scout->input;
        z->avail_out = sizeof scout->input;
        if (inflate_once(scout, NULL) != QDP_OK) break;
        *total += (int64_t)sizeof scout->input - z->avail_out;
    }
    return QDP_OK;
}

/* A reader may need minutes to parse or copy all that a gzip file is allowed to inflate to. So once
 * a stream starts as a bomb does, a copy of the inflater runs ahead to see whether it is one. */
static qdp_status look_ahead(inflater *self, int64_t total, qdp_error *err) {
    qdp_bytes *packed = self->base.inner;
    if (total < self->checked || total / QDP_BOMB_RATIO <= packed->position - self->z.avail_in)
        return QDP_OK;
    const uint8_t *ahead;
    size_t size;
    QDP_TRY(qdp_bytes_peek(packed, QDP_BOMB_BYTES / QDP_BOMB_RATIO, &ahead, &size, err));
    self->checked = 2 * total;
    if ((packed->position + (int64_t)size) * QDP_DEFLATE_RATIO < QDP_BOMB_BYTES) return QDP_OK;
    inflater *scout = malloc(sizeof *scout);
    if (!scout) return qdp_no_host_memory(err);
    *scout = *self;
    qdp_status status = inflateCopy(&scout->z, &self->z) == Z_OK ? QDP_OK : qdp_no_host_memory(err);
    if (status == QDP_OK) {
        status = run_scout(scout, ahead, size, &total, err);
        inflateEnd(&scout->z);
    }
    self->checked = qdp_most(self->checked, total);
    free(scout);
    return status;
}

static qdp_status check_member(inflater *self, const void *data, size_t got, int64_t total,
                               qdp_error *err) {
    self->crc = qdp_crc32(self->crc, data, got);
    if (total > self->base.size || (self->ended && total < self->base.size))
        return qdp_fail(err, QDP_EDATA, "it inflates to %s than the archive says",
                        total > self->base.size ? "more" : "less");
    if (self->ended && self->crc != self->expected_crc)
        return qdp_fail(err, QDP_EDATA, "the data is damaged: its checksum does not match");
    return QDP_OK;
}

static qdp_status read_inflated(qdp_bytes *bytes, int64_t offset, void *into, size_t size,
                                size_t *got, qdp_error *err) {
    inflater *self = (inflater *)bytes;
    const uInt room = (uInt)qdp_least((int64_t)size, MOST_STEP);
    self->z.next_out = into;
    self->z.avail_out = room;
    while (!self->ended && self->z.avail_out == room) QDP_TRY(step(self, err));
    *got = room - self->z.avail_out;
    const int64_t total = offset + (int64_t)*got;
    if (!self->gzip) return check_member(self, into, *got, total, err);
    QDP_TRY(qdp_refuse_bomb(total, self->base.inner->position, err));
    return look_ahead(self, total, err);
}

static void close_inflater(qdp_bytes *bytes) { inflateEnd(&((inflater *)bytes)->z); }

static inflater *new_inflater(qdp_bytes *packed, int window) {
    static const qdp_bytes_ops ops = {read_inflated, close_inflater};
    inflater *self = calloc(1, sizeof *self);
    if (!self || inflateInit2(&self->z, window) != Z_OK) {
        free(self);
        return NULL;
    }
    self->base = (qdp_bytes){.ops = &ops, .size = -1, .inflated = true};
    self->base.inner = qdp_bytes_retain(packed);
    self->checked = MOST_STEP;
    self->gzip = window == GZIP_WINDOW;
    return self;
}

qdp_status qdp_bytes_gunzip(qdp_bytes **bytes, qdp_error *err) {
    const uint8_t *start;
    size_t got;
    QDP_TRY(qdp_bytes_peek(*bytes, 4, &start, &got, err));
    if (got < 4 || start[0] != 0x1f || start[1] != 0x8b || start[2] != Z_DEFLATED || start[3] >> 5)
        return QDP_OK;
    inflater *self = new_inflater(*bytes, GZIP_WINDOW);
    if (!self) return qdp_no_host_memory(err);
    if ((*bytes)->size > 0) self->base.bound = (*bytes)->size * QDP_DEFLATE_RATIO;
    qdp_bytes_release(*bytes);
    *bytes = &self->base;
    return QDP_OK;
}

qdp_status qdp_bytes_inflate(qdp_bytes *packed, int64_t size, uint32_t crc, qdp_bytes **out,
                             qdp_error *err) {
    if (size < 0 || size / QDP_DEFLATE_RATIO > packed->size)
        return qdp_fail(err, QDP_EDATA,
                        "the archive claims more than its compressed data can hold");
    QDP_TRY(qdp_refuse_bomb(size, packed->size, err));
    inflater *self = new_inflater(packed, RAW_WINDOW);
    if (!self) return qdp_no_host_memory(err);
    self->base.size = size;
    self->expected_crc = crc;
    *out = &self->base;
    return QDP_OK;
}
