#include "job/chunker.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/hash.h"
#include "io/source.h"
#include "job/shuffle.h"

/* Pinning more than this takes longer than it saves. A larger chunk, such as one huge row, goes up
 * through the core's ring of small pinned buffers. */
static const double MOST_PINNED_BYTES = 256 << 20;
enum { FIRST_WINDOW_BYTES = 1 << 20 };

void qdp_chunk_free(qdp_chunk *chunk) {
    qdp_buffer_release(chunk->rows);
    free(chunk->indices);
    qdp_labels_free(&chunk->labels);
    *chunk = (qdp_chunk){0};
}

void qdp_chunker_close(qdp_chunker *chunker) {
    qdp_stream_release(chunker->uploads);
    qdp_buffer_release(chunker->window);
    qdp_labels_free(&chunker->window_labels);
}

/* Allocates rows on the device that the source gives them on. */
static qdp_status allocate(const qdp_setup *setup, int64_t rows, bool for_upload, qdp_buffer **out,
                           qdp_error *err) {
    qdp_device *device = setup->source ? qdp_cpu() : setup->callback.device;
    qdp_shape shape = {2, {rows, setup->width}};
    if (setup->data) {
        device = qdp_buffer_layout(setup->data)->device;
        shape = qdp_buffer_layout(setup->data)->shape;
        shape.dims[0] = rows;
    }
    const bool pinned = for_upload && qdp_is_gpu(setup->device) && !qdp_is_gpu(device) &&
                        (double)rows * (double)setup->row_bytes <= MOST_PINNED_BYTES;
    return qdp_buffer_empty(device, setup->dtype, shape, pinned, NULL, out, err);
}

static qdp_status allocate_on_gpu(qdp_chunker *chunker, int64_t rows, qdp_buffer **out,
                                  qdp_error *err) {
    const qdp_setup *setup = chunker->setup;
    if (!chunker->uploads) QDP_TRY(qdp_stream_open(setup->device, 0, &chunker->uploads, err));
    return qdp_buffer_empty(setup->device, setup->dtype, (qdp_shape){2, {rows, setup->width}},
                            false, chunker->uploads, out, err);
}

qdp_status qdp_chunker_reserve(qdp_chunker *chunker, qdp_chunk *chunk, qdp_error *err) {
    const qdp_setup *setup = chunker->setup;
    qdp_chunk_free(chunk);
    const int64_t end = setup->rows < 0 ? INT64_MAX : setup->first + setup->rows;
    const int64_t rows = qdp_least(setup->batch, end - chunker->position);
    if (rows <= 0) return QDP_OK;
    if (setup->data && !setup->shuffle)
        QDP_TRY(qdp_buffer_rows(setup->data, chunker->position, rows, &chunk->rows, err));
    else if (setup->direct) QDP_TRY(allocate_on_gpu(chunker, rows, &chunk->rows, err));
    else QDP_TRY(allocate(setup, rows, true, &chunk->rows, err));
    if (setup->shuffle) {
        chunk->indices = malloc((size_t)rows * sizeof *chunk->indices);
        if (!chunk->indices) return qdp_no_host_memory(err);
    }
    chunk->capacity = rows;
    chunk->position = chunker->position;
    return QDP_OK;
}

/* Reads the source's next rows into rows [*count, most) of `into`. With `fill` it stops early only
 * at the end of the source. Without, it also stops at the end of a callback's buffer. */
static qdp_status read_next(qdp_setup *setup, qdp_buffer *into, int64_t most, bool fill,
                            qdp_labels *labels, int64_t *count, qdp_error *err) {
    int64_t got = 0;
    if (setup->source) {
        QDP_TRY(qdp_buffer_wait(into, err));
        char *memory = (char *)qdp_buffer_layout(into)->data + (size_t)*count * setup->row_bytes;
        QDP_TRY(qdp_source_read(setup->source, most - *count, memory,
                                setup->labelled ? labels : NULL, &got, err));
        *count += got;
        return QDP_OK;
    }
    do {
        QDP_TRY(qdp_callback_source_read(&setup->callback, into, *count, most - *count, labels,
                                         &got, err));
        *count += got;
    } while (fill && got > 0 && *count < most);
    return QDP_OK;
}

static qdp_status seek_once(qdp_chunker *chunker, int64_t row, qdp_error *err) {
    if (!chunker->placed && chunker->setup->source)
        QDP_TRY(qdp_source_seek(chunker->setup->source, row, err));
    chunker->placed = true;
    return QDP_OK;
}

static qdp_status fill_directly(const qdp_chunker *chunker, qdp_chunk *chunk, qdp_error *err) {
    const qdp_setup *setup = chunker->setup;
    qdp_work work;
    QDP_TRY(qdp_work_begin(&work, setup->device, chunker->uploads, err));
    qdp_status status = qdp_work_write(&work, chunk->rows, err);
    if (status == QDP_OK)
        status = qdp_source_upload(setup->source, chunk->capacity, &work,
                                   qdp_buffer_layout(chunk->rows)->data,
                                   setup->labelled ? &chunk->labels : NULL, &chunk->count, err);
    return qdp_work_end(&work, status, err);
}

static qdp_status fill_in_order(qdp_chunker *chunker, qdp_chunk *chunk, qdp_error *err) {
    qdp_setup *setup = chunker->setup;
    if (setup->data) {
        chunk->count = chunk->capacity;
        return QDP_OK;
    }
    QDP_TRY(seek_once(chunker, chunker->position, err));
    if (setup->direct) return fill_directly(chunker, chunk, err);
    return read_next(setup, chunk->rows, chunk->capacity, !setup->batch_chosen, &chunk->labels,
                     &chunk->count, err);
}

