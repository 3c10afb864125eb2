/* Times a pipeline's stages, for its report and the trace. Work on a stream is timed by events.
 * Measuring never fails a job: a lap that cannot be timed is left out. */
#ifndef QDP_JOB_METER_H
#define QDP_JOB_METER_H

#include "qdp/pipeline.h"

typedef struct qdp_meter qdp_meter; /* every call accepts NULL, and then only marks NVTX ranges */

typedef struct {
    qdp_stage stage;
    qdp_stream *stream; /* NULL for work of the calling thread */
    int64_t first_row, rows;
    /* The rest is private. */
    double started;
    qdp_event *start;
} qdp_lap;

qdp_meter *qdp_meter_open(void);
void qdp_meter_close(qdp_meter *meter);

/* A pair on one thread, which may be any. Pairs nest. */
qdp_lap qdp_meter_start(qdp_meter *meter, qdp_stage stage, qdp_stream *stream, int64_t first_row,
                        int64_t rows);
void qdp_meter_stop(qdp_meter *meter, const qdp_lap *lap);

/* These two are for the thread that drives the pipeline. */

/* Counts the laps on streams that have ended. With `wait`, that is all of them. */
void qdp_meter_collect(qdp_meter *meter, bool wait);
/* Fills in the stages' times, the overlap and the bound. */
void qdp_meter_report(qdp_meter *meter, qdp_report *report);

#endif
