/* Reads the rows of Weka's ARFF, which are dense as in `1.5,0,'a b'` or sparse as in
 * `{0 1.5, 2 'a b'}`. The CSV reader finds the lines, and converts the cells. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/options.h"
#include "io/arff/header.h"
#include "io/arff/tokens.h"
#include "io/formats.h"

static qdp_csv_role role_of(const qdp_csv_table *table, const qdp_csv_record *record) {
    (void)table;
    return qdp_arff_at_end(&(qdp_arff_line){record->start, record->end}) ? QDP_CSV_NO_ROW
                                                                         : QDP_CSV_ROW;
}

/* Where one row goes. */
typedef struct {
    const qdp_csv_table *table;
    double *features;
    qdp_csv_cell *label;
} row;

static qdp_phrase excerpt(const char *start, const char *end) {
    return qdp_quoted(start, (size_t)(end - start));
}

static qdp_status check_label(const qdp_csv_table *table, qdp_csv_cell *word, qdp_error *err) {
    double number;
    if (!table->text_labels && qdp_csv_value(word, table->notation, &number) == QDP_CSV_TEXT)
        return qdp_fail(err, QDP_EDATA, "%s is not a number", excerpt(word->start, word->end).text);
    if (!qdp_arff_is(word, "?")) return QDP_OK;
    word->end = word->start;
    if (table->fill_missing) return QDP_OK;
    return qdp_fail(err, QDP_EDATA, "\"?\" stands for a missing value: " QDP_MISSING_ADVICE);
}

static qdp_status store(const row *r, int64_t column, qdp_csv_cell word, qdp_error *err) {
    qdp_status status = QDP_OK;
    if (column == r->table->selection.label && !word.broken) {
        status = check_label(r->table, &word, err);
        *r->label = word;
    }
    if (status == QDP_OK) status = qdp_csv_parse_cell(r->table, column, &word, r->features, err);
    return status == QDP_OK ? QDP_OK : qdp_fail_in_column(err, status, &r->table->columns, column);
}

static qdp_status parse_dense(const row *r, qdp_arff_line *line, qdp_error *err) {
    const qdp_arff_line whole = *line;
    const int64_t width = r->table->columns.count;
    qdp_status status = QDP_OK;
    int64_t count = 0;
    /* It counts on past a bad value, since a missing or extra one may be the real cause. */
    for (qdp_csv_cell word; qdp_arff_next_word(line, &word); count++) {
        if (status == QDP_OK && count < width) status = store(r, count, word, err);
        if (word.broken && status != QDP_OK) return status;
    }
    if (count == width) return status;
    return qdp_fail(err, QDP_EDATA, "%s has %" PRId64 " value%s, but the header declares %" PRId64,
                    excerpt(whole.at, whole.end).text, count, count == 1 ? "" : "s", width);
}

static qdp_status parse_sparse(const row *r, qdp_arff_line *line, qdp_error *err) {
    const qdp_csv_table *table = r->table;
    if (r->features)
        memcpy(r->features, table->omitted_features,
               (size_t)table->selection.feature_count * sizeof *r->features);
    const char *omitted = table->omitted_label;
    if (omitted) *r->label = (qdp_csv_cell){omitted, omitted + strlen(omitted), .ready = true};
    int64_t least = 0, column;
    for (qdp_csv_cell index, word; qdp_arff_next_word(line, &index); least = column + 1) {
        if (!qdp_csv_integer(&index, &column) || column < least || column >= table->columns.count)
            return qdp_fail(err, QDP_EDATA,
                            "%s is no index here: those of a sparse row rise from 0 to %" PRId64,
                            excerpt(index.start, index.end).text, table->columns.count - 1);
        if (!qdp_arff_next_word(line, &word))
            return qdp_fail(err, QDP_EDATA, "index %" PRId64 " has no value", column);
        QDP_TRY(store(r, column, word, err));
    }
    if (!qdp_arff_take(line, '}'))
        return qdp_fail(err, QDP_EDATA, "the brace of a sparse row does not close");
    qdp_arff_take(line, ',');
    return QDP_OK;
}

static qdp_status parse_row(const qdp_csv_table *table, const qdp_csv_record *record,
                            double *features, qdp_csv_cell *label, qdp_error *err) {
    const row r = {table, features, label};
    qdp_arff_line line = {record->start, record->end};
    QDP_TRY(qdp_arff_take(&line, '{') ? parse_sparse(&r, &line, err) : parse_dense(&r, &line, err));
    qdp_csv_copy_repeats(table, features);
    if (qdp_arff_at_end(&line)) return QDP_OK;
    return qdp_fail(err, QDP_EDATA, "%s follows the row's values%s",
                    excerpt(line.at, line.end).text,
                    *line.at == '{' ? ", and weights are not read" : "");
}

static qdp_status add_label(const qdp_csv_table *table, const qdp_csv_cell *word,
                            qdp_labels *labels, qdp_error *err) {
    if (!table->text_labels) return qdp_csv_add_label(table, word, labels, err);
    char *text;
    QDP_TRY(qdp_arff_text(word, &text, err));
    const qdp_status status = qdp_labels_add_text(labels, text, strlen(text), err);
    free(text);
    return status;
}

static qdp_status open_arff(const qdp_open_request *request, qdp_reader **out, qdp_error *err) {
    static const qdp_csv_dialect arff = {qdp_arff_read_header, role_of, parse_row, add_label};
    const qdp_source_options *o = request->options;
    /* Whoever skips the declarations wants the rest read as plain text. */
    if (o->skip_given) return qdp_format_csv.open(request, out, err);
    /* The format settles `header` and `delimiter`, so neither can change what is read. */
    if (o->decimal != ',') return qdp_csv_open_dialect(&arff, request, out, err);
    qdp_fail(err, QDP_EINVAL, "ARFF has no decimal comma: leave out `decimal`");
    return qdp_with_option(err, QDP_EINVAL, "decimal");
}

static bool is_arff(const uint8_t *start, size_t size) {
    const char *at = (const char *)start, *const end = at + size;
    if (qdp_starts_with(start, size, "\xef\xbb\xbf")) at += 3;
    while (at < end) {
        qdp_arff_line line = {at, at};
        while (line.end < end && *line.end != '\n' && *line.end != '\r') line.end++;
        qdp_csv_cell word;
        if (qdp_arff_next_word(&line, &word)) return qdp_arff_is(&word, "@relation");
        at = line.end < end ? line.end + 1 : end;
    }
    return false;
}

const qdp_format qdp_format_arff = {
    .name = "arff",
    .extensions = ".arff",
    .holds = QDP_HOLDS_TABLE,
    .text = true,
    .secondary = true,
    .recognises = is_arff,
    .open = open_arff,
};
