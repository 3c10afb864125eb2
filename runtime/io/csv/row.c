#include "io/csv/row.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "io/csv/floats.h"
#include "io/csv/sample.h"

/* A row may start with a label such as #ff0000, or with a spreadsheet's #N/A. */
static bool is_marked_row(const qdp_csv_table *table, const qdp_csv_record *record) {
    if (!qdp_csv_may_be_row(record)) return false;
    qdp_csv_cursor cursor = qdp_csv_cells_of(record, table->delimiter);
    qdp_csv_cell first;
    double value;
    qdp_csv_next_cell(&cursor, &first);
    if (qdp_csv_value(&first, table->notation, &value) == QDP_CSV_MISSING) return true;
    return table->starts_with_text &&
           qdp_csv_count_cells(record, table->delimiter) >= table->columns.count;
}

qdp_csv_role qdp_csv_role_of(const qdp_csv_table *table, const qdp_csv_record *record) {
    if (qdp_csv_after_comment_mark(record))
        return is_marked_row(table, record) ? QDP_CSV_ROW : QDP_CSV_NO_ROW;
    if (!qdp_csv_is_blank(record, table->delimiter)) return QDP_CSV_ROW;
    const qdp_csv_cursor cells = qdp_csv_cells_of(record, table->delimiter);
    if (cells.at == cells.end) return QDP_CSV_NO_ROW;
    if (qdp_csv_count_cells(record, table->delimiter) < table->columns.count) return QDP_CSV_NO_ROW;
    /* In a single column, "" is how a writer tells a missing value from a blank line. */
    return table->columns.count == 1 && *cells.at == '"' ? QDP_CSV_ROW : QDP_CSV_EMPTY_ROW;
}

static qdp_phrase excerpt(const qdp_csv_cell *cell) {
    return qdp_quoted(cell->start, (size_t)(cell->end - cell->start));
}

static qdp_status wrong_length(const qdp_csv_table *table, const qdp_csv_record *record,
                               qdp_error *err) {
    const int64_t cells = qdp_csv_count_cells(record, table->delimiter);
    char advice[160] = "";
    if (table->delimiter == ',' && cells + table->columns.count == 3)
        strcpy(advice, "; if commas mark decimals, give decimal = \",\"");
    if (table->delimiter == '\t' && qdp_csv_count_cells(record, ' ') == table->columns.count)
        strcpy(advice, "; to split at any run of tabs and spaces, give delimiter = \"space\"");
    if (record->line == table->doubtful_line)
        (void)snprintf(advice + strlen(advice), sizeof advice - strlen(advice),
                       "; if the line is no row, give skip = %" PRId64, record->line);
    return qdp_fail(err, QDP_EDATA, "%s has %" PRId64 " cell%s, but the table has %" PRId64 "%s",
                    qdp_quoted(record->start, (size_t)(record->end - record->start)).text, cells,
                    cells == 1 ? "" : "s", table->columns.count, advice);
}

static bool has_wrong_length(const qdp_csv_table *table, const qdp_csv_record *record) {
    const qdp_csv_sampled survey = qdp_csv_survey(record, table->delimiter);
    return survey.cells < table->columns.count || survey.filled > table->columns.count;
}

static qdp_status no_value(const qdp_csv_cell *cell, qdp_error *err) {
    return qdp_fail(err, QDP_EDATA, "%s%s: " QDP_MISSING_ADVICE,
                    cell->start == cell->end ? "the cell is empty" : excerpt(cell).text,
                    cell->start == cell->end ? "" : " stands for a missing value");
}

static qdp_status parse_feature(const qdp_csv_table *table, const qdp_csv_cell *cell, double *out,
                                qdp_error *err) {
    const qdp_csv_kind kind = qdp_csv_value(cell, table->notation, out);
    if (kind == QDP_CSV_TEXT) {
        if (qdp_csv_value(cell, (qdp_csv_notation){0}, out) != QDP_CSV_NUMBER)
            return qdp_fail(err, QDP_EDATA, "%s is not a number", excerpt(cell).text);
        const char mark = table->notation.decimal;
        if (qdp_csv_value(cell, (qdp_csv_notation){mark, .grouped = true}, out) == QDP_CSV_NUMBER)
            return qdp_fail(err, QDP_EDATA,
                            "%s is not written as the other numbers are: if its mark separates "
                            "thousands, give `decimal` as \"%c\"",
                            excerpt(cell).text, mark);
        return qdp_fail(err, QDP_EDATA,
                        "%s is not written as the other numbers are, with \"%c\" before the "
                        "decimals: correct it, or give `decimal` if that is the wrong mark",
                        excerpt(cell).text, mark);
    }
    if (kind != QDP_CSV_NUMBER && !table->fill_missing) return no_value(cell, err);
    if (kind != QDP_CSV_NUMBER || (table->fill_missing && isnan(*out))) *out = table->missing;
    return QDP_OK;
}

