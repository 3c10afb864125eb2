/* Reads CSV and other delimited text. One thread finds the records in a window of the file, which
 * needs only a search for line ends and quotes. All threads then parse them straight into place. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/threads.h"
#include "io/csv/dialect.h"
#include "io/csv/sample.h"
#include "io/formats.h"
#include "io/parallel.h"

enum {
    SAMPLE_BYTES = 128 << 10,
    SAMPLE_LINES = 4, /* at least, where lines are long */
    THREAD_WINDOW_BYTES = 512 << 10,
    MOST_WINDOW_BYTES = 8 << 20,
    TASK_BYTES = 32 << 10,
    BATCH_ROWS = 1 << 15,
};

typedef struct {
    qdp_reader base;
    const qdp_csv_dialect *dialect;
    qdp_csv_window window;
    qdp_csv_table table;
    int64_t empty_rows; /* met since the last row; at the file's end they are no rows */
    bool noted_empty_rows;
    qdp_csv_record *records; /* of a batch; `start` is NULL for an empty row */
    qdp_csv_cell *labels;
} csv_reader;

static size_t window_bytes(void) {
    return (size_t)qdp_least((int64_t)qdp_thread_count() * THREAD_WINDOW_BYTES, MOST_WINDOW_BYTES);
}

/* A line of bare delimiters between rows is either a gap in a spreadsheet or a row of missing
 * values. It counts as a row only if `missing` can fill it and the table has no label. */
static bool keeps_empty_rows(const qdp_csv_table *table) {
    return table->fill_missing && table->selection.label < 0;
}

static qdp_status drop_empty_rows(csv_reader *csv, int64_t next_line, qdp_error *err) {
    csv->empty_rows = 0;
    if (csv->noted_empty_rows) return QDP_OK;
    csv->noted_empty_rows = true;
    return qdp_reader_note(&csv->base, err,
                           "passed over lines of empty cells, the first above line %" PRId64,
                           next_line);
}

qdp_status qdp_csv_refuse_gap(int64_t line, qdp_error *err) {
    qdp_fail(err, QDP_EDATA, "line %" PRId64 " is over the limit of %d lines without a row", line,
             QDP_CSV_MOST_GAP_LINES);
    return QDP_EDATA;
}

/* Names the row in the failure that is in `err` already, whose status is `code`. */
static qdp_status fail_in_row(qdp_error *err, qdp_status code, int64_t row, int64_t line) {
    qdp_fail_within(err, code, "row %" PRId64 " (line %" PRId64 ")", row + 1, line);
    return qdp_with_row(err, code, row);
}

/* Finds up to `most` rows from row `first` on, and none only at the end of the file. They are valid
 * until the next call. */
static qdp_status find_rows(csv_reader *csv, int64_t first, int64_t most, int64_t *count,
                            qdp_error *err) {
    qdp_csv_scanner *scanner = &csv->window.scanner;
    most = qdp_least(most, BATCH_ROWS);
    int64_t found = 0, gap = 0;
    while (found < most) {
        const qdp_csv_scanner before = *scanner;
        qdp_csv_record record;
        if (!qdp_csv_next_record(scanner, csv->table.delimiter, &record)) {
            if (found > 0 || scanner->is_last) break;
            const qdp_status status = qdp_csv_window_advance(&csv->window, window_bytes(), err);
            if (csv->window.undecodable) {
                const int64_t row = first + (keeps_empty_rows(&csv->table) ? csv->empty_rows : 0);
                return fail_in_row(err, status, row, scanner->line);
            }
            QDP_TRY(status);
            continue;
        }
        const qdp_csv_role role = csv->dialect->role_of(&csv->table, &record);
        csv->empty_rows += role == QDP_CSV_EMPTY_ROW;
        gap = role == QDP_CSV_ROW ? 0 : gap + 1;
        if (gap > QDP_CSV_MOST_GAP_LINES) return qdp_csv_refuse_gap(record.line, err);
        if (role != QDP_CSV_ROW) continue;
        if (!keeps_empty_rows(&csv->table) && csv->empty_rows > 0)
            QDP_TRY(drop_empty_rows(csv, record.line, err));
        for (; csv->empty_rows > 0 && found < most; csv->empty_rows--)
            csv->records[found++] = (qdp_csv_record){0};
        if (found < most) csv->records[found++] = record;
        else *scanner = before;
    }
    *count = found;
    return QDP_OK;
}

