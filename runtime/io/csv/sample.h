/* Samples a file's first records, and guesses the delimiter and the decimal mark from them. */
#pragma once

#include "io/csv/values.h"
#include "io/reader.h"

enum { QDP_CSV_SAMPLE_RECORDS = 1000, QDP_CSV_MOST_COLUMNS = 1 << 22 };

typedef struct {
    qdp_csv_record record;
    qdp_csv_record comment; /* the nearest one above, without its mark; `start` NULL if none */
    qdp_csv_scanner after;
    bool adjoins; /* no blank line or comment lies between it and the record before */
    int64_t cells;
    int64_t filled; /* cells, not counting empty ones at the end */
    int64_t numbers, texts;
    int64_t number_bytes;
} qdp_csv_sampled;

/* A sample leaves out blank lines and comments. */
typedef struct {
    char delimiter;
    qdp_csv_notation notation;
    qdp_csv_scanner start;
    int64_t width; /* of the table, not counting columns at the end that are always empty */
    int count;
    qdp_csv_sampled records[QDP_CSV_SAMPLE_RECORDS];
} qdp_csv_sample;

/* Takes the delimiter and the decimal mark from the options, else guesses them. */
qdp_status qdp_csv_take_sample(qdp_csv_scanner text, const qdp_open_request *request,
                               qdp_reader *notes, qdp_csv_sample *out, qdp_error *err);

/* Whether the record has the table's cells, and beyond them only empty ones. */
bool qdp_csv_fits(const qdp_csv_sample *sample, const qdp_csv_sampled *record);
qdp_csv_sampled qdp_csv_survey(const qdp_csv_record *record, char delimiter);
/* Whether a line that starts like a comment could be a row, as `#ff0000,1,2` could. */
bool qdp_csv_may_be_row(const qdp_csv_record *comment);
