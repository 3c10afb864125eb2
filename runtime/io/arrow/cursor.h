/* Walks forward through some columns of one part of a table, a batch at a time. */
#pragma once

#include "io/arrow/abi.h"
#include "io/arrow/plugin.h"

/* A zeroed cursor is closed. A cursor may be moved by assignment. */
typedef struct {
    struct ArrowArrayStream stream;
    struct ArrowArray batch; /* of no rows at first, and at the end */
    int64_t first_row;       /* the batch's place in the file */
    bool ended;
} qdp_arrow_cursor;

/* Moves on to the batch that holds `row`, or to the end. */
qdp_status qdp_arrow_cursor_reach(qdp_arrow_cursor *cursor, int64_t row, qdp_error *err);
/* Frees the decoder's buffers once its last batch has been reached, and keeps that batch. The next
 * decoder then reuses the buffers while they are still in the cache. */
void qdp_arrow_cursor_finish(qdp_arrow_cursor *cursor);
void qdp_arrow_cursor_close(qdp_arrow_cursor *cursor);
