#include "io/arff/header.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/grow.h"
#include "io/arff/tokens.h"
#include "io/csv/sample.h"

typedef struct {
    char *name;
    const char *text_kind; /* what it is, for a message, if its values are not all numbers */
    bool has_names;        /* see qdp_csv_is_name */
    /* A sparse row leaves out a number that is 0, and a nominal attribute's first value. */
    char *first_value;
    double first_number;
} attribute;

typedef struct {
    attribute *items;
    int64_t count;
} attribute_list;

static qdp_status read_nominal(qdp_arff_line *line, attribute *a, qdp_error *err) {
    for (qdp_csv_cell word; qdp_arff_next_word(line, &word);) {
        double number = 0;
        if (qdp_csv_value(&word, (qdp_csv_notation){.decimal = '.'}, &number) != QDP_CSV_NUMBER &&
            !qdp_arff_is(&word, "?"))
            a->text_kind = "nominal, with values that are not numbers";
        a->has_names |= qdp_csv_is_name(&word);
        if (a->first_value) continue;
        a->first_number = number;
        QDP_TRY(qdp_arff_text(&word, &a->first_value, err));
    }
    if (qdp_arff_take(line, '}')) return QDP_OK;
    return qdp_fail(err, QDP_EDATA, "its list of values, or a quote in it, does not close");
}

/* What follows a type is a date's pattern, or a range in the files of KEEL. Neither is needed. */
static qdp_status read_type(qdp_arff_line *line, attribute *a, qdp_error *err) {
    if (qdp_arff_take(line, '{')) return read_nominal(line, a, err);
    qdp_csv_cell type;
    if (!qdp_arff_next_word(line, &type)) return qdp_fail(err, QDP_EDATA, "it has no type");
    const char *range = memchr(type.start, '[', (size_t)(type.end - type.start));
    if (range) type.end = range;
    if (qdp_arff_is(&type, "string")) a->text_kind = "a string attribute";
    if (qdp_arff_is(&type, "date")) a->text_kind = "a date attribute";
    if (a->text_kind || qdp_arff_is(&type, "numeric") || qdp_arff_is(&type, "real") ||
        qdp_arff_is(&type, "integer"))
        return QDP_OK;
    return qdp_fail(err, QDP_EDATA,
                    "its type is %s, and only numeric, real, integer, string, date and {...} are "
                    "read; a name with spaces needs quotes",
                    qdp_quoted(type.start, (size_t)(type.end - type.start)).text);
}

static qdp_status read_attribute(qdp_arff_line *line, attribute_list *list, qdp_error *err) {
    if (list->count == QDP_CSV_MOST_COLUMNS)
        return qdp_fail(err, QDP_EDATA, "it has more columns than the limit of %d",
                        QDP_CSV_MOST_COLUMNS);
    qdp_csv_cell name;
    if (!qdp_arff_next_word(line, &name) || name.broken)
        return qdp_fail(err, QDP_EDATA, "an attribute has no name, or its quote does not close");
    QDP_TRY(qdp_grow((void *)&list->items, list->count, sizeof *list->items, err));
    attribute *a = &list->items[list->count++];
    *a = (attribute){0};
    QDP_TRY(qdp_arff_text(&name, &a->name, err));
    const qdp_status status = read_type(line, a, err);
    if (status == QDP_OK) return QDP_OK;
    return qdp_fail_within(err, status, "attribute %s", qdp_quoted(a->name, strlen(a->name)).text);
}

static qdp_status read_declaration(const qdp_csv_record *record, attribute_list *list, bool *done,
                                   qdp_error *err) {
    qdp_arff_line line = {record->start, record->end};
    qdp_csv_cell keyword = {line.end, line.end, .quoted = false};
    if (qdp_arff_at_end(&line)) return QDP_OK;
    qdp_arff_next_word(&line, &keyword);
    if (qdp_arff_is(&keyword, "@attribute")) return read_attribute(&line, list, err);
    *done = qdp_arff_is(&keyword, "@data");
    if (*done && !qdp_arff_at_end(&line))
        return qdp_fail(err, QDP_EDATA, "the rows must start on the line after @data");
    if (*done || qdp_arff_is(&keyword, "@relation") || qdp_arff_is(&keyword, "@inputs") ||
        qdp_arff_is(&keyword, "@outputs") || qdp_arff_is(&keyword, "@output"))
        return QDP_OK;
    return qdp_fail(err, QDP_EDATA, "%s is none of ARFF's @relation, @attribute and @data",
                    qdp_quoted(record->start, (size_t)(record->end - record->start)).text);
}

