/* A table with a row of text on each line. CSV and ARFF differ in their headers and in how a row is
 * written, and share the reader that finds rows, skips them and parses them on all threads. */
#pragma once

#include "io/csv/row.h"
#include "io/csv/window.h"

/* A spreadsheet's empty rows are at most 2^20. */
enum { QDP_CSV_MOST_GAP_LINES = 1 << 22 };

typedef struct {
    /* Fills in the table, and moves the window's scanner on to the first row. */
    qdp_status (*read_header)(qdp_csv_table *table, qdp_csv_window *window,
                              const qdp_open_request *request, qdp_reader *reader, qdp_error *err);
    /* The rest are as io/csv/row.h describes them. */
    qdp_csv_role (*role_of)(const qdp_csv_table *table, const qdp_csv_record *record);
    qdp_status (*parse_row)(const qdp_csv_table *table, const qdp_csv_record *record,
                            double *features, qdp_csv_cell *label, qdp_error *err);
    qdp_status (*add_label)(const qdp_csv_table *table, const qdp_csv_cell *cell,
                            qdp_labels *labels, qdp_error *err);
} qdp_csv_dialect;

qdp_status qdp_csv_open_dialect(const qdp_csv_dialect *dialect, const qdp_open_request *request,
                                qdp_reader **out, qdp_error *err);
/* Widens the window while a header is read. No row is known yet, so an error names a line. */
qdp_status qdp_csv_show_more(qdp_csv_window *window, qdp_error *err);
/* Lines that are not rows take no memory, so only QDP_CSV_MOST_GAP_LINES stops an endless run. */
qdp_status qdp_csv_refuse_gap(int64_t line, qdp_error *err);
