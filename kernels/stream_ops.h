/* Small kernels that streams and graphs need: a delay, moving a report of bad rows, and writing
 * bytes that come with the launch. */
#pragma once

#include "kernels/kernel.h"

QDP_BEGIN_C

typedef struct {
    double seconds;
} qdp_delay_args;

/* A graph's kernels always write their bad rows to the same report. This moves them to the report
 * of one launch of the graph, and clears the first for the next launch. */
typedef struct {
    qdp_row_report to, from;
    int64_t rows;
} qdp_move_report_args;

enum { QDP_MOST_PUT_BYTES = 4000 }; /* a launch may have 4 KiB of arguments */

typedef struct {
    char *to;
    size_t count;
    char bytes[QDP_MOST_PUT_BYTES];
} qdp_put_bytes_args;

QDP_DECLARE_GPU_KERNEL(put_bytes);
QDP_DECLARE_KERNEL(delay);
QDP_DECLARE_KERNEL(move_report);

QDP_SHARED void qdp_move_report_part(const qdp_move_report_args *args, int64_t row) {
    if (row == 0) {
        *args->to.lowest = *args->from.lowest;
        *args->from.lowest = UINT64_MAX;
    }
    if (args->from.bad && args->from.bad[row]) {
        args->to.bad[row] = 1;
        args->from.bad[row] = 0;
    }
}

QDP_END_C
