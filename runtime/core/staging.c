/* A staged copy is cut into blocks. Each block goes through one slot of the ring, in one transfer.
 * The threads share out a block in pieces, and go on to the next without waiting for each other.
 *
 * A GPU reads lines that are still in a core's private cache at under half the link's rate, and
 * slows the next stores to them too. So a short upload uses non-temporal stores. A long one uses
 * plain stores, which spare the host's memory, and holds each block back until later ones have
 * pushed it out into the shared cache. */
#include "core/staging.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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
    SPIN_MICROSECONDS = 1000,
    NAP_MICROSECONDS = 100,
};

typedef struct {
    qdp_buffer *memory;
    qdp_fence *in_flight;
} slot;

typedef struct ring {
    slot slots[SLOTS];
    size_t oldest; /* the slot for the next copy's first block */
    struct ring *next;
} ring;

static ring *idle_rings[QDP_MAX_DEVICES]; /* guarded by the core's lock */

/* The progress of one slot. Its blocks below each count have reached that count's stage. */
typedef struct {
    _Alignas(64) atomic_size_t due;    /* the transfer that comes before the copy is enqueued */
    atomic_size_t open;                /* that transfer is done, so the threads may copy */
    atomic_size_t full;                /* the threads have copied all of it */
    _Alignas(64) atomic_size_t copied; /* the bytes of the open block that are done */
} slot_progress;

typedef struct {
    qdp_work *work;
    char *to;
    const char *from;
    size_t bytes;
    qdp_error *err;   /* written by the first thread that fails */
    qdp_filler *fill; /* NULL for a download; for an upload, `from` is its context */
    size_t held;      /* a block is uploaded once this many later ones are full */
    ring *ring;
    size_t block_bytes, piece_bytes, blocks;
    _Atomic qdp_status status;
    _Alignas(64) atomic_size_t next_offset;
    slot_progress slots[SLOTS];
} staged_copy;

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

static slot *slot_of(const staged_copy *copy, size_t block) {
    return &copy->ring->slots[(copy->ring->oldest + block) % SLOTS];
}