static qdp_status read_declarations(qdp_csv_window *window, attribute_list *list, qdp_error *err) {
    for (bool done = false; !done;) {
        qdp_csv_record record;
        if (!qdp_csv_next_record(&window->scanner, 0, &record)) {
            if (window->scanner.is_last) return qdp_fail(err, QDP_EDATA, "it has no @data line");
            QDP_TRY(qdp_csv_show_more(window, err));
            continue;
        }
        if (record.line - list->count > QDP_CSV_MOST_GAP_LINES)
            return qdp_csv_refuse_gap(record.line, err);
        const qdp_status status = read_declaration(&record, list, &done, err);
        if (status != QDP_OK) return qdp_fail_within(err, status, "line %" PRId64, record.line);
    }
    return QDP_OK;
}

static qdp_status describe_features(qdp_csv_table *table, const attribute *attributes,
                                    qdp_error *err) {
    const qdp_selection *selection = &table->selection;
    table->omitted_features = calloc((size_t)selection->feature_count + 1, sizeof(double));
    if (!table->omitted_features) return qdp_no_host_memory(err);
    for (int64_t i = 0; i < selection->feature_count; i++) {
        const int64_t column = selection->features[i];
        table->omitted_features[i] = attributes[column].first_number;
        if (!attributes[column].text_kind) continue;
        qdp_fail(err, QDP_EDATA, "column %s is text (it is %s): %s",
                 qdp_column_title(&table->columns, column).text, attributes[column].text_kind,
                 qdp_text_column_advice(&table->columns, selection).text);
        return qdp_with_column(err, qdp_with_cause(err, QDP_EDATA, QDP_CAUSE_TEXT_COLUMN), column);
    }
    return QDP_OK;
}

static qdp_status describe_label(qdp_csv_table *table, const attribute *label, qdp_error *err) {
    const char *zero = label->text_kind ? "" : "0";
    table->text_labels = label->text_kind || label->has_names;
    table->omitted_label = strdup(label->first_value ? label->first_value : zero);
    return table->omitted_label ? QDP_OK : qdp_no_host_memory(err);
}

static qdp_status lay_out(qdp_csv_table *table, attribute_list *list,
                          const qdp_open_request *request, qdp_reader *reader, qdp_error *err) {
    if (!list->items) return qdp_fail(err, QDP_EDATA, "it has no @attribute line");
    table->notation.decimal = '.';
    table->fill_missing = request->options->fill_missing;
    table->missing = request->options->missing;
    QDP_TRY(qdp_table_columns_init(&table->columns, list->count, true, err));
    for (int64_t c = 0; c < list->count; c++) {
        table->columns.names[c] = list->items[c].name;
        table->columns.not_numbers[c] = list->items[c].text_kind;
        list->items[c].name = NULL;
    }
    QDP_TRY(qdp_select_table_columns(&table->columns, request, reader, &table->selection, err));
    QDP_TRY(describe_features(table, list->items, err));
    if (table->selection.label >= 0)
        QDP_TRY(describe_label(table, &list->items[table->selection.label], err));
    return qdp_csv_plan_targets(table, err);
}

qdp_status qdp_arff_read_header(qdp_csv_table *table, qdp_csv_window *window,
                                const qdp_open_request *request, qdp_reader *reader,
                                qdp_error *err) {
    attribute_list list = {0};
    qdp_status status = read_declarations(window, &list, err);
    if (status == QDP_OK) status = lay_out(table, &list, request, reader, err);
    for (int64_t c = 0; c < list.count; c++) {
        free(list.items[c].name);
        free(list.items[c].first_value);
    }
    free(list.items);
    return status;
}
