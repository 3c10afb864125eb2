#include "io/table_columns.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/options.h"
#include "io/metadata.h"

qdp_status qdp_table_columns_init(qdp_table_columns *columns, int64_t count, bool named,
                                  qdp_error *err) {
    columns->count = count;
    columns->set_aside = calloc((size_t)count + 1, sizeof *columns->set_aside);
    if (named) columns->names = (char **)calloc((size_t)count + 1, sizeof *columns->names);
    return columns->set_aside && (columns->names || !named) ? QDP_OK : qdp_no_host_memory(err);
}

void qdp_table_columns_free(qdp_table_columns *columns) {
    for (int64_t i = 0; columns->names && i < columns->count; i++) free(columns->names[i]);
    free((void *)columns->names);
    free(columns->set_aside);
}

qdp_status qdp_add_filled_label(qdp_labels *labels, double missing, qdp_error *err) {
    if (fabs(missing) < 0x1p53 && missing == trunc(missing))
        return qdp_labels_add_integer(labels, (int64_t)missing, err);
    return qdp_labels_add_real(labels, missing, err);
}

qdp_phrase qdp_column_title(const qdp_table_columns *columns, int64_t column) {
    const char *name = columns->names ? columns->names[column] : "";
    if (*name) return qdp_quoted(name, strlen(name));
    qdp_phrase title;
    snprintf(title.text, sizeof title.text, "%" PRId64, column + 1);
    return title;
}

qdp_status qdp_fail_in_column(qdp_error *err, qdp_status code, const qdp_table_columns *columns,
                              int64_t column) {
    qdp_fail_within(err, code, "column %s", qdp_column_title(columns, column).text);
    return qdp_with_column(err, code, column);
}

static int folded(char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; }

/* Ignores case, spaces and underscores, so that "Sepal Length" matches "sepal_length". */
static bool nearly_equal(const char *a, const char *b) {
    for (;; a++, b++) {
        a += strspn(a, " _");
        b += strspn(b, " _");
        if (folded(*a) != folded(*b)) return false;
        if (!*a) return true;
    }
}

static qdp_status no_such_name(const qdp_table_columns *columns, const char *name, qdp_error *err) {
    enum { FIRST_SHOWN = 5, LAST_SHOWN = 2 };
    char list[(FIRST_SHOWN + LAST_SHOWN + 1) * (sizeof(qdp_phrase) + 2)] = "";
    size_t used = 0;
    for (int64_t i = 0; i < columns->count; i++) {
        const bool gap = i == FIRST_SHOWN && columns->count > FIRST_SHOWN + LAST_SHOWN;
        if (gap) i = columns->count - LAST_SHOWN;
        used += (size_t)snprintf(list + used, sizeof list - used, "%s%s%s", i ? ", " : "",
                                 gap ? "..., " : "", qdp_column_title(columns, i).text);
    }
    return qdp_fail(err, QDP_EINVAL, "no column is named %s; the columns are %s",
                    qdp_quoted(name, strlen(name)).text, list);
}

static qdp_status find_name(const qdp_table_columns *columns, const char *name, int64_t *out,
                            qdp_error *err) {
    if (!columns->names)
        return qdp_fail(err, QDP_EINVAL, "column %s needs a header: give its number",
                        qdp_quoted(name, strlen(name)).text);
    for (int pass = 0; pass < 2; pass++) {
        *out = -1;
        for (int64_t i = 0; i < columns->count; i++) {
            const char *candidate = columns->names[i];
            if (pass == 0 ? strcmp(candidate, name) != 0 : !nearly_equal(candidate, name)) continue;
            if (*out >= 0)
                return qdp_fail(err, QDP_EINVAL,
                                "columns %" PRId64 " and %" PRId64
                                " are both named %s: give the number",
                                *out + 1, i + 1, qdp_quoted(name, strlen(name)).text);
            *out = i;
        }
        if (*out >= 0) return QDP_OK;
    }
    return no_such_name(columns, name, err);
}

static qdp_status find_column(const qdp_table_columns *columns, const qdp_column *wanted,
                              int64_t *out, qdp_error *err) {
    if (wanted->name) return find_name(columns, wanted->name, out, err);
    /* Counting from the end skips an index, which pandas stores after the data. */
    int64_t end = columns->count;
    while (end > 0 && columns->set_aside[end - 1]) end--;
    *out = wanted->index < 0 ? end + wanted->index : wanted->index;
    if (*out >= 0 && *out < columns->count) return QDP_OK;
    qdp_fail(err, QDP_EINVAL, "there is no column %" PRId64 ": the table has %" PRId64,
             wanted->index < 0 ? wanted->index : wanted->index + 1, columns->count);
    return qdp_with_column(err, QDP_EINVAL, qdp_most(-1, wanted->index));
}

static qdp_status find_only_column(const qdp_table_columns *columns, int64_t *out, qdp_error *err) {
    int64_t found = 0;
    for (int64_t i = 0; i < columns->count; i++) {
        if (columns->set_aside[i]) continue;
        *out = i;
        found++;
    }
    if (found == 1) return QDP_OK;
    return qdp_fail(err, QDP_EINVAL, "it has %" PRId64 " columns: say which holds the labels",
                    found);
}

static qdp_status find_features(const qdp_table_columns *columns, const qdp_source_options *options,
                                qdp_selection *selection, qdp_error *err) {
    const int64_t most = options->columns ? options->column_count : columns->count;
    selection->features = calloc((size_t)most + 1, sizeof *selection->features);
    if (!selection->features) return qdp_no_host_memory(err);
    for (int64_t i = 0; i < most; i++) {
        int64_t column = i;
        if (options->columns)
            QDP_TRY(qdp_with_option(err, find_column(columns, &options->columns[i], &column, err),
                                    "columns"));
        else if (i == selection->label || columns->set_aside[i]) continue;
        selection->features[selection->feature_count++] = column;
    }
    if (selection->feature_count > 0) return QDP_OK;
    return qdp_fail(err, QDP_EDATA, "no column is left for the features");
}

static qdp_status tell_names(const qdp_table_columns *columns, const qdp_selection *selection,
                             qdp_reader *reader, qdp_error *err) {
    if (selection->label >= 0) {
        reader->label_name = strdup(columns->names[selection->label]);
        if (!reader->label_name) return qdp_no_host_memory(err);
    }
    json_t *list = json_array();
    for (int64_t i = 0; i < selection->feature_count; i++)
        list = qdp_json_append(list, json_string(columns->names[selection->features[i]]));
    reader->column_names = list ? json_dumps(list, JSON_COMPACT) : NULL;
    json_decref(list);
    return reader->column_names ? QDP_OK : qdp_no_host_memory(err);
}

qdp_status qdp_select_table_columns(const qdp_table_columns *columns,
                                    const qdp_open_request *request, qdp_reader *reader,
                                    qdp_selection *out, qdp_error *err) {
    const qdp_source_options *options = request->options;
    *out = (qdp_selection){.label = -1};
    if (options->key)
        return qdp_with_option(
            err, qdp_fail(err, QDP_EINVAL, "`key` is for archives: a table takes `columns`"),
            "key");
    if (options->label)
        QDP_TRY(
            qdp_with_option(err, find_column(columns, options->label, &out->label, err), "label"));
    else if (request->labels_only)
        QDP_TRY(qdp_with_option(err, find_only_column(columns, &out->label, err), "label"));
    if (!request->labels_only) QDP_TRY(find_features(columns, options, out, err));
    reader->labelled = out->label >= 0;
    return columns->names ? tell_names(columns, out, reader, err) : QDP_OK;
}
