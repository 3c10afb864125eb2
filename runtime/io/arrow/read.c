/* Reads the rows of a table that Arrow reads, decoding its parts and lanes on all threads. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/threads.h"
#include "io/arrow/reader.h"
#include "io/parallel.h"

enum { MOST_SPANS = 1024, TASKS_A_THREAD = 4, LEAST_SLICE_BYTES = 64 << 10 };
enum { MOST_DECODED_VALUES = 1 << 24 };

/* The rows of a read that lie in one part. */
typedef struct {
    const qdp_arrow_reader *reader;
    const qdp_read *read;
    int part;
    int64_t part_first;
    int64_t next, end; /* the rows still to copy; `end` comes down to a stream's last row */
    qdp_arrow_cursor *lanes;
    qdp_labels labels;
} span;

/* Some of the rows that a span's lanes have decoded, for one thread to copy. */
typedef struct {
    qdp_arrow_copy copy;
    qdp_labels labels;
} slice;

static void drop_batch(qdp_arrow_cursor *cursor) {
    cursor->first_row += cursor->batch.length;
    if (cursor->batch.release) cursor->batch.release(&cursor->batch);
    cursor->batch = (struct ArrowArray){0};
}

qdp_status qdp_arrow_reach(const qdp_arrow_reader *reader, int part, int64_t part_first, int lane,
                           qdp_arrow_cursor *cursor, int64_t row, qdp_error *err) {
    if (!cursor->stream.release && !cursor->batch.release) {
        const int first = lane * reader->lane_columns;
        const int count = (int)qdp_least(reader->lane_columns, reader->layout.column_count - first);
        *cursor = (qdp_arrow_cursor){.first_row = part_first};
        QDP_TRY(reader->plugin->read_part(reader->table, part, first, count, &cursor->stream, err));
    }
    while (!cursor->ended && row - cursor->first_row >= cursor->batch.length) {
        drop_batch(cursor);
        QDP_TRY(qdp_check_interrupt(err));
        struct ArrowArray next;
        const int code = cursor->stream.get_next(&cursor->stream, &next);
        if (code != 0) {
            const char *cause = cursor->stream.get_last_error(&cursor->stream);
            return qdp_fail(err, code == ENOMEM ? QDP_ENOMEM : QDP_EDATA, "cannot read it: %s",
                            cause ? cause : strerror(code));
        }
        if (next.release) cursor->batch = next;
        else cursor->ended = true;
    }
    return QDP_OK;
}

void qdp_arrow_close_lanes(const qdp_arrow_reader *reader, qdp_arrow_cursor *lanes) {
    for (int lane = 0; lanes && lane < reader->lane_count; lane++) {
        drop_batch(&lanes[lane]);
        if (lanes[lane].stream.release) lanes[lane].stream.release(&lanes[lane].stream);
        lanes[lane] = (qdp_arrow_cursor){0};
    }
}

static int64_t part_end(const qdp_arrow_reader *reader, int part, int64_t part_first) {
    const int64_t rows = reader->contents.part_rows[part];
    return rows < 0 ? INT64_MAX : part_first + rows;
}

void qdp_arrow_find_part(qdp_arrow_reader *reader, int64_t row) {
    while (reader->part < reader->contents.part_count &&
           part_end(reader, reader->part, reader->part_first) <= row) {
        qdp_arrow_close_lanes(reader, reader->lanes);
        reader->part_first += reader->contents.part_rows[reader->part++];
    }
}

static qdp_status decode_lane(void *context, int64_t lane, qdp_error *err) {
    const span *s = context;
    qdp_arrow_cursor *cursor = &s->lanes[lane];
    QDP_TRY(qdp_arrow_reach(s->reader, s->part, s->part_first, (int)lane, cursor, s->next, err));
    /* The decoder is freed once it has given its last batch. The next one then reuses its buffers
     * while they are still in the cache. */
    if (cursor->stream.release &&
        cursor->first_row + cursor->batch.length == part_end(s->reader, s->part, s->part_first))
        cursor->stream.release(&cursor->stream);
    if (!cursor->ended || s->reader->contents.part_rows[s->part] < 0) return QDP_OK;
    return qdp_fail(err, QDP_EDATA, "it holds fewer rows than its footer says");
}

static qdp_arrow_copy copy_of(const span *s, int64_t first, int64_t end, qdp_labels *labels) {
    const size_t row_bytes = qdp_reader_row_bytes(&s->reader->base);
    char *into = row_bytes ? (char *)s->read->into + (first - s->read->first) * row_bytes : NULL;
    return (qdp_arrow_copy){&s->reader->layout, s->lanes, first,
                            end - first,        into,     s->read->labels ? labels : NULL};
}

static qdp_status copy_slice(void *slices, int64_t index, qdp_error *err) {
    return qdp_arrow_copy_rows(&((slice *)slices)[index].copy, err);
}

