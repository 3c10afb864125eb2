/* A staged copy is cut into blocks. Each block goes through one slot of the ring, in one transfer.
 * The threads share out a block in pieces, and go on to the next without waiting for each other.
 *
 * A GPU reads lines that are still in a core's private cache at under half the link's rate, and
 * slows the next stores to them too. So an upload either uses non-temporal stores, or holds each
 * block back until later ones have pushed it out into the shared cache. */
#include "core/staging.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/bulk_copy.h"
#include "base/errors.h"
#include "base/simd.h"
#include "base/threads.h"
#include "core/internal.h"

enum {
    SLOTS = 6,
    SLOT_BYTES = QDP_STAGING_BYTES / SLOTS,
    HELD_BLOCKS = 3,
    SMALLEST_BLOCK = 256 << 10,
    SMALL_UPLOAD = 256 << 10,
    PIECE_UP = 128 << 10,
    PIECE_DOWN = 512 << 10, /* threads that first touch the same pages slow each other down */
    MOST_THREADS = 16,
    UPLOADS_A_TRIAL = 8,
    SPIN_MICROSECONDS = 1000,
    NAP_MICROSECONDS = 100,
};

typedef struct {
    qdp_buffer *memory;
    qdp_fence *in_flight;
} slot;

typedef struct qdp_ring {
    slot slots[SLOTS];
    size_t oldest;             /* the slot of the next staged_copy's first block */
    double seconds_a_block[2]; /* in the latest long uploads, by their `past_cache` */
    unsigned long_uploads;
    struct qdp_ring *next;
} ring;

static ring *idle_rings[QDP_MAX_DEVICES]; /* guarded by the core's lock */

/* The progress of one slot. Each count says that the slot's blocks below it have reached a stage.
 */
typedef struct {
    _Alignas(64) atomic_size_t due;    /* the transfer that comes before the copy is enqueued */
    atomic_size_t open;                /* that transfer is done, so the threads may copy */
    atomic_size_t full;                /* the threads have copied all of it */
    _Alignas(64) atomic_size_t copied; /* the bytes of the open block that are done */
} slot_progress;

typedef struct {
    qdp_work *work;
    ring *ring;
    bool up, past_cache, simple;
    char *to;
    qdp_filler *fill; /* if set, `from` is its context */
    const char *from;
    size_t bytes, block_bytes, piece_bytes, blocks;
    size_t held;        /* a block is uploaded once this many later ones are full */
    double round_ended; /* when the first slot came round again */
    qdp_error *err;     /* written by the first thread that fails */
    _Atomic qdp_status status;
    _Alignas(64) atomic_size_t next_offset;
    slot_progress slots[SLOTS];
} staged_copy;

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

static slot *slot_of(const staged_copy *p, size_t block) {
    return &p->ring->slots[(p->ring->oldest + block) % SLOTS];
}

static size_t bytes_of(const staged_copy *p, size_t block) {
    return least(p->block_bytes, p->bytes - block * p->block_bytes);
}

/* Waits until the GPU is done with the slot, whose memory is allocated on first use. */
static qdp_status wait_for_slot(slot *s, qdp_error *err) {
    qdp_fence_spin(s->in_flight, SPIN_MICROSECONDS * 1e-6); /* a sleep would last most of a block */
    QDP_TRY(qdp_fence_wait(s->in_flight, NULL, err));
    qdp_fence_release(s->in_flight);
    s->in_flight = NULL;
    if (s->memory) return QDP_OK;
    return qdp_buffer_internal(qdp_cpu(), SLOT_BYTES, true, &s->memory, err);
}

/* Enqueues a block's transfer between its slot and the GPU. The slot has been waited for. */
static qdp_status enqueue_transfer(const staged_copy *p, size_t block, qdp_error *err) {
    qdp_device *device = p->work->device;
    const qdp_stream_ref *stream = &p->work->stream_ref;
    slot *s = slot_of(p, block);
    void *pinned = s->memory->layout.data;
    const size_t offset = block * p->block_bytes;
    QDP_TRY(qdp_work_transfer(p->work, p->up ? p->to + offset : pinned,
                              p->up ? pinned : p->from + offset, bytes_of(p, block), err));
    qdp_lock();
    const qdp_status status = qdp_fence_record_locked(stream, &s->in_flight, err);
    qdp_unlock();
    if (status != QDP_OK) device->backend->queue_drain(device->context, stream->queue);
    return status;
}

