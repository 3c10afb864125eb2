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

qdp_chunker qdp_chunker_open(qdp_setup *setup, int64_t position) {
    return (qdp_chunker){.setup = setup, .position = position};
}

void qdp_chunker_close(qdp_chunker *feed) {
    qdp_stream_release(feed->uploads);
    qdp_buffer_release(feed->window);
    qdp_labels_free(&feed->window_labels);
}

/* Room for rows on the device that they come from. */
static qdp_status allocate(const qdp_setup *setup, int64_t rows, bool for_upload, qdp_buffer **out,
                           qdp_error *err) {
    qdp_device *device = setup->source ? qdp_cpu() : setup->supply.device;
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

static qdp_status allocate_on_gpu(qdp_chunker *feed, int64_t rows, qdp_buffer **out,
                                  qdp_error *err) {
    const qdp_setup *setup = feed->setup;
    if (!feed->uploads) QDP_TRY(qdp_stream_open(setup->device, 0, &feed->uploads, err));
    return qdp_buffer_empty(setup->device, setup->dtype, (qdp_shape){2, {rows, setup->width}},
                            false, feed->uploads, out, err);
}

qdp_status qdp_chunker_reserve(qdp_chunker *feed, qdp_chunk *chunk, qdp_error *err) {
    const qdp_setup *setup = feed->setup;
    qdp_chunk_free(chunk);
    const int64_t end = setup->rows < 0 ? INT64_MAX : setup->first + setup->rows;
    const int64_t rows = qdp_least(setup->batch, end - feed->position);
    if (rows <= 0) return QDP_OK;
    if (setup->data && !setup->shuffle)
        QDP_TRY(qdp_buffer_rows(setup->data, feed->position, rows, &chunk->rows, err));
    else if (setup->direct) QDP_TRY(allocate_on_gpu(feed, rows, &chunk->rows, err));
    else QDP_TRY(allocate(setup, rows, true, &chunk->rows, err));
    if (setup->shuffle) {
        chunk->indices = malloc((size_t)rows * sizeof *chunk->indices);
        if (!chunk->indices) return qdp_fail(err, QDP_ENOMEM, "no host memory for a shuffle");
    }
    chunk->capacity = rows;
    chunk->position = feed->position;
    return QDP_OK;
}

/* Reads on in the source's own order, into rows [*count, most) of `into`. With `fill` it stops
 * short only at the end; without, also where one of a function's buffers ends. */
static qdp_status read_on(qdp_setup *setup, qdp_buffer *into, int64_t most, bool fill,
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
        QDP_TRY(qdp_callback_source_read(&setup->supply, into, *count, most - *count, labels, &got,
                                         err));
        *count += got;
    } while (fill && got > 0 && *count < most);
    return QDP_OK;
}

static qdp_status place(qdp_chunker *feed, int64_t row, qdp_error *err) {
    if (!feed->placed && feed->setup->source)
        QDP_TRY(qdp_source_seek(feed->setup->source, row, err));
    feed->placed = true;
    return QDP_OK;
}

static qdp_status fill_directly(const qdp_chunker *feed, qdp_chunk *chunk, qdp_error *err) {
    const qdp_setup *setup = feed->setup;
    qdp_work work;
    QDP_TRY(qdp_work_begin(&work, setup->device, feed->uploads, err));
    qdp_status status = qdp_work_write(&work, chunk->rows, err);
    if (status == QDP_OK)
        status = qdp_source_upload(setup->source, chunk->capacity, &work,
                                   qdp_buffer_layout(chunk->rows)->data,
                                   setup->labelled ? &chunk->labels : NULL, &chunk->count, err);
    return qdp_work_end(&work, status, err);
}

