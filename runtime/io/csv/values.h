/* Reads a cell as a number, a missing value or text. */
#pragma once

#include "base/common.h"
#include "io/csv/records.h"

typedef struct {
    char decimal; /* '.' or ','; 0 takes a number in any notation, to tell it from text */
    bool grouped; /* the other of the two may mark thousands, as in 1.234,5 */
} qdp_csv_notation;

typedef enum {
    QDP_CSV_EMPTY,
    QDP_CSV_MISSING, /* a word for it, such as NA or #DIV/0! */
    QDP_CSV_NUMBER,  /* NaN, the infinities, true and false among them */
    QDP_CSV_TEXT,
} qdp_csv_kind;

/* Sets `*value` for a number. */
qdp_csv_kind qdp_csv_value(const qdp_csv_cell *cell, qdp_csv_notation notation, double *value);

/* Succeeds if the cell is digits with an optional sign, and fits an int64_t. */
bool qdp_csv_integer(const qdp_csv_cell *cell, int64_t *value);
/* Whether a cell that reads as a number is text as a label: true, 007, or a huge integer. */
bool qdp_csv_is_name(const qdp_csv_cell *cell);

/* Gives the cell as UTF-8 with its quotes undone. The caller frees `*out`. */
qdp_status qdp_csv_text(const qdp_csv_cell *cell, char **out, qdp_error *err);
