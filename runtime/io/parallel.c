#include "io/parallel.h"

#include <libdeflate.h>
#include <stdatomic.h>
#include <string.h>
#include <zlib.h>

#include "base/errors.h"
#include "base/threads.h"

typedef struct {
    qdp_task *task;
    void *context;
    atomic_int status;
    qdp_error *err; /* written by the thread that sets `status` */
} attempt;

static void run_task(void *context, int64_t index, int slot) {
    (void)slot;
    attempt *a = context;
    if (atomic_load_explicit(&a->status, memory_order_relaxed) != QDP_OK) return;
    qdp_error err;
    const qdp_status status = a->task(a->context, index, &err);
    int none = QDP_OK;
    if (status != QDP_OK && atomic_compare_exchange_strong(&a->status, &none, status))
        qdp_fail_again(a->err, &err);
}

qdp_status qdp_parallel_try(int64_t count, qdp_task *task, void *context, qdp_error *err) {
    if (count == 1) return task(context, 0, err);
    attempt a = {.task = task, .context = context, .status = QDP_OK, .err = err};
    qdp_parallel_for(count, run_task, &a);
    return (qdp_status)atomic_load(&a.status);
}

enum { COPIED_PIECE = 256 << 10 };

typedef struct {
    char *to;
    const char *from;
    int64_t size;
} copy;

static void copy_piece(void *context, int64_t index, int slot) {
    (void)slot;
    const copy *c = context;
    const int64_t start = index * COPIED_PIECE;
    memcpy(c->to + start, c->from + start, (size_t)qdp_least(COPIED_PIECE, c->size - start));
}

void qdp_parallel_copy(void *to, const void *from, size_t size) {
    copy c = {to, from, (int64_t)size};
    qdp_parallel_for((c.size + COPIED_PIECE - 1) / COPIED_PIECE, copy_piece, &c);
}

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