/* The threads split the copy by rows, since by lanes several would write to each cache line. */
static qdp_status copy_in_slices(span *s, int64_t end, qdp_error *err) {
    const int64_t rows = end - s->next;
    const int64_t worthwhile =
        1 + rows * (int64_t)qdp_reader_row_bytes(&s->reader->base) / LEAST_SLICE_BYTES;
    const int64_t count = qdp_least(worthwhile, TASKS_A_THREAD * (int64_t)qdp_thread_count());
    slice *slices = calloc((size_t)count, sizeof *slices);
    if (!slices) return qdp_no_host_memory(err);
    for (int64_t i = 0; i < count; i++)
        slices[i].copy = copy_of(s, s->next + rows * i / count, s->next + rows * (i + 1) / count,
                                 &slices[i].labels);
    qdp_status status = qdp_parallel_try(count, copy_slice, slices, err);
    for (slice *one = slices; one < slices + count; one++) {
        if (status == QDP_OK)
            status = qdp_labels_add_from(&s->labels, &one->labels, 0, one->labels.count, err);
        qdp_labels_free(&one->labels);
    }
    free(slices);
    return status;
}

static qdp_status read_span(span *s, qdp_error *err) {
    const int lanes = s->reader->lane_count;
    while (s->next < s->end) {
        QDP_TRY(qdp_parallel_try(lanes, decode_lane, s, err));
        if (s->lanes->ended) {
            s->end = s->next;
            break;
        }
        int64_t end = s->end;
        for (const qdp_arrow_cursor *lane = s->lanes; lane < s->lanes + lanes; lane++)
            end = qdp_least(end, lane->first_row + lane->batch.length);
        const qdp_arrow_copy copy = copy_of(s, s->next, end, &s->labels);
        QDP_TRY(lanes > 1 ? copy_in_slices(s, end, err) : qdp_arrow_copy_rows(&copy, err));
        s->next = end;
    }
    return QDP_OK;
}

static qdp_status run_span(void *spans, int64_t index, qdp_error *err) {
    span *s = (span *)spans + index;
    QDP_TRY(read_span(s, err));
    /* A finished part is closed at once, so that memory does not grow with the parts. */
    if (s->end == part_end(s->reader, s->part, s->part_first))
        qdp_arrow_close_lanes(s->reader, s->lanes);
    return QDP_OK;
}

/* The lanes of a wide table keep every thread busy, so fewer of its parts are decoded at a time. */
static int most_spans(int lanes) {
    return lanes == 1 ? MOST_SPANS : 1 + (TASKS_A_THREAD * qdp_thread_count() - 1) / lanes;
}

/* Counts the spans that the read covers, and fills them in unless `spans` is NULL. */
static int plan_spans(const qdp_arrow_reader *reader, const qdp_read *rows, int most, span *spans) {
    const int64_t end = rows->first + qdp_least(rows->count, INT64_MAX - rows->first);
    int64_t part_first = reader->part_first;
    int count = 0;
    for (int part = reader->part;
         part < reader->contents.part_count && part_first < end && count < most; part++) {
        const int64_t next_first = part_end(reader, part, part_first);
        if (next_first == part_first) continue;
        if (spans)
            spans[count] = (span){.reader = reader,
                                  .read = rows,
                                  .part = part,
                                  .part_first = part_first,
                                  .next = qdp_most(part_first, rows->first),
                                  .end = qdp_least(next_first, end)};
        count++;
        part_first = next_first;
    }
    return count;
}

static void swap_cursors(qdp_arrow_reader *reader, span *s) {
    for (int lane = 0; lane < reader->lane_count; lane++) {
        const qdp_arrow_cursor kept = reader->lanes[lane];
        reader->lanes[lane] = s->lanes[lane];
        s->lanes[lane] = kept;
    }
}

static qdp_status read_spans(qdp_arrow_reader *reader, span *spans, int count, qdp_error *err) {
    span *last = &spans[count - 1];
    /* Each batch fetches its column's dictionary and page again, so a large read uses few. */
    const int64_t most_rows = MOST_DECODED_VALUES / qdp_most(1, reader->layout.width);
    if (reader->lane_count > 1)
        reader->plugin->expect_rows(reader->table,
                                    qdp_least(last->end - spans->next, most_rows) / count);
    swap_cursors(reader, spans);
    qdp_status status = qdp_parallel_try(count, run_span, spans, err);
    reader->part = last->part;
    reader->part_first = last->part_first;
    swap_cursors(reader, last);

    for (span *s = spans; s <= last; s++) {
        if (status == QDP_OK && s->read->labels)
            status = qdp_labels_add_from(s->read->labels, &s->labels, 0, s->labels.count, err);
        qdp_arrow_close_lanes(s->reader, s->lanes);
        qdp_labels_free(&s->labels);
    }
    return qdp_arrow_blame(reader, status, err);
}

qdp_status qdp_arrow_read(qdp_reader *base, const qdp_read *rows, int64_t *count, qdp_error *err) {
    qdp_arrow_reader *reader = (qdp_arrow_reader *)base;
    qdp_arrow_find_part(reader, rows->first);
    const int span_count = plan_spans(reader, rows, most_spans(reader->lane_count), NULL);
    *count = 0;
    if (span_count == 0) return QDP_OK;
    span *spans = calloc((size_t)span_count, sizeof *spans);
    qdp_arrow_cursor *lanes = calloc((size_t)span_count * reader->lane_count, sizeof *lanes);
    qdp_status status = spans && lanes ? QDP_OK : qdp_no_host_memory(err);
    if (spans && lanes) {
        plan_spans(reader, rows, span_count, spans);
        for (int i = 0; i < span_count; i++)
            spans[i].lanes = lanes + (size_t)i * reader->lane_count;
        status = read_spans(reader, spans, span_count, err);
        *count = spans[span_count - 1].end - rows->first;
    }
    free(lanes);
    free(spans);
    return status;
}