typedef struct {
    const csv_reader *csv;
    double *features;
    int64_t first, rows, task_rows;
} batch;

static qdp_status parse_row(const batch *job, int64_t row, qdp_error *err) {
    const csv_reader *csv = job->csv;
    const int64_t width = csv->table.selection.feature_count;
    double *features = width > 0 ? job->features + row * width : NULL;
    if (csv->records[row].start)
        return csv->dialect->parse_row(&csv->table, &csv->records[row], features, &csv->labels[row],
                                       err);
    for (int64_t i = 0; i < width; i++) features[i] = csv->table.missing;
    return QDP_OK;
}

static qdp_status parse_task(void *context, int64_t task, qdp_error *err) {
    const batch *job = context;
    const int64_t first = task * job->task_rows;
    for (int64_t row = first; row < first + job->task_rows && row < job->rows; row++) {
        const qdp_status status = parse_row(job, row, err);
        if (status != QDP_OK)
            return fail_in_row(err, status, job->first + row, job->csv->records[row].line);
    }
    return QDP_OK;
}

static qdp_status csv_read(qdp_reader *reader, const qdp_read *rows, int64_t *count,
                           qdp_error *err) {
    csv_reader *csv = (csv_reader *)reader;
    batch job = {csv, rows->into, .first = rows->first};
    QDP_TRY(find_rows(csv, rows->first, rows->count, &job.rows, err));
    *count = job.rows;
    if (job.rows == 0) return QDP_OK;

    const qdp_csv_record *typical = &csv->records[job.rows / 2];
    const int64_t row_bytes = typical->start ? typical->end - typical->start : 0;
    job.task_rows = 1 + TASK_BYTES / (1 + row_bytes);
    QDP_TRY(
        qdp_parallel_try((job.rows + job.task_rows - 1) / job.task_rows, parse_task, &job, err));

    for (int64_t i = 0; reader->labelled && rows->labels && i < job.rows; i++)
        QDP_TRY(csv->dialect->add_label(&csv->table, &csv->labels[i], rows->labels, err));
    return QDP_OK;
}

static qdp_status csv_skip(qdp_reader *reader, int64_t rows, int64_t *skipped, qdp_error *err) {
    *skipped = 0;
    for (int64_t count = 1; *skipped < rows && count > 0; *skipped += count)
        QDP_TRY(find_rows((csv_reader *)reader, reader->position + *skipped, rows - *skipped,
                          &count, err));
    return QDP_OK;
}

static void csv_close(qdp_reader *reader) {
    csv_reader *csv = (csv_reader *)reader;
    qdp_csv_window_close(&csv->window);
    qdp_csv_table_free(&csv->table);
    free(csv->records);
    free(csv->labels);
}

qdp_status qdp_csv_show_more(qdp_csv_window *window, qdp_error *err) {
    qdp_csv_scanner shown = window->scanner;
    for (qdp_csv_record line; qdp_csv_next_record(&shown, 0, &line);) continue;
    const qdp_status status = qdp_csv_window_advance(window, SAMPLE_BYTES, err);
    return window->undecodable ? qdp_fail_within(err, status, "line %" PRId64, shown.line) : status;
}

static qdp_status skip_lines(qdp_csv_window *window, int64_t count, qdp_error *err) {
    qdp_csv_record line;
    while (window->scanner.line <= count) {
        if (qdp_csv_next_record(&window->scanner, 0, &line)) continue;
        if (window->scanner.is_last) break;
        QDP_TRY(qdp_csv_show_more(window, err));
    }
    return QDP_OK;
}

