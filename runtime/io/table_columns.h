/* Applies the options `columns` and `label` to a table of any format. */
#ifndef QDP_IO_TABLE_COLUMNS_H
#define QDP_IO_TABLE_COLUMNS_H

#include "io/reader.h"

typedef struct {
    int64_t count;
    char **names;    /* UTF-8; NULL where the table has no header */
    bool *set_aside; /* such as a pandas index: a feature only when it is asked for */
} qdp_table_columns;

typedef struct {
    int64_t *features; /* columns, in the order of the row; the caller frees it */
    int64_t feature_count;
    int64_t label; /* -1 for none */
} qdp_selection;

/* `*columns` starts zeroed, and is freed even after a failure. Its names come from malloc. */
qdp_status qdp_table_columns_init(qdp_table_columns *columns, int64_t count, bool named,
                                  qdp_error *err);
void qdp_table_columns_free(qdp_table_columns *columns);

/* Also gives the reader its `labelled`, `label_name` and `column_names`. */
qdp_status qdp_select_table_columns(const qdp_table_columns *columns,
                                    const qdp_open_request *request, qdp_reader *reader,
                                    qdp_selection *out, qdp_error *err);

/* Adds the value of `missing` for a label that is not there, as an integer if it is one. */
qdp_status qdp_add_filled_label(qdp_labels *labels, double missing, qdp_error *err);

/* The column's name, or its number from 1 where it has none. */
qdp_phrase qdp_column_title(const qdp_table_columns *columns, int64_t column);
/* Names the column in the failure that is in `err` already, whose status is `code`. */
qdp_status qdp_fail_in_column(qdp_error *err, qdp_status code, const qdp_table_columns *columns,
                              int64_t column);

#endif