static qdp_status take_into(qdp_buffer *from, const int64_t *rows, int64_t count, qdp_buffer *into,
                            int64_t offset, qdp_error *err) {
    qdp_buffer *part = NULL, *taken = NULL;
    QDP_TRY(qdp_buffer_rows(into, offset, count, &part, err));
    const qdp_status status =
        qdp_buffer_take(from, rows, count, &(qdp_call){.out = part}, &taken, err);
    qdp_buffer_release(taken);
    qdp_buffer_release(part);
    return status;
}

/* The first window has the same key as a shuffle by random access. So data that fits one window
 * comes in the same order whatever its format. */
static uint64_t shuffle_key(const qdp_setup *setup, int64_t window_first) {
    return qdp_hash_number(qdp_hash_number(0, setup->seed), (uint64_t)window_first);
}

static qdp_status fill_by_random_access(const qdp_setup *setup, qdp_chunk *chunk, qdp_error *err) {
    chunk->count = chunk->capacity;
    qdp_permutation(shuffle_key(setup, 0), setup->total, chunk->position, chunk->count,
                    chunk->indices);
    if (setup->data)
        return take_into(setup->data, chunk->indices, chunk->count, chunk->rows, 0, err);
    QDP_TRY(qdp_buffer_wait(chunk->rows, err));
    return qdp_source_gather(setup->source, chunk->indices, chunk->count,
                             qdp_buffer_layout(chunk->rows)->data,
                             setup->labelled ? &chunk->labels : NULL, err);
}

static int64_t window_capacity(const qdp_chunker *chunker) {
    return chunker->window ? qdp_buffer_layout(chunker->window)->shape.dims[0] : 0;
}

/* Enlarges a full window. It starts small, so that a small source takes little memory. */
static qdp_status grow_window(qdp_chunker *chunker, int64_t most, qdp_error *err) {
    const int64_t old = window_capacity(chunker);
    const int64_t wanted =
        old ? 4 * old : 1 + FIRST_WINDOW_BYTES / (int64_t)chunker->setup->row_bytes;
    qdp_buffer *larger = NULL, *start = NULL;
    QDP_TRY(allocate(chunker->setup, qdp_least(wanted, most), false, &larger, err));
    qdp_status status = old ? qdp_buffer_rows(larger, 0, old, &start, err) : QDP_OK;
    if (start) status = qdp_buffer_copy(start, chunker->window, NULL, err);
    qdp_buffer_release(start);
    qdp_buffer_release(chunker->window);
    chunker->window = larger;
    return status;
}

static qdp_status load_window(qdp_chunker *chunker, int64_t first, int64_t most, qdp_error *err) {
    QDP_TRY(seek_once(chunker, first, err));
    chunker->window_first = first;
    chunker->window_rows = 0;
    qdp_labels_clear(&chunker->window_labels);
    do {
        if (chunker->window_rows == window_capacity(chunker))
            QDP_TRY(grow_window(chunker, most, err));
        QDP_TRY(read_next(chunker->setup, chunker->window, window_capacity(chunker), true,
                          &chunker->window_labels, &chunker->window_rows, err));
    } while (chunker->window_rows == window_capacity(chunker) && chunker->window_rows < most);
    return QDP_OK;
}

static qdp_status fill_from_windows(qdp_chunker *chunker, qdp_chunk *chunk, int64_t window,
                                    qdp_error *err) {
    while (chunk->count < chunk->capacity) {
        const int64_t position = chunk->position + chunk->count, offset = position % window;
        if (!chunker->window || chunker->window_first != position - offset)
            QDP_TRY(load_window(chunker, position - offset, window, err));
        const int64_t count =
            qdp_least(chunk->capacity - chunk->count, chunker->window_rows - offset);
        if (count <= 0) break;

        int64_t *indices = chunk->indices + chunk->count;
        qdp_permutation(shuffle_key(chunker->setup, chunker->window_first), chunker->window_rows,
                        offset, count, indices);
        QDP_TRY(take_into(chunker->window, indices, count, chunk->rows, chunk->count, err));
        for (int64_t i = 0; i < count; i++) {
            if (chunker->setup->labelled)
                QDP_TRY(qdp_labels_add_from(&chunk->labels, &chunker->window_labels, indices[i], 1,
                                            err));
            indices[i] += chunker->window_first;
        }
        chunk->count += count;
    }
    return QDP_OK;
}

qdp_status qdp_chunker_fill(qdp_chunker *chunker, qdp_chunk *chunk, qdp_error *err) {
    const qdp_setup *setup = chunker->setup;
    const int64_t window = qdp_setup_window(setup);
    if (!setup->shuffle) QDP_TRY(fill_in_order(chunker, chunk, err));
    else if (window) QDP_TRY(fill_from_windows(chunker, chunk, window, err));
    else QDP_TRY(fill_by_random_access(setup, chunk, err));

    chunker->position += chunk->count;
    if (setup->rows >= 0 && chunk->count < chunk->capacity)
        return qdp_fail(err, QDP_EDATA,
                        "%s changed while it was read: it had %" PRId64
                        " rows, and now ends after row %" PRId64,
                        setup->origin, setup->total, chunker->position);
    if (setup->drop_last && chunk->count < setup->batch) chunk->count = 0;
    return QDP_OK;
}
