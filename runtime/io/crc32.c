#include "io/crc32.h"

#include <libdeflate.h>
#include <zlib.h>

#include "base/threads.h"

enum { LEAST_PIECE = 1 << 20, MOST_PIECES = 32 };

typedef struct {
    const uint8_t *data;
    int64_t size, piece;
    uint32_t crcs[MOST_PIECES];
} checksum;

static int64_t piece_size(const checksum *c, int64_t index) {
    return qdp_least(c->piece, c->size - index * c->piece);
}

static void sum_piece(void *context, int64_t index, int slot) {
    (void)slot;
    checksum *c = context;
    c->crcs[index] = libdeflate_crc32(0, c->data + index * c->piece, (size_t)piece_size(c, index));
}

uint32_t qdp_crc32(uint32_t crc, const void *data, size_t size) {
    if (size == 0) return crc;
    if (size <= LEAST_PIECE) return libdeflate_crc32(crc, data, size);
    checksum c = {.data = data, .size = (int64_t)size};
    c.piece = qdp_most(LEAST_PIECE, c.size / MOST_PIECES + 1);
    const int64_t pieces = (c.size + c.piece - 1) / c.piece;
    qdp_parallel_for(pieces, sum_piece, &c);
    for (int64_t i = 0; i < pieces; i++)
        crc = (uint32_t)crc32_combine(crc, c.crcs[i], piece_size(&c, i));
    return crc;
}
