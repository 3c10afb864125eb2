#include "io/csv/table.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "io/csv/header.h"

typedef struct {
    qdp_csv_sample sample;
    qdp_csv_header header;
    qdp_csv_profile *profiles; /* of the rows */
    int rows;
} findings;

static qdp_status read_names(qdp_csv_table *table, const qdp_csv_header *header, qdp_error *err) {
    qdp_csv_cursor cursor = qdp_csv_cells_of(&header->names, table->delimiter);
    for (int64_t c = 0; c < table->columns.count; c++) {
        qdp_csv_cell cell = {cursor.end, cursor.end, .quoted = false};
        if (c > 0 || !header->lacks_first) qdp_csv_next_cell(&cursor, &cell);
        QDP_TRY(qdp_csv_text(&cell, &table->columns.names[c], err));
    }
    return QDP_OK;
}

/* pandas reads a column with no name as "Unnamed: 7", and writes that name back. */
static bool is_unnamed(const char *name) {
    return !*name || qdp_starts_with(name, strlen(name), "Unnamed: ");
}

static bool is_spacer(const qdp_csv_table *table, const findings *found, int64_t column) {
    if (found->profiles[column].filled > 0) return false;
    if (table->columns.names) {
        const char *name = table->columns.names[column];
        return found->rows > 0 ? is_unnamed(name) : !*name;
    }
    /* With no header, an empty column after the first value is missing data. */
    return column == 0 || table->columns.set_aside[column - 1];
}

/* pandas leaves the names of an index empty, and calls such a column "Unnamed: 0" on reading. */
static void set_aside_columns(qdp_csv_table *table, const findings *found) {
    const qdp_table_columns *columns = &table->columns;
    bool leading = columns->names != NULL;
    for (int64_t c = 0; c < columns->count; c++) {
        leading = leading && c + 1 < columns->count &&
                  (!*columns->names[c] || strncmp(columns->names[c], "Unnamed: 0", 10) == 0);
        columns->set_aside[c] = leading || is_spacer(table, found, c);
    }
}

qdp_status qdp_csv_plan_targets(qdp_csv_table *table, qdp_error *err) {
    const int64_t width = table->columns.count, label = table->selection.label;
    qdp_csv_target *targets = table->targets = calloc((size_t)width, sizeof *targets);
    if (!targets) return qdp_no_host_memory(err);
    for (int64_t c = 0; c < width; c++) targets[c].feature = QDP_CSV_UNUSED;
    for (int64_t i = 0; i < table->selection.feature_count; i++) {
        qdp_csv_target *target = &targets[table->selection.features[i]];
        if (target->feature >= 0) table->repeats = true;
        else target->feature = i;
    }
    for (int64_t c = width; c-- > 0;) {
        if (targets[c].feature < 0 || c == label) continue;
        const bool joins_next = c + 1 < width && targets[c + 1].feature == targets[c].feature + 1;
        targets[c].run = 1 + (joins_next ? targets[c + 1].run : 0);
    }
    return QDP_OK;
}

static void mark_spacers(qdp_csv_table *table, const findings *found) {
    for (int64_t c = 0; found->rows > 0 && c < table->columns.count; c++)
        if (table->columns.set_aside[c] && found->profiles[c].filled == 0 &&
            c != table->selection.label && table->targets[c].feature == QDP_CSV_UNUSED)
            table->targets[c].feature = QDP_CSV_SPACER;
}

static bool holds_several_numbers(const qdp_csv_cell *cell) {
    const qdp_csv_sampled parts = qdp_csv_survey(&(qdp_csv_record){cell->start, cell->end, 0}, ' ');
    return parts.numbers > 1 && parts.numbers == parts.cells;
}

static qdp_status refuse_text_features(qdp_csv_table *table, const findings *found,
                                       qdp_error *err) {
    bool *text = table->columns.not_numbers;
    for (int64_t c = 0; c < table->columns.count; c++)
        text[c] = found->profiles[c].texts > 0 && found->profiles[c].numbers == 0;
    for (int64_t i = 0; i < table->selection.feature_count; i++) {
        const int64_t column = table->selection.features[i];
        if (!text[column]) continue;
        const qdp_csv_cell cell = qdp_csv_cell_at(&found->sample, found->header.first_row, column);
        const qdp_phrase title = qdp_column_title(&table->columns, column);
        const qdp_phrase example = qdp_quoted(cell.start, (size_t)(cell.end - cell.start));
        if (holds_several_numbers(&cell)) {
            const bool may_be_decimals = table->delimiter == ',' && !table->columns.names;
            qdp_fail(err, QDP_EDATA,
                     "column %s has several numbers in a cell (row 1 has %s): save each in a "
                     "column of its own, or choose other `columns`%s",
                     title.text, example.text,
                     may_be_decimals ? "; if the commas mark decimals, give decimal = \",\"" : "");
            return qdp_with_column(err, QDP_EDATA, column);
        }
        qdp_fail(err, QDP_EDATA, "column %s is text (row 1 has %s): %s", title.text, example.text,
                 qdp_text_column_advice(&table->columns, &table->selection).text);
        return qdp_with_column(err, qdp_with_cause(err, QDP_EDATA, QDP_CAUSE_TEXT_COLUMN), column);
    }
    return QDP_OK;
}