static size_t bytes_of(const staged_copy *copy, size_t block) {
    return least(copy->block_bytes, copy->bytes - block * copy->block_bytes);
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
static qdp_status enqueue_transfer(const staged_copy *copy, size_t block, qdp_error *err) {
    qdp_device *device = copy->work->device;
    const qdp_stream_ref *stream = &copy->work->stream_ref;
    slot *s = slot_of(copy, block);
    void *pinned = s->memory->layout.data;
    const size_t offset = block * copy->block_bytes;
    QDP_TRY(qdp_work_transfer(copy->work, copy->fill ? copy->to + offset : pinned,
                              copy->fill ? pinned : copy->from + offset, bytes_of(copy, block),
                              err));
    qdp_lock();
    const qdp_status status = qdp_fence_record_locked(stream, &s->in_flight, err);
    qdp_unlock();
    if (status != QDP_OK) device->backend->queue_drain(device->context, stream->queue);
    return status;
}

/* Waits until another thread has brought `count` past the block, or has failed. */
static qdp_status wait_for_count(const staged_copy *copy, const atomic_size_t *count, size_t block,
                                 qdp_error *err) {
    for (const double start = *count > block ? 0 : qdp_now(); *count <= block;) {
        if (copy->status != QDP_OK) return copy->status;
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
static qdp_status hand_to_gpu(staged_copy *copy, size_t block, qdp_error *err) {
    slot_progress *counts = &copy->slots[block % SLOTS];
    QDP_TRY(wait_for_count(copy, &counts->full, block, err));
    if (copy->fill) QDP_TRY(enqueue_transfer(copy, block, err));
    else if (block + SLOTS < copy->blocks) QDP_TRY(enqueue_transfer(copy, block + SLOTS, err));
    counts->due = block + SLOTS + 1;
    return QDP_OK;
}

/* The thread with a block's first piece opens the slot. The last one to finish hands a block on. */
static qdp_status move_piece(staged_copy *copy, size_t offset, qdp_error *err) {
    const size_t block = offset / copy->block_bytes, within = offset % copy->block_bytes;
    const size_t bytes = least(copy->piece_bytes, copy->bytes - offset);
    slot *s = slot_of(copy, block);
    slot_progress *counts = &copy->slots[block % SLOTS];
    if (within == 0) {
        QDP_TRY(wait_for_count(copy, &counts->due, block, err));
        QDP_TRY(wait_for_slot(s, err));
        counts->copied = 0;
        counts->open = block + 1;
    }
    QDP_TRY(wait_for_count(copy, &counts->open, block, err));
    char *pinned = (char *)s->memory->layout.data + within;
    if (copy->fill) QDP_TRY(copy->fill(copy->from, offset, pinned, bytes, err));
    else memcpy(copy->to + offset, pinned, bytes);
    if (atomic_fetch_add(&counts->copied, bytes) + bytes < bytes_of(copy, block)) return QDP_OK;
    counts->full = block + 1;
    return block < copy->held ? QDP_OK : hand_to_gpu(copy, block - copy->held, err);
}

static void move_pieces(void *context, int64_t thread, int pool_slot) {
    (void)thread, (void)pool_slot;
    staged_copy *copy = context;
    qdp_error err;
    while (copy->status == QDP_OK) {
        const size_t offset = atomic_fetch_add(&copy->next_offset, copy->piece_bytes);
        if (offset >= copy->bytes) return;
        qdp_status none = QDP_OK;
        err.status = move_piece(copy, offset, &err);
        if (err.status != QDP_OK &&
            atomic_compare_exchange_strong(&copy->status, &none, err.status))
            qdp_fail_again(copy->err, &err);
    }
}

static qdp_status move_blocks(staged_copy *copy) {
    copy->block_bytes = SLOT_BYTES;
    while (copy->block_bytes > SMALLEST_BLOCK && copy->bytes <= copy->block_bytes / 2 * SLOTS)
        copy->block_bytes /= 2;
    copy->piece_bytes = least(copy->fill ? PIECE_UP : PIECE_DOWN, copy->block_bytes);
    copy->blocks = (copy->bytes + copy->block_bytes - 1) / copy->block_bytes;
    copy->held = least(copy->held, copy->blocks);
    for (size_t block = 0; block < least(SLOTS, copy->blocks); block++) {
        if (!copy->fill) {
            QDP_TRY(wait_for_slot(slot_of(copy, block), copy->err));
            QDP_TRY(enqueue_transfer(copy, block, copy->err));
        }
        copy->slots[block].due = block + 1;
    }
    const size_t pieces = (copy->bytes + copy->piece_bytes - 1) / copy->piece_bytes;
    qdp_parallel_for((int64_t)least(pieces, MOST_THREADS), move_pieces, copy);
    QDP_TRY(copy->status);
    for (size_t block = copy->blocks - copy->held; block < copy->blocks; block++)
        QDP_TRY(hand_to_gpu(copy, block, copy->err));
    return QDP_OK;
}

static bool is_busy_elsewhere_locked(const ring *r, uint64_t stream_id) {
    for (const slot *s = r->slots; s < r->slots + SLOTS; s++)
        if (s->in_flight && !s->in_flight->done && s->in_flight->stream_id != stream_id)
            return true;
    return false;
}

/* Takes an idle ring whose transfers are done or on this stream, so that using it waits for no
 * other stream. Returns NULL if there is none. */
static ring *take_ring(qdp_device *device, uint64_t stream_id) {
    qdp_lock();
    qdp_poll_locked(device, NULL);
    ring **link = &idle_rings[device->index];
    while (*link && is_busy_elsewhere_locked(*link, stream_id)) link = &(*link)->next;
    ring *taken = *link;
    if (taken) *link = taken->next;
    qdp_unlock();
    return taken;
}

static qdp_status run_on_ring(staged_copy *copy) {
    qdp_device *device = copy->work->device;
    copy->ring = take_ring(device, copy->work->stream_ref.id);
    if (!copy->ring) copy->ring = calloc(1, sizeof *copy->ring);
    if (!copy->ring) return qdp_no_host_memory(copy->err);

    const qdp_status status = move_blocks(copy);
    copy->ring->oldest = (copy->ring->oldest + copy->blocks) % SLOTS;

    qdp_lock();
    copy->ring->next = idle_rings[device->index];
    idle_rings[device->index] = copy->ring;
    qdp_unlock();
    return status;
}

qdp_status qdp_stage_filled(qdp_work *work, void *device, qdp_filler *fill, const void *context,
                            size_t bytes, qdp_error *err) {
    return run_on_ring(
        &(staged_copy){work, device, context, bytes, err, fill, .held = HELD_BLOCKS});
}

static qdp_status fill_plainly(const void *host, size_t offset, void *into, size_t size,
                               qdp_error *err) {
    (void)err;
    memcpy(into, (const char *)host + offset, size);
    return QDP_OK;
}

static qdp_status fill_past_cache(const void *host, size_t offset, void *into, size_t size,
                                  qdp_error *err) {
    const size_t whole = size / 16 * 16;
    qdp_stream_copy(into, (const char *)host + offset, whole);
    qdp_stream_fence();
    return fill_plainly(host, offset + whole, (char *)into + whole, size - whole, err);
}

qdp_status qdp_stage_up(qdp_work *work, void *device, const void *host, size_t bytes,
                        qdp_error *err) {
    if (bytes >= QDP_LONG_UPLOAD)
        return qdp_stage_filled(work, device, fill_plainly, host, bytes, err);
    if (bytes > SMALL_UPLOAD)
        return run_on_ring(&(staged_copy){work, device, host, bytes, err, .fill = fill_past_cache});
    void *pinned = NULL; /* a small upload bypasses the ring, so that it waits for no slot */
    QDP_TRY(qdp_work_host_copy(work, host, bytes, &pinned, err));
    return qdp_work_transfer(work, device, pinned, bytes, err);
}

qdp_status qdp_stage_down(qdp_work *work, void *host, const void *device, size_t bytes,
                          qdp_error *err) {
    return run_on_ring(&(staged_copy){work, host, device, bytes, .err = err});
}

void qdp_staging_trim(qdp_device *device) {
    for (ring *unused; (unused = take_ring(device, UINT64_MAX));) {
        for (slot *s = unused->slots; s < unused->slots + SLOTS; s++) {
            qdp_fence_release(s->in_flight);
            qdp_buffer_release(s->memory);
        }
        free(unused);
    }
}