/* Among texts, "NA" and "None" are labels like any other. */
static bool lacks_label(const qdp_csv_table *table, const qdp_csv_cell *cell) {
    if (table->text_labels) return cell->start == cell->end;
    double value;
    const qdp_csv_kind kind = qdp_csv_value(cell, table->notation, &value);
    return kind == QDP_CSV_NUMBER ? isnan(value) : kind != QDP_CSV_TEXT;
}

qdp_status qdp_csv_parse_cell(const qdp_csv_table *table, int64_t column, const qdp_csv_cell *cell,
                              double *features, qdp_error *err) {
    const int64_t feature = table->targets[column].feature;
    if (cell->broken)
        return qdp_fail(err, QDP_EDATA, "the quote that opens %s does not close at the cell's end",
                        qdp_quoted(cell->start + 1, (size_t)(cell->end - cell->start - 1)).text);
    if (column == table->selection.label && !table->fill_missing && lacks_label(table, cell))
        return no_value(cell, err);
    if (feature == QDP_CSV_SPACER && cell->start < cell->end)
        return qdp_fail(err, QDP_EDATA,
                        "%s stands in a column that was left out for being empty and unnamed: "
                        "choose `columns`",
                        excerpt(cell).text);
    return feature < 0 ? QDP_OK : parse_feature(table, cell, &features[feature], err);
}

/* Checks the label's bytes here, on a worker thread, since one thread later adds all the labels. */
static qdp_csv_cell as_label(qdp_csv_cell cell) {
    const size_t size = (size_t)(cell.end - cell.start);
    cell.ready = !cell.quoted && !memchr(cell.start, '\0', size) && qdp_is_utf8(cell.start, size);
    return cell;
}

void qdp_csv_copy_repeats(const qdp_csv_table *table, double *features) {
    for (int64_t i = 0; table->repeats && i < table->selection.feature_count; i++)
        features[i] = features[table->targets[table->selection.features[i]].feature];
}

qdp_status qdp_csv_parse_row(const qdp_csv_table *table, const qdp_csv_record *record,
                             double *features, qdp_csv_cell *label, qdp_error *err) {
    const char decimal = table->notation.decimal;
    qdp_csv_cursor cursor = qdp_csv_cells_of(record, table->delimiter);
    qdp_csv_cell cell;
    for (int64_t column = 0; column < table->columns.count; column++) {
        const qdp_csv_target *target = &table->targets[column];
        if (target->run > 0 && decimal != table->delimiter) {
            column +=
                qdp_csv_parse_floats(&cursor, decimal, target->run, features + target->feature);
            if (column == table->columns.count) break;
        }
        if (!qdp_csv_next_cell(&cursor, &cell)) return wrong_length(table, record, err);
        if (column == table->selection.label) *label = as_label(cell);
        if (qdp_csv_parse_cell(table, column, &cell, features, err) == QDP_OK) continue;
        /* A missing or extra cell shifts the later ones, so it is the real cause. */
        if (!cell.broken && has_wrong_length(table, record))
            return wrong_length(table, record, err);
        return qdp_fail_in_column(err, QDP_EDATA, &table->columns, column);
    }
    while (qdp_csv_next_cell(&cursor, &cell))
        if (cell.start < cell.end) return wrong_length(table, record, err);
    qdp_csv_copy_repeats(table, features);
    return QDP_OK;
}

static qdp_status add_text(const qdp_csv_cell *cell, qdp_labels *labels, qdp_error *err) {
    const size_t size = (size_t)(cell->end - cell->start);
    if (cell->ready) return qdp_labels_add_text(labels, cell->start, size, err);
    char *text;
    QDP_TRY(qdp_csv_text(cell, &text, err));
    const qdp_status status = qdp_labels_add_text(labels, text, strlen(text), err);
    free(text);
    return status;
}

qdp_status qdp_csv_add_label(const qdp_csv_table *table, const qdp_csv_cell *cell,
                             qdp_labels *labels, qdp_error *err) {
    if (table->text_labels || qdp_csv_is_name(cell)) return add_text(cell, labels, err);
    int64_t integer;
    double real;
    if (qdp_csv_integer(cell, &integer)) return qdp_labels_add_integer(labels, integer, err);
    if (lacks_label(table, cell)) return qdp_add_filled_label(labels, table->missing, err);
    if (qdp_csv_value(cell, table->notation, &real) == QDP_CSV_NUMBER)
        return qdp_labels_add_real(labels, real, err);
    return add_text(cell, labels, err);
}