static qdp_status note_indexes(const qdp_csv_table *table, const findings *found,
                               qdp_reader *reader, qdp_error *err) {
    enum { TELLING_ROWS = 5 };
    const qdp_table_columns *columns = &table->columns;
    for (int64_t c = 0; c < columns->count && columns->set_aside[c]; c++)
        if (found->profiles[c].filled > 0 && c != table->selection.label)
            return qdp_reader_note(reader, err, "left out column %s as an index",
                                   qdp_column_title(columns, c).text);
    if (table->targets[0].feature < 0 || columns->count == 1 || found->rows < TELLING_ROWS ||
        !qdp_csv_counts_rows(&found->profiles[0], found->rows))
        return QDP_OK;
    return qdp_reader_note(reader, err,
                           "column %s counts the rows, yet is a feature; `columns` leaves it out",
                           qdp_column_title(columns, 0).text);
}

static qdp_status note_empty_column(const qdp_csv_table *table, qdp_reader *reader,
                                    qdp_error *err) {
    for (int64_t c = 0; table->columns.names && c < table->columns.count; c++)
        if (table->targets[c].feature == QDP_CSV_SPACER && *table->columns.names[c])
            return qdp_reader_note(reader, err, "left out column %s, which is empty",
                                   qdp_column_title(&table->columns, c).text);
    return QDP_OK;
}

static qdp_status note_encoding(const qdp_csv_sample *sample, qdp_reader *reader, qdp_error *err) {
    const char *start = sample->start.at, *end = sample->records[sample->count - 1].record.end;
    if (qdp_is_utf8(start, (size_t)(end - start))) return QDP_OK;
    return qdp_reader_note(
        reader, err,
        "its text is not UTF-8: read it as Latin-1 (Windows-1252); if it is not, give `charset`");
}

/* The rows start right under the header, since what the sample took for comments may be rows. */
static void move_to_rows(qdp_csv_scanner *text, const findings *found) {
    const qdp_csv_header *header = &found->header;
    *text = header->first_row > 0 ? found->sample.records[header->first_row - 1].after
                                  : found->sample.start;
    qdp_csv_record passed;
    while (header->names.start && text->at <= header->names.start &&
           qdp_csv_next_record(text, found->sample.delimiter, &passed))
        continue;
}

static qdp_status examine(qdp_csv_table *table, findings *found, const qdp_open_request *request,
                          qdp_reader *reader, qdp_error *err) {
    const qdp_csv_sample *sample = &found->sample;
    const qdp_source_options *options = request->options;
    *table = (qdp_csv_table){sample->delimiter, sample->notation,
                             .fill_missing = options->fill_missing, .missing = options->missing};
    found->profiles = calloc((size_t)sample->width, sizeof *found->profiles);
    if (!found->profiles) return qdp_no_host_memory(err);
    QDP_TRY(qdp_csv_find_header(sample, options, found->profiles, reader, &found->header, err));
    found->rows = qdp_csv_profile_columns(sample, found->header.first_row, found->profiles);

    const bool named = found->header.names.start != NULL;
    QDP_TRY(qdp_table_columns_init(&table->columns, sample->width, named, err));
    if (named) QDP_TRY(read_names(table, &found->header, err));
    set_aside_columns(table, found);
    QDP_TRY(qdp_select_table_columns(&table->columns, request, reader, &table->selection, err));
    QDP_TRY(refuse_text_features(table, found, err));
    QDP_TRY(qdp_csv_plan_targets(table, err));
    mark_spacers(table, found);

    table->starts_with_text = qdp_csv_holds_text(&found->profiles[0]);
    if (table->selection.label >= 0) {
        const qdp_csv_profile *label = &found->profiles[table->selection.label];
        table->text_labels = label->texts + label->names > 0;
    }
    if (!named && found->header.first_row < sample->count)
        table->doubtful_line = sample->records[found->header.first_row].record.line;
    if (!options->columns && !request->labels_only) {
        QDP_TRY(note_indexes(table, found, reader, err));
        QDP_TRY(note_empty_column(table, reader, err));
    }
    return note_encoding(sample, reader, err);
}

qdp_status qdp_csv_table_init(qdp_csv_table *table, qdp_csv_scanner *text,
                              const qdp_open_request *request, qdp_reader *reader, qdp_error *err) {
    findings *found = calloc(1, sizeof *found);
    if (!found) return qdp_no_host_memory(err);
    qdp_status status = qdp_csv_take_sample(*text, request, reader, &found->sample, err);
    if (status == QDP_OK) status = examine(table, found, request, reader, err);
    if (status == QDP_OK) move_to_rows(text, found);
    free(found->profiles);
    free(found);
    return status;
}

void qdp_csv_table_free(qdp_csv_table *table) {
    qdp_table_columns_free(&table->columns);
    free(table->selection.features);
    free(table->targets);
    free(table->omitted_features);
    free(table->omitted_label);
}
