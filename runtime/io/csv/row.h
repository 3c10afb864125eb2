/* Parses one record into its features and its label. The caller adds the row's number to errors. */
#pragma once

#include "io/csv/table.h"

typedef enum {
    QDP_CSV_ROW,
    QDP_CSV_NO_ROW,    /* a blank line or a comment */
    QDP_CSV_EMPTY_ROW, /* the table's cells, all of them empty */
} qdp_csv_role;

qdp_csv_role qdp_csv_role_of(const qdp_csv_table *table, const qdp_csv_record *record);

/* Checks a cell, and stores it if its column is a feature. The caller names the column in errors.
 */
qdp_status qdp_csv_parse_cell(const qdp_csv_table *table, int64_t column, const qdp_csv_cell *cell,
                              double *features, qdp_error *err);
/* Fills the later places of any column that was chosen twice. */
void qdp_csv_copy_repeats(const qdp_csv_table *table, double *features);

/* It is thread-safe. `*label` is set if the table has a label. */
qdp_status qdp_csv_parse_row(const qdp_csv_table *table, const qdp_csv_record *record,
                             double *features, qdp_csv_cell *label, qdp_error *err);
qdp_status qdp_csv_add_label(const qdp_csv_table *table, const qdp_csv_cell *cell,
                             qdp_labels *labels, qdp_error *err);
