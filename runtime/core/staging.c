/* The bytes go in loads, each by way of one slot of the ring and in one transfer. All threads share
 * a load out in pieces, and go on to the next without waiting for each other.
 *
 * A GPU reads what is still in a core's own cache at less than half the link's rate, and slows the
 * next stores to those lines as well. So an upload is either written past the cache, or each load
 * is held back until later ones have pushed it out into the shared cache. */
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
    HELD_LOADS = 3,
    LEAST_LOAD = 256 << 10,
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
    size_t oldest;            /* the slot of the next passage's first load */
    double seconds_a_load[2]; /* in the latest long uploads, by their `past_cache` */
    unsigned long_uploads;
    struct qdp_ring *next;
} ring;

static ring *idle_rings[QDP_MAX_DEVICES]; /* guarded by the core's lock */

/* How far a slot is with its loads. */
typedef struct {
    _Alignas(64) atomic_size_t due; /* the loads below this have had their way cleared or queued */
    atomic_size_t open;             /* those below this may be copied */
    atomic_size_t full;             /* and those below this have been */
    _Alignas(64) atomic_size_t copied; /* bytes of the open one */
} progress;

typedef struct {
    qdp_work *work;
    ring *ring;
    bool up, past_cache, simple;
    char *to;
    qdp_filler *fill; /* if set, `from` is its context */
    const char *from;
    size_t bytes, load_bytes, piece_bytes, loads;
    size_t held;        /* a load goes up when this many more are full */
    double round_ended; /* when the first slot came round again */
    qdp_error *err;     /* written by the first thread that fails */
    _Atomic qdp_status status;
    _Alignas(64) atomic_size_t next_offset;
    progress slots[SLOTS];
} passage;

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

static slot *slot_of(const passage *p, size_t load) {
    return &p->ring->slots[(p->ring->oldest + load) % SLOTS];
}

static size_t bytes_of(const passage *p, size_t load) {
    return least(p->load_bytes, p->bytes - load * p->load_bytes);
}

/* Waits until the GPU is done with the slot. */
static qdp_status settle(slot *s, qdp_error *err) {
    qdp_fence_spin(s->in_flight, SPIN_MICROSECONDS * 1e-6); /* a nap is most of a load's time */
    QDP_TRY(qdp_fence_wait(s->in_flight, NULL, err));
    qdp_fence_release(s->in_flight);
    s->in_flight = NULL;
    if (s->memory) return QDP_OK;
    return qdp_buffer_internal(qdp_cpu(), SLOT_BYTES, true, &s->memory, err);
}

/* Queues a load's transfer between its slot, which is settled, and the GPU. */
static qdp_status send(const passage *p, size_t load, qdp_error *err) {
    qdp_device *device = p->work->device;
    const qdp_stream_ref *stream = &p->work->stream_ref;
    slot *s = slot_of(p, load);
    void *pinned = s->memory->layout.data;
    const size_t offset = load * p->load_bytes;
    QDP_TRY(qdp_work_transfer(p->work, p->up ? p->to + offset : pinned,
                              p->up ? pinned : p->from + offset, bytes_of(p, load), err));
    qdp_lock();
    const qdp_status status = qdp_fence_record_locked(stream, &s->in_flight, err);
    qdp_unlock();
    if (status != QDP_OK) device->backend->queue_drain(device->context, stream->queue);
    return status;
}

