/* Watching long work: a timeline for Perfetto or chrome://tracing, and a progress bar. */
#ifndef QDP_TRACE_H
#define QDP_TRACE_H

#include "qdp/base.h"

QDP_BEGIN_API

/* From here on the stages of every pipeline in the process go to `path`, in Chrome's trace format.
 * The name must end in .json, and a file of that name must be an earlier trace or empty.
 * Under a launcher each rank writes its own file, named like its shard. */
qdp_status qdp_trace_start(const char *path, qdp_error *err);
/* Completes the file and gives it its name. Does nothing where no trace was started. */
qdp_status qdp_trace_stop(qdp_error *err);
bool qdp_tracing(void);

typedef struct {
    const char *lane; /* a stream's or a thread's name */
    const char *name;
    double start, stop;      /* on qdp_now's clock */
    int64_t first_row, rows; /* left out of the trace where `rows` is 0 */
} qdp_trace_span;
/* Safe from any thread. Does nothing where no trace was started. */
void qdp_trace_add(const qdp_trace_span *span);

/* Turns progress bars and notices off, for the whole process. */
void qdp_set_quiet(bool quiet);
bool qdp_is_quiet(void);

/* A bar on standard error with the rate and the time left. It shows only on a terminal, and only
 * for work that lasts more than a moment. */
typedef struct {
    const char *unit;
    int64_t total; /* -1 where it is unknown */
    /* The rest is private. */
    int64_t done_before;
    double started, next_draw;
    bool enabled, drawn;
} qdp_progress;

/* `done` is what an earlier run has finished: it counts for the bar and not for the rate. */
qdp_progress qdp_progress_begin(const char *unit, int64_t done, int64_t total);
void qdp_progress_update(qdp_progress *progress, int64_t done);
void qdp_progress_end(qdp_progress *progress); /* clears the line */

QDP_END_API
#endif
