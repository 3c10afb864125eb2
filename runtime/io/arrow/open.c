/* Opens Parquet, Arrow IPC and JSON Lines files, and works out the shape of their rows. */
#include <stdlib.h>
#include <string.h>

#include "base/threads.h"
#include "io/arrow/reader.h"
#include "io/formats.h"

static qdp_status read_bytes(void *context, int64_t offset, void *into, size_t size, size_t *got,
                             qdp_error *err) {
    qdp_arrow_reader *reader = context;
    *got = size;
    const qdp_status status = reader->base.bytes->seekable
                                  ? qdp_bytes_read_at(reader->base.bytes, offset, into, size, err)
                                  : qdp_bytes_read(reader->base.bytes, into, size, got, err);
    if (status != QDP_OK && !atomic_exchange(&reader->input_failed, true))
        reader->input_failure = *err;
    return status;
}

static bool is_stream(qdp_arrow_container container) {
    return container == QDP_ARROW_IPC_STREAM || container == QDP_ARROW_JSON_LINES;
}

static qdp_status open_table(qdp_arrow_reader *reader, qdp_arrow_container container,
                             qdp_error *err) {
    const qdp_arrow_input input = {
        reader, reader->base.bytes->seekable ? reader->base.bytes->size : -1, read_bytes};
    const qdp_status status =
        reader->plugin->open_table(container, &input, &reader->table, &reader->contents, err);
    if (status == QDP_OK) return QDP_OK;
    const char *name = container == QDP_ARROW_PARQUET ? "Parquet" : "Arrow";
    if (container == QDP_ARROW_JSON_LINES) name = "JSON Lines";
    return qdp_fail_within(err, status, "cannot read it as %s", name);
}

static qdp_status choose_columns(qdp_arrow_reader *reader, qdp_error *err) {
    return reader->plugin->choose(reader->table, reader->layout.columns,
                                  reader->layout.column_count, reader->layout.all_columns, err);
}

/* Aims at several lanes for each thread, as long as each is large enough to be worth a task. */
static int columns_a_lane(const qdp_arrow_contents *contents, int columns, int64_t rows) {
    enum { FEW_COLUMNS = 4, LEAST_VALUES = 1 << 16, LANES_A_THREAD = 4 };
    if (!contents->columns_apart || columns <= FEW_COLUMNS) return columns;
    const int64_t share = columns / (LANES_A_THREAD * qdp_thread_count());
    return (int)qdp_least(columns, qdp_most(qdp_most(1, share), LEAST_VALUES / rows));
}

static qdp_status make_lanes(qdp_arrow_reader *reader, qdp_error *err) {
    const int columns = reader->layout.column_count;
    const qdp_arrow_contents *contents = &reader->contents;
    int64_t part_rows = 1;
    for (int part = 0; part < contents->part_count; part++)
        part_rows = qdp_most(part_rows, contents->part_rows[part]);
    reader->lane_columns = columns_a_lane(contents, columns, part_rows);
    if (reader->lane_columns == columns && contents->part_count > 1)
        reader->base.block_rows = part_rows;
    reader->lane_count = (columns + reader->lane_columns - 1) / reader->lane_columns;
    reader->lanes = calloc((size_t)reader->lane_count, sizeof *reader->lanes);
    return reader->lanes ? QDP_OK : qdp_no_host_memory(err);
}

/* Reads on until a feature's lists have shown their lengths. `*row` is where the reader stands. */
static qdp_status measure_feature(qdp_arrow_reader *reader, int feature, int64_t *row,
                                  qdp_error *err) {
    const int lane = feature / reader->lane_columns;
    qdp_arrow_cursor *cursor = &reader->lanes[lane];
    for (;; *row = cursor->first_row + cursor->batch.length) {
        qdp_arrow_find_part(reader, *row);
        if (reader->part == reader->contents.part_count) return QDP_OK;
        QDP_TRY(qdp_arrow_reach(reader, reader->part, reader->part_first, lane, cursor, *row, err));
        if (cursor->ended) return QDP_OK;
        qdp_arrow_layout_measure(&reader->layout, feature,
                                 cursor->batch.children[feature % reader->lane_columns]);
        if (qdp_arrow_layout_is_measured(&reader->layout, feature)) return QDP_OK;
    }
}

static qdp_status start_again(qdp_arrow_reader *reader, qdp_arrow_container container,
                              qdp_error *err) {
    qdp_arrow_close_lanes(reader, reader->lanes);
    reader->plugin->close_table(reader->table);
    reader->table = NULL;
    reader->part = 0;
    reader->part_first = 0;
    QDP_TRY(open_table(reader, container, err));
    return choose_columns(reader, err);
}

/* Usually the first batch shows the lists' lengths, and stays in its lane for the first read. */
static qdp_status measure_lists(qdp_arrow_reader *reader, qdp_arrow_container container,
                                qdp_error *err) {
    for (int feature = 0; feature < reader->layout.feature_count; feature++) {
        if (qdp_arrow_layout_is_measured(&reader->layout, feature)) continue;
        int64_t row = 0;
        QDP_TRY(measure_feature(reader, feature, &row, err));
        if (row == 0) continue;
        if (!reader->base.bytes->seekable) {
            qdp_fail(err, QDP_EDATA,
                     "the first batch has only null or empty lists, so the width is unknown: read "
                     "the stream from a file");
            qdp_fail_in_column(err, QDP_EDATA, &reader->layout.names,
                               reader->layout.columns[feature].field);
            return qdp_with_row(err, qdp_fail_within(err, QDP_EDATA, "row 1"), 0);
        }
        QDP_TRY(start_again(reader, container, err));
    }
    return QDP_OK;
}

