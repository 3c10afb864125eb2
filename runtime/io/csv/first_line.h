/* Compares a line with the rows below it, to tell a header from a row. */
#pragma once

#include "io/csv/profile.h"

/* The rows of a sample that are surely no header. */
typedef struct {
    const qdp_csv_sample *sample;
    const qdp_csv_profile *columns;
    int rows;
} qdp_csv_body;

/* Counts of a line's cells, in those columns that hold numbers further down. */
typedef struct {
    int64_t texts, numbers, empty, missing;
    int64_t dashes;   /* in a row of units, a dash means none */
    int64_t measures; /* texts that start with a digit, such as "5 cm" */
    int64_t integers;
    int64_t over_fractions; /* integers over a column that never has one */

    /* Default names count up from 0 or 1, and start again where pandas has joined two frames. */
    int64_t longest_count; /* the most numbers that count up in a row; 0 if any does not count */
    bool from_zero;

    /* A number is odd if it is an integer over fractions, or far outside its column's range. */
    int64_t odd, far;
    bool ordered; /* the odd numbers only rise, or only fall */
    bool evenly_spaced;
} qdp_csv_tally;

qdp_csv_tally qdp_csv_tally_of(const qdp_csv_body *body, const qdp_csv_record *record);

typedef enum { QDP_CSV_IS_ROW, QDP_CSV_IS_EITHER, QDP_CSV_IS_HEADER } qdp_csv_verdict;

/* Judges the table's first record, when it is not plainly made of names. */
qdp_csv_verdict qdp_csv_judge_first_line(const qdp_csv_body *body, int record);
/* Whether anything sets the record apart from the rows below it. */
bool qdp_csv_stands_out(const qdp_csv_body *body, int record);
/* Whether it is `,0,1,2`, which pandas writes over an index and columns with default names. */
bool qdp_csv_is_default_header(const qdp_csv_body *body, int record);
