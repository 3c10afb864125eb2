/* Counts the kinds of cell in each column of a sample. */
#pragma once

#include "io/csv/sample.h"

/* The counts of cells are at most QDP_CSV_SAMPLE_RECORDS. */
typedef struct {
    uint16_t filled, numbers, texts;
    uint16_t integers; /* numbers with neither mark nor exponent */
    uint16_t names;    /* see qdp_csv_is_name */
    uint16_t from[2];  /* integers equal to their row's number, counted from 0 and from 1 */
    float least, most; /* of the numbers */
} qdp_csv_profile;

/* Profiles each column over the records that fit, from `first` on, and returns their number. */
int qdp_csv_profile_columns(const qdp_csv_sample *sample, int first, qdp_csv_profile *columns);

static inline bool qdp_csv_holds_text(const qdp_csv_profile *column) {
    return column->texts > column->numbers;
}

static inline bool qdp_csv_counts_rows(const qdp_csv_profile *column, int rows) {
    return column->from[0] == rows || column->from[1] == rows;
}

qdp_csv_cell qdp_csv_cell_at(const qdp_csv_sample *sample, int record, int64_t column);
