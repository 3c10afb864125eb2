/* Times a pipeline's stages, for its report and the trace. A lap is one stage's work on some rows,
 * and on a stream it is timed by events. Timing never fails a job: such a lap is left out. */
#pragma once

#include "qdp/pipeline.h"

/* Every function accepts a NULL timer. A lap then only marks an NVTX range. */
typedef struct qdp_stage_timer qdp_stage_timer;

typedef struct {
    qdp_stage stage;
    qdp_stream *stream; /* NULL for work of the calling thread */
    int64_t first_row, rows;
    /* The rest is private. */
    double started;
    qdp_event *start;
} qdp_lap;

qdp_stage_timer *qdp_stage_timer_open(void);
void qdp_stage_timer_close(qdp_stage_timer *timer);

/* Any thread may start a lap, and the same one must stop it. Laps may nest. */
qdp_lap qdp_lap_start(qdp_stage_timer *timer, qdp_stage stage, qdp_stream *stream,
                      int64_t first_row, int64_t rows);
void qdp_lap_stop(qdp_stage_timer *timer, const qdp_lap *lap);

/* Counts the laps on streams that have ended, or with `wait` all of them. This and the next
 * function are for the thread that drives the pipeline. */
void qdp_stage_timer_collect(qdp_stage_timer *timer, bool wait);
/* Fills in the stages' times, the overlap and the bound. */
void qdp_stage_timer_report(qdp_stage_timer *timer, qdp_report *report);