static qdp_status fill_in_order(qdp_chunker *feed, qdp_chunk *chunk, qdp_error *err) {
    qdp_setup *setup = feed->setup;
    if (setup->data) {
        chunk->count = chunk->capacity;
        return QDP_OK;
    }
    QDP_TRY(place(feed, feed->position, err));
    if (setup->direct) return fill_directly(feed, chunk, err);
    return read_on(setup, chunk->rows, chunk->capacity, !setup->batch_chosen, &chunk->labels,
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

/* Data that fits one window gets the order that random access gives it, whatever its format. */
static uint64_t shuffle_key(const qdp_setup *setup, int64_t window_first) {
    return qdp_hash_number(qdp_hash_number(0, setup->seed), (uint64_t)window_first);
}

static qdp_status fill_from_anywhere(const qdp_setup *setup, qdp_chunk *chunk, qdp_error *err) {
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

static int64_t window_capacity(const qdp_chunker *feed) {
    return feed->window ? qdp_buffer_layout(feed->window)->shape.dims[0] : 0;
}

/* A window starts small, so that a small source takes little memory. The old one is full. */
static qdp_status grow_window(qdp_chunker *feed, int64_t most, qdp_error *err) {
    const int64_t old = window_capacity(feed);
    const int64_t wanted = old ? 4 * old : 1 + FIRST_WINDOW_BYTES / (int64_t)feed->setup->row_bytes;
    qdp_buffer *larger = NULL, *start = NULL;
    QDP_TRY(allocate(feed->setup, qdp_least(wanted, most), false, &larger, err));
    qdp_status status = old ? qdp_buffer_rows(larger, 0, old, &start, err) : QDP_OK;
    if (start) status = qdp_buffer_copy(start, feed->window, NULL, err);
    qdp_buffer_release(start);
    qdp_buffer_release(feed->window);
    feed->window = larger;
    return status;
}

static qdp_status load_window(qdp_chunker *feed, int64_t first, int64_t most, qdp_error *err) {
    QDP_TRY(place(feed, first, err));
    feed->window_first = first;
    feed->window_rows = 0;
    qdp_labels_clear(&feed->window_labels);
    do {
        if (feed->window_rows == window_capacity(feed)) QDP_TRY(grow_window(feed, most, err));
        QDP_TRY(read_on(feed->setup, feed->window, window_capacity(feed), true,
                        &feed->window_labels, &feed->window_rows, err));
    } while (feed->window_rows == window_capacity(feed) && feed->window_rows < most);
    return QDP_OK;
}

static qdp_status fill_from_windows(qdp_chunker *feed, qdp_chunk *chunk, int64_t window,
                                    qdp_error *err) {
    while (chunk->count < chunk->capacity) {
        const int64_t position = chunk->position + chunk->count, offset = position % window;
        if (!feed->window || feed->window_first != position - offset)
            QDP_TRY(load_window(feed, position - offset, window, err));
        const int64_t count = qdp_least(chunk->capacity - chunk->count, feed->window_rows - offset);
        if (count <= 0) break;

        int64_t *indices = chunk->indices + chunk->count;
        qdp_permutation(shuffle_key(feed->setup, feed->window_first), feed->window_rows, offset,
                        count, indices);
        QDP_TRY(take_into(feed->window, indices, count, chunk->rows, chunk->count, err));
        for (int64_t i = 0; i < count; i++) {
            if (feed->setup->labelled)
                QDP_TRY(
                    qdp_labels_add_from(&chunk->labels, &feed->window_labels, indices[i], 1, err));
            indices[i] += feed->window_first;
        }
        chunk->count += count;
    }
    return QDP_OK;
}

qdp_status qdp_chunker_fill(qdp_chunker *feed, qdp_chunk *chunk, qdp_error *err) {
    const qdp_setup *setup = feed->setup;
    if (chunk->capacity == 0) return QDP_OK;
    const int64_t window = qdp_setup_window(setup);
    if (!setup->shuffle) QDP_TRY(fill_in_order(feed, chunk, err));
    else if (window) QDP_TRY(fill_from_windows(feed, chunk, window, err));
    else QDP_TRY(fill_from_anywhere(setup, chunk, err));

    feed->position += chunk->count;
    if (setup->rows >= 0 && chunk->count < chunk->capacity)
        return qdp_fail(err, QDP_EDATA,
                        "%s changed while it was read: it had %" PRId64
                        " rows, and now ends after row %" PRId64,
                        setup->origin, setup->total, feed->position);
    if (setup->drop_last && chunk->count < setup->batch) chunk->count = 0;
    return QDP_OK;
}
