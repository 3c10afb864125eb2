/* Reads the declarations above an ARFF file's `@data` into a table's layout. */
#pragma once

#include "io/csv/dialect.h"

qdp_status qdp_arff_read_header(qdp_csv_table *table, qdp_csv_window *window,
                                const qdp_open_request *request, qdp_reader *reader,
                                qdp_error *err);