/* Waits until another thread has brought `count` past the block, or has failed. */
static qdp_status wait_for_count(const staged_copy *p, const atomic_size_t *count, size_t block,
                                 qdp_error *err) {
    for (const double start = *count > block ? 0 : qdp_now(); *count <= block;) {
        if (p->status != QDP_OK) return p->status;
        if (qdp_now() - start < SPIN_MICROSECONDS * 1e-6) {
            sched_yield();
        } else {
            QDP_TRY(qdp_check_interrupt(err));
            usleep(NAP_MICROSECONDS);
        }
    }
    return QDP_OK;
}

/* Gives a block's slot to the GPU, to empty it or to fill it anew. */
static qdp_status hand_to_gpu(staged_copy *p, size_t block, qdp_error *err) {
    slot_progress *counts = &p->slots[block % SLOTS];
    QDP_TRY(wait_for_count(p, &counts->full, block, err));
    if (p->up) QDP_TRY(enqueue_transfer(p, block, err));
    else if (block + SLOTS < p->blocks) QDP_TRY(enqueue_transfer(p, block + SLOTS, err));
    counts->due = block + SLOTS + 1;
    return QDP_OK;
}

/* The thread with a block's first piece opens the slot. The last one to finish hands a block on. */
static qdp_status move_piece(staged_copy *p, size_t offset, qdp_error *err) {
    const size_t block = offset / p->block_bytes, within = offset % p->block_bytes;
    const size_t bytes = least(p->piece_bytes, p->bytes - offset);
    slot *s = slot_of(p, block);
    slot_progress *counts = &p->slots[block % SLOTS];
    if (within == 0) {
        QDP_TRY(wait_for_count(p, &counts->due, block, err));
        QDP_TRY(wait_for_slot(s, err));
        if (block == SLOTS) p->round_ended = qdp_now();
        counts->copied = 0;
        counts->open = block + 1;
    }
    QDP_TRY(wait_for_count(p, &counts->open, block, err));
    char *pinned = (char *)s->memory->layout.data + within;
    if (!p->up) memcpy(p->to + offset, pinned, bytes);
    else if (p->fill) QDP_TRY(p->fill(p->from, offset, pinned, bytes, err));
    else if (p->simple && bytes % 64 == 0)
        qdp_stream_copy(pinned, p->from + offset, bytes), qdp_stream_fence();
    else if (p->past_cache) qdp_bulk_copy(pinned, p->from + offset, bytes);
    else memcpy(pinned, p->from + offset, bytes);
    if (atomic_fetch_add(&counts->copied, bytes) + bytes < bytes_of(p, block)) return QDP_OK;
    counts->full = block + 1;
    return block < p->held ? QDP_OK : hand_to_gpu(p, block - p->held, err);
}

static void move_pieces(void *context, int64_t thread, int pool_slot) {
    (void)thread, (void)pool_slot;
    staged_copy *p = context;
    qdp_error err;
    while (p->status == QDP_OK) {
        const size_t offset = atomic_fetch_add(&p->next_offset, p->piece_bytes);
        if (offset >= p->bytes) return;
        qdp_status status = move_piece(p, offset, &err), none = QDP_OK;
        if (status != QDP_OK && atomic_compare_exchange_strong(&p->status, &none, status))
            qdp_fail_again(p->err, &err);
    }
}

static qdp_status move_blocks(staged_copy *p) {
    p->block_bytes = SLOT_BYTES;
    while (p->block_bytes > SMALLEST_BLOCK && p->bytes <= p->block_bytes / 2 * SLOTS)
        p->block_bytes /= 2;
    p->piece_bytes = least(p->up ? PIECE_UP : PIECE_DOWN, p->block_bytes);
    p->blocks = (p->bytes + p->block_bytes - 1) / p->block_bytes;
    p->held = p->up && !p->past_cache ? least(HELD_BLOCKS, p->blocks) : 0;
    for (size_t block = 0; block < least(SLOTS, p->blocks); block++) {
        if (!p->up) {
            QDP_TRY(wait_for_slot(slot_of(p, block), p->err));
            QDP_TRY(enqueue_transfer(p, block, p->err));
        }
        p->slots[block].due = block + 1;
    }
    const size_t pieces = (p->bytes + p->piece_bytes - 1) / p->piece_bytes;
    qdp_parallel_for((int64_t)least(pieces, MOST_THREADS), move_pieces, p);
    QDP_TRY(p->status);
    for (size_t block = p->blocks - p->held; block < p->blocks; block++)
        QDP_TRY(hand_to_gpu(p, block, p->err));
    return QDP_OK;
}