/* Widens the window until it shows a few lines that are neither blank nor comments. */
static qdp_status show_sample(qdp_csv_window *window, qdp_error *err) {
    int lines = 0;
    while (lines < SAMPLE_LINES && !window->scanner.is_last) {
        const bool is_full = window->scanner.end - window->scanner.at > QDP_CSV_MOST_LINE_BYTES;
        if (is_full && lines > 0) break;
        QDP_TRY(qdp_csv_show_more(window, err));
        qdp_csv_scanner scanner = window->scanner;
        qdp_csv_record line;
        for (lines = 0; lines < SAMPLE_LINES && qdp_csv_next_record(&scanner, 0, &line);)
            lines += !qdp_csv_is_blank(&line, ',') &&
                     (!qdp_csv_after_comment_mark(&line) || qdp_csv_may_be_row(&line));
        if (lines < SAMPLE_LINES && scanner.line - window->scanner.line > QDP_CSV_MOST_GAP_LINES)
            return qdp_csv_refuse_gap(scanner.line, err);
    }
    return QDP_OK;
}

/* Looks for empty rows in the first window, so that their note is given when the file is opened. */
static qdp_status foresee_empty_rows(csv_reader *csv, qdp_error *err) {
    if (keeps_empty_rows(&csv->table)) return QDP_OK;
    qdp_csv_scanner scanner = csv->window.scanner;
    bool met = false;
    for (qdp_csv_record record; qdp_csv_next_record(&scanner, csv->table.delimiter, &record);) {
        const qdp_csv_role role = csv->dialect->role_of(&csv->table, &record);
        if (met && role == QDP_CSV_ROW) return drop_empty_rows(csv, record.line, err);
        met |= role == QDP_CSV_EMPTY_ROW;
    }
    return QDP_OK;
}

qdp_status qdp_csv_open_dialect(const qdp_csv_dialect *dialect, const qdp_open_request *request,
                                qdp_reader **out, qdp_error *err) {
    static const qdp_reader_ops ops = {csv_read, .skip = csv_skip, .close = csv_close};
    csv_reader *csv = qdp_reader_new(sizeof *csv, &ops, request->bytes, out);
    if (!csv) return qdp_no_host_memory(err);
    csv->dialect = dialect;
    csv->records = malloc(BATCH_ROWS * sizeof *csv->records);
    csv->labels = malloc(BATCH_ROWS * sizeof *csv->labels);
    if (!csv->records || !csv->labels) return qdp_no_host_memory(err);
    QDP_TRY(qdp_csv_window_open(&csv->window, request->bytes, request->options->charset, err));
    QDP_TRY(dialect->read_header(&csv->table, &csv->window, request, &csv->base, err));
    csv->base.dtype = QDP_FLOAT64;
    csv->base.shape = (qdp_shape){2, {-1, csv->table.selection.feature_count}};
    return foresee_empty_rows(csv, err);
}

static qdp_status guess_layout(qdp_csv_table *table, qdp_csv_window *window,
                               const qdp_open_request *request, qdp_reader *reader,
                               qdp_error *err) {
    if (request->options->skip_given) QDP_TRY(skip_lines(window, request->options->skip, err));
    QDP_TRY(show_sample(window, err));
    return qdp_csv_table_init(table, &window->scanner, request, reader, err);
}

static qdp_status csv_open(const qdp_open_request *request, qdp_reader **out, qdp_error *err) {
    static const qdp_csv_dialect csv = {guess_layout, qdp_csv_role_of, qdp_csv_parse_row,
                                        qdp_csv_add_label};
    return qdp_csv_open_dialect(&csv, request, out, err);
}

const qdp_format qdp_format_csv = {
    .name = "csv",
    .extensions = ".csv .tsv .tab .txt .dat .data",
    .holds = QDP_HOLDS_TABLE,
    .text = true,
    .open = csv_open,
};