/* Waits until another thread has brought `mark` past the load, or has failed. */
static qdp_status await_mark(const passage *p, const atomic_size_t *mark, size_t load,
                             qdp_error *err) {
    for (const double start = *mark > load ? 0 : qdp_now(); *mark <= load;) {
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

/* Gives a load's slot to the GPU, to empty it or to fill it anew. */
static qdp_status pass_on(passage *p, size_t load, qdp_error *err) {
    progress *marks = &p->slots[load % SLOTS];
    QDP_TRY(await_mark(p, &marks->full, load, err));
    if (p->up) QDP_TRY(send(p, load, err));
    else if (load + SLOTS < p->loads) QDP_TRY(send(p, load + SLOTS, err));
    marks->due = load + SLOTS + 1;
    return QDP_OK;
}

/* Whoever has a load's first piece opens its slot, and whoever ends its last passes a slot on. */
static qdp_status move_piece(passage *p, size_t offset, qdp_error *err) {
    const size_t load = offset / p->load_bytes, within = offset % p->load_bytes;
    const size_t bytes = least(p->piece_bytes, p->bytes - offset);
    slot *s = slot_of(p, load);
    progress *marks = &p->slots[load % SLOTS];
    if (within == 0) {
        QDP_TRY(await_mark(p, &marks->due, load, err));
        QDP_TRY(settle(s, err));
        if (load == SLOTS) p->round_ended = qdp_now();
        marks->copied = 0;
        marks->open = load + 1;
    }
    QDP_TRY(await_mark(p, &marks->open, load, err));
    char *pinned = (char *)s->memory->layout.data + within;
    if (!p->up) memcpy(p->to + offset, pinned, bytes);
    else if (p->fill) QDP_TRY(p->fill(p->from, offset, pinned, bytes, err));
    else if (p->simple && bytes % 64 == 0)
        qdp_stream_copy(pinned, p->from + offset, bytes), qdp_stream_fence();
    else if (p->past_cache) qdp_bulk_copy(pinned, p->from + offset, bytes);
    else memcpy(pinned, p->from + offset, bytes);
    if (atomic_fetch_add(&marks->copied, bytes) + bytes < bytes_of(p, load)) return QDP_OK;
    marks->full = load + 1;
    return load < p->held ? QDP_OK : pass_on(p, load - p->held, err);
}

static void move_pieces(void *context, int64_t thread, int pool_slot) {
    (void)thread, (void)pool_slot;
    passage *p = context;
    qdp_error err;
    while (p->status == QDP_OK) {
        const size_t offset = atomic_fetch_add(&p->next_offset, p->piece_bytes);
        if (offset >= p->bytes) return;
        qdp_status status = move_piece(p, offset, &err), none = QDP_OK;
        if (status != QDP_OK && atomic_compare_exchange_strong(&p->status, &none, status))
            qdp_fail_again(p->err, &err);
    }
}

static qdp_status move_loads(passage *p) {
    p->load_bytes = SLOT_BYTES;
    while (p->load_bytes > LEAST_LOAD && p->bytes <= p->load_bytes / 2 * SLOTS) p->load_bytes /= 2;
    p->piece_bytes = least(p->up ? PIECE_UP : PIECE_DOWN, p->load_bytes);
    p->loads = (p->bytes + p->load_bytes - 1) / p->load_bytes;
    p->held = p->up && !p->past_cache ? least(HELD_LOADS, p->loads) : 0;
    for (size_t load = 0; load < least(SLOTS, p->loads); load++) {
        if (!p->up) {
            QDP_TRY(settle(slot_of(p, load), p->err));
            QDP_TRY(send(p, load, p->err));
        }
        p->slots[load].due = load + 1;
    }
    const size_t pieces = (p->bytes + p->piece_bytes - 1) / p->piece_bytes;
    qdp_parallel_for((int64_t)least(pieces, MOST_THREADS), move_pieces, p);
    QDP_TRY(p->status);
    for (size_t load = p->loads - p->held; load < p->loads; load++)
        QDP_TRY(pass_on(p, load, p->err));
    return QDP_OK;
}

/* Plain stores spare the host's memory, and win in a long upload where that is slow and the cores
 * are many. It depends on the host's load too, so now and then the slower way is tried. */
static qdp_status upload(passage *p) {
    ring *r = p->ring;
    p->past_cache = true;
    const char *way = getenv("QDP_STAGING"); /* for comparing the ways on one host */
    if (way && strcmp(way, "timed") != 0) {
        p->simple = !strcmp(way, "simple");
        if (!strcmp(way, "plain")) p->past_cache = false;
        if (!strcmp(way, "long")) p->past_cache = p->bytes < QDP_LONG_UPLOAD;
        return move_loads(p);
    }
    if (p->bytes < QDP_LONG_UPLOAD) return move_loads(p);
    const bool trial = ++r->long_uploads % UPLOADS_A_TRIAL == 0;
    p->past_cache = (r->seconds_a_load[true] <= r->seconds_a_load[false]) != trial;
    QDP_TRY(move_loads(p));
    r->seconds_a_load[p->past_cache] = (qdp_now() - p->round_ended) / (double)(p->loads - SLOTS);
    return QDP_OK;
}

/* Whether a ring's copies are done or in this stream_id, so that taking it waits for no other
 * stream. */
static bool suits_locked(const ring *r, uint64_t stream_id) {
    for (const slot *s = r->slots; s < r->slots + SLOTS; s++)
        if (s->in_flight && !s->in_flight->done && s->in_flight->stream_id != stream_id)
            return false;
    return true;
}

static qdp_status pass(passage *p) {
    qdp_device *device = p->work->device;
    qdp_lock();
    qdp_poll_locked(device, NULL);
    ring **link = &idle_rings[device->index];
    while (*link && !suits_locked(*link, p->work->stream_ref.id)) link = &(*link)->next;
    p->ring = *link;
    if (p->ring) *link = p->ring->next;
    qdp_unlock();
    if (!p->ring) p->ring = calloc(1, sizeof *p->ring);
    if (!p->ring) return qdp_no_host_memory(p->err);

    const qdp_status status = p->up && !p->fill ? upload(p) : move_loads(p);
    p->ring->oldest = (p->ring->oldest + p->loads) % SLOTS;

    qdp_lock();
    p->ring->next = idle_rings[device->index];
    idle_rings[device->index] = p->ring;
    qdp_unlock();
    return status;
}

qdp_status qdp_stage_up(qdp_work *work, void *device, const void *host, size_t bytes,
                        qdp_error *err) {
    if (bytes <= SMALL_UPLOAD) { /* in a block of its own, so that the call waits for no slot */
        void *pinned = NULL;
        QDP_TRY(qdp_work_host_copy(work, host, bytes, &pinned, err));
        return qdp_work_transfer(work, device, pinned, bytes, err);
    }
    return pass(&(passage){
        .work = work, .up = true, .to = device, .from = host, .bytes = bytes, .err = err});
}

qdp_status qdp_stage_filled(qdp_work *work, void *device, qdp_filler *fill, const void *context,
                            size_t bytes, qdp_error *err) {
    return pass(&(passage){.work = work,
                           .up = true,
                           .to = device,
                           .fill = fill,
                           .from = context,
                           .bytes = bytes,
                           .err = err});
}

qdp_status qdp_stage_down(qdp_work *work, void *host, const void *device, size_t bytes,
                          qdp_error *err) {
    return pass(&(passage){.work = work, .to = host, .from = device, .bytes = bytes, .err = err});
}

void qdp_staging_trim(qdp_device *device) {
    ring *unused = NULL;
    qdp_lock();
    for (ring **link = &idle_rings[device->index], *r; (r = *link);) {
        if (!suits_locked(r, UINT64_MAX)) {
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
