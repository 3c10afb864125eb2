/* The layout of a CSV file, which is worked out once from its first records and the options. */
#pragma once

#include "io/csv/values.h"
#include "io/table_columns.h"

enum {
    QDP_CSV_UNUSED = -1,
    QDP_CSV_SPACER = -2, /* left out for having no name and no values: a value is an error */
};

typedef struct {
    int64_t feature; /* its first place in the row, or one of the above */
    int64_t run; /* columns from this one on that are also adjacent in the row; 0 for the label */
} qdp_csv_target;

typedef struct {
    char delimiter;
    qdp_csv_notation notation;
    qdp_table_columns columns;
    qdp_selection selection;
    qdp_csv_target *targets; /* one for each column */
    bool repeats;            /* a column is chosen twice */
    bool text_labels;
    bool starts_with_text; /* so a row may start with '#' */
    int64_t doubtful_line; /* that of row 1 if no header is above it, so that it may be a title */
    bool fill_missing;
    double missing;
    /* What a sparse row holds in the columns that it leaves out. Only ARFF has such rows. */
    double *omitted_features;
    char *omitted_label;
} qdp_csv_table;

/* Moves `text` on to the first row. `*table` starts zeroed, and must be freed even on failure. */
qdp_status qdp_csv_table_init(qdp_csv_table *table, qdp_csv_scanner *text,
                              const qdp_open_request *request, qdp_reader *reader, qdp_error *err);
/* Fills in `targets` and `repeats` from the selection. */
qdp_status qdp_csv_plan_targets(qdp_csv_table *table, qdp_error *err);
void qdp_csv_table_free(qdp_csv_table *table);