static qdp_status start_reading(qdp_arrow_reader *reader, qdp_arrow_container container,
                                const qdp_open_request *request, qdp_error *err) {
    qdp_reader *base = &reader->base;
    QDP_TRY(qdp_arrow_load(&reader->plugin, err));
    if (!is_stream(container)) QDP_TRY(qdp_bytes_make_seekable(&reader->base.bytes, err));
    QDP_TRY(open_table(reader, container, err));
    QDP_TRY(qdp_arrow_layout_init(&reader->layout, &reader->contents, request, base, err));
    QDP_TRY(choose_columns(reader, err));
    QDP_TRY(make_lanes(reader, err));
    QDP_TRY(measure_lists(reader, container, err));
    base->dtype = reader->layout.dtype;
    for (int part = 0; part < reader->contents.part_count; part++)
        base->shape.dims[0] += reader->contents.part_rows[part];
    return qdp_arrow_layout_finish(&reader->layout, &base->shape, err);
}

static void close_reader(qdp_reader *base) {
    qdp_arrow_reader *reader = (qdp_arrow_reader *)base;
    qdp_arrow_close_lanes(reader, reader->lanes);
    free(reader->lanes);
    if (reader->table) reader->plugin->close_table(reader->table);
    qdp_arrow_layout_free(&reader->layout);
}

static qdp_status open_reader(qdp_arrow_container container, const qdp_open_request *request,
                              qdp_reader **out, qdp_error *err) {
    /* A read finds its own part, so a skip costs nothing. A stream must be read to find its end. */
    static const qdp_reader_ops of_parts = {qdp_arrow_read, .close = close_reader,
                                            .can_jump = true};
    static const qdp_reader_ops of_stream = {qdp_arrow_read, .close = close_reader};
    const qdp_reader_ops *ops = is_stream(container) ? &of_stream : &of_parts;
    qdp_arrow_reader *reader = qdp_reader_new(sizeof *reader, ops, request->bytes, out);
    if (!reader) return qdp_no_host_memory(err);
    return qdp_arrow_blame(reader, start_reading(reader, container, request, err), err);
}

static bool is_parquet(const uint8_t *start, size_t size) {
    return qdp_starts_with(start, size, "PAR1") && memchr(start, 0, size);
}

static qdp_status open_parquet(const qdp_open_request *request, qdp_reader **out, qdp_error *err) {
    return open_reader(QDP_ARROW_PARQUET, request, out, err);
}

static bool is_ipc(const uint8_t *start, size_t size) {
    return (qdp_starts_with(start, size, "ARROW1") || qdp_starts_with(start, size, "FEA1") ||
            qdp_starts_with(start, size, "\xff\xff\xff\xff")) &&
           memchr(start, 0, size);
}

/* IPC files, IPC streams and Feather 1 share their extensions, so the first bytes decide. */
static qdp_status open_ipc(const qdp_open_request *request, qdp_reader **out, qdp_error *err) {
    const uint8_t *start;
    size_t size;
    QDP_TRY(qdp_bytes_peek(request->bytes, 8, &start, &size, err));
    qdp_arrow_container container = QDP_ARROW_IPC_STREAM;
    if (qdp_starts_with(start, size, "ARROW1")) container = QDP_ARROW_IPC_FILE;
    if (qdp_starts_with(start, size, "FEA1")) container = QDP_ARROW_FEATHER_1;
    return open_reader(container, request, out, err);
}

/* Looks for a second line that starts as the first does, since one line is usually a document. */
static bool is_json_lines(const uint8_t *start, size_t size) {
    return qdp_starts_with(start, size, "{\"") && !memchr(start, 0, size) &&
           memmem(start, size, "\n{\"", 3);
}

static qdp_status open_json_lines(const qdp_open_request *request, qdp_reader **out,
                                  qdp_error *err) {
    return open_reader(QDP_ARROW_JSON_LINES, request, out, err);
}

const qdp_format qdp_format_jsonl = {
    .name = "jsonl",
    .extensions = ".jsonl .ndjson",
    .holds = QDP_HOLDS_TABLE,
    .secondary = true,
    .recognises = is_json_lines,
    .open = open_json_lines,
};

const qdp_format qdp_format_parquet = {
    .name = "parquet",
    .extensions = ".parquet .pq .parq",
    .holds = QDP_HOLDS_TABLE,
    .needs_seek = true,
    .recognises = is_parquet,
    .open = open_parquet,
};

const qdp_format qdp_format_arrow = {
    .name = "arrow",
    .extensions = ".arrow .arrows .feather .ipc",
    .holds = QDP_HOLDS_TABLE,
    .recognises = is_ipc,
    .open = open_ipc,
};
