/* A reader of Parquet, Arrow IPC or JSON Lines: open.c makes it, and read.c gives its rows.
 *
 * The table is cut into parts (Parquet's row groups) and its columns into lanes. Each lane of each
 * part that a read touches is decoded by one thread, a batch at a time. */
#pragma once

#include <stdatomic.h>

#include "io/arrow/copy_rows.h"

typedef struct {
    qdp_reader base;
    atomic_bool input_failed;
    qdp_error input_failure; /* the first failed read of `bytes` */

    const qdp_arrow_plugin *plugin;
    qdp_arrow_table *table;
    qdp_arrow_contents contents;
    qdp_arrow_layout layout;

    int lane_columns, lane_count;
    int part;                /* that the last read ended in */
    int64_t part_first;      /* its first row */
    qdp_arrow_cursor *lanes; /* where that read left them, or closed */
} qdp_arrow_reader;

/* Moves a lane's cursor on to the batch that holds `row`, or to the end. A closed cursor is first
 * opened on `part`.
 */
qdp_status qdp_arrow_reach(const qdp_arrow_reader *reader, int part, int64_t part_first, int lane,
                           qdp_arrow_cursor *cursor, int64_t row, qdp_error *err);
void qdp_arrow_close_lanes(const qdp_arrow_reader *reader, qdp_arrow_cursor *lanes);
/* Moves `part` on to the one that holds `row`, or past the last. */
void qdp_arrow_find_part(qdp_arrow_reader *reader, int64_t row);
qdp_status qdp_arrow_read(qdp_reader *base, const qdp_read *rows, int64_t *count, qdp_error *err);

/* Arrow passes on only the text of a failed read. If such a read is behind the failure in `err`,
 * this restores its status and cause. */
static inline qdp_status qdp_arrow_blame(qdp_arrow_reader *reader, qdp_status status,
                                         qdp_error *err) {
    if (status == QDP_OK || !atomic_load(&reader->input_failed)) return status;
    if (err) {
        err->status = reader->input_failure.status;
        err->system_error = reader->input_failure.system_error;
    }
    return qdp_with_cause(err, reader->input_failure.status, reader->input_failure.cause);
}
