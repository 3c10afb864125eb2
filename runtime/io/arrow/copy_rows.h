/* Copies the columns of Arrow batches into rows. */
#pragma once

#include "io/arrow/layout.h"

/* Walks forward through some columns of one part of a table, a batch at a time. A zeroed cursor is
 * closed. A cursor may be moved by assignment. */
typedef struct {
    struct ArrowArrayStream stream;
    struct ArrowArray batch; /* of no rows at first, and at the end */
    int64_t first_row;       /* the batch's place in the file */
    bool ended;
} qdp_arrow_cursor;

typedef struct {
    const qdp_arrow_layout *layout;
    const qdp_arrow_cursor *lanes; /* whose batches hold the layout's columns, in order */
    int64_t first, count;          /* rows of the file, which lie in every one of those batches */
    char *into;                    /* where the first one starts */
    qdp_labels *labels;            /* NULL: they are only checked */
} qdp_arrow_copy;

/* A failure names the first row that is at fault. */
qdp_status qdp_arrow_copy_rows(const qdp_arrow_copy *copy, qdp_error *err);