/* Plain stores spare the host's memory, and win in a long upload where that is slow and the cores
 * are many. It depends on the host's block too, so now and then the slower way is tried. */
static qdp_status upload(staged_copy *p) {
    ring *r = p->ring;
    p->past_cache = true;
    const char *way = getenv("QDP_STAGING"); /* for comparing the ways on one host */
    if (way && strcmp(way, "timed") != 0) {
        p->simple = !strcmp(way, "simple");
        if (!strcmp(way, "plain")) p->past_cache = false;
        if (!strcmp(way, "long")) p->past_cache = p->bytes < QDP_LONG_UPLOAD;
        return move_blocks(p);
    }
    if (p->bytes < QDP_LONG_UPLOAD) return move_blocks(p);
    const bool trial = ++r->long_uploads % UPLOADS_A_TRIAL == 0;
    p->past_cache = (r->seconds_a_block[true] <= r->seconds_a_block[false]) != trial;
    QDP_TRY(move_blocks(p));
    r->seconds_a_block[p->past_cache] = (qdp_now() - p->round_ended) / (double)(p->blocks - SLOTS);
    return QDP_OK;
}

/* Whether the stream can take the ring without waiting for another stream's transfers. */
static bool is_free_for_locked(const ring *r, uint64_t stream_id) {
    for (const slot *s = r->slots; s < r->slots + SLOTS; s++)
        if (s->in_flight && !s->in_flight->done && s->in_flight->stream_id != stream_id)
            return false;
    return true;
}

static qdp_status run_on_ring(staged_copy *p) {
    qdp_device *device = p->work->device;
    qdp_lock();
    qdp_poll_locked(device, NULL);
    ring **link = &idle_rings[device->index];
    while (*link && !is_free_for_locked(*link, p->work->stream_ref.id)) link = &(*link)->next;
    p->ring = *link;
    if (p->ring) *link = p->ring->next;
    qdp_unlock();
    if (!p->ring) p->ring = calloc(1, sizeof *p->ring);
    if (!p->ring) return qdp_no_host_memory(p->err);

    const qdp_status status = p->up && !p->fill ? upload(p) : move_blocks(p);
    p->ring->oldest = (p->ring->oldest + p->blocks) % SLOTS;

    qdp_lock();
    p->ring->next = idle_rings[device->index];
    idle_rings[device->index] = p->ring;
    qdp_unlock();
    return status;
}

qdp_status qdp_stage_up(qdp_work *work, void *device, const void *host, size_t bytes,
                        qdp_error *err) {
    if (bytes <= SMALL_UPLOAD) { /* bypasses the ring, so that the call waits for no slot */
        void *pinned = NULL;
        QDP_TRY(qdp_work_host_copy(work, host, bytes, &pinned, err));
        return qdp_work_transfer(work, device, pinned, bytes, err);
    }
    return run_on_ring(&(staged_copy){
        .work = work, .up = true, .to = device, .from = host, .bytes = bytes, .err = err});
}

qdp_status qdp_stage_filled(qdp_work *work, void *device, qdp_filler *fill, const void *context,
                            size_t bytes, qdp_error *err) {
    return run_on_ring(&(staged_copy){.work = work,
                                      .up = true,
                                      .to = device,
                                      .fill = fill,
                                      .from = context,
                                      .bytes = bytes,
                                      .err = err});
}

qdp_status qdp_stage_down(qdp_work *work, void *host, const void *device, size_t bytes,
                          qdp_error *err) {
    return run_on_ring(
        &(staged_copy){.work = work, .to = host, .from = device, .bytes = bytes, .err = err});
}

void qdp_staging_trim(qdp_device *device) {
    ring *unused = NULL;
    qdp_lock();
    for (ring **link = &idle_rings[device->index], *r; (r = *link);) {
        if (!is_free_for_locked(r, UINT64_MAX)) {
            link = &r->next;
            continue;
        }
        *link = r->next;
        r->next = unused;
        unused = r;
    }
    qdp_unlock();
    for (ring *next; unused; unused = next) {
        next = unused->next;
        for (slot *s = unused->slots; s < unused->slots + SLOTS; s++) {
            qdp_fence_release(s->in_flight);
            qdp_buffer_release(s->memory);
        }
        free(unused);
    }
}
