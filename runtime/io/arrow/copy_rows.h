/* Copies the columns of Arrow batches into rows. */
#pragma once

#include "io/arrow/cursor.h"
#include "io/arrow/layout.h"

typedef struct {
    const qdp_arrow_layout *layout;
    const qdp_arrow_cursor *lanes; /* whose batches hold the layout's columns, in order */
    int64_t first, count;          /* rows of the file, which lie in every one of those batches */
    char *into;                    /* where the first one starts */
    qdp_labels *labels;            /* NULL: they are only checked */
} qdp_arrow_copy;

/* A failure names the first row that is at fault. */
qdp_status qdp_arrow_copy_rows(const qdp_arrow_copy *copy, qdp_error *err);
