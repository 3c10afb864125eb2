#include "job/stage_timer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "backend/nvtx.h"
#include "base/threads.h"
#include "job/span_union.h"
#include "qdp/trace.h"

enum { MAX_STREAM_LANES = 64 };
/* The anchor event is renewed this often, since a GPU gives elapsed times only as floats. */
static const double ANCHOR_SECONDS = 10;

/* A lap on a stream whose events have not been read yet. */
typedef struct pending {
    struct pending *next;
    qdp_lap lap;
    qdp_event *stop;
    int lane;
} pending;

struct qdp_stage_timer {
    pthread_mutex_t lock;
    pending *oldest, **end;
    uintptr_t lanes[MAX_STREAM_LANES]; /* streams' handles */
    int lane_count;
    qdp_span_union busy[QDP_STAGE_COUNT], any_busy;

    /* The anchor is an event whose time on the host's clock is known. Only one thread uses it. */
    qdp_event *anchor;
    double anchor_time;
};

const char *qdp_stage_name(qdp_stage stage) {
    static const char *const names[QDP_STAGE_COUNT] = {"read", "upload",   "encode",
                                                       "map",  "download", "write"};
    return names[stage];
}

qdp_stage_timer *qdp_stage_timer_open(void) {
    qdp_stage_timer *timer = calloc(1, sizeof *timer);
    if (!timer) return NULL;
    pthread_mutex_init(&timer->lock, NULL);
    timer->end = &timer->oldest;
    return timer;
}

static void drop(pending *item) {
    qdp_event_release(item->lap.start);
    qdp_event_release(item->stop);
    free(item);
}

void qdp_stage_timer_close(qdp_stage_timer *timer) {
    if (!timer) return;
    qdp_stage_timer_collect(timer, false);
    while (timer->oldest) {
        pending *item = timer->oldest;
        timer->oldest = item->next;
        drop(item);
    }
    qdp_event_release(timer->anchor);
    pthread_mutex_destroy(&timer->lock);
    free(timer);
}

static qdp_event *record(qdp_stream *stream) {
    qdp_event *event = NULL;
    if (qdp_event_open(qdp_stream_device(stream), true, &event, NULL) != QDP_OK) return NULL;
    if (qdp_stream_record(stream, event, NULL) == QDP_OK) return event;
    qdp_event_release(event);
    return NULL;
}

static void count(qdp_stage_timer *timer, qdp_stage stage, double start, double stop) {
    pthread_mutex_lock(&timer->lock);
    qdp_span_union_add(&timer->busy[stage], start, stop);
    qdp_span_union_add(&timer->any_busy, start, stop);
    pthread_mutex_unlock(&timer->lock);
}

static void trace(const qdp_lap *lap, const char *lane, double start, double stop) {
    qdp_trace_add(&(qdp_trace_span){lane, qdp_stage_name(lap->stage), start, stop, lap->first_row,
                                    lap->rows});
}

qdp_lap qdp_lap_start(qdp_stage_timer *timer, qdp_stage stage, qdp_stream *stream,
                      int64_t first_row, int64_t rows) {
    qdp_range_push(qdp_stage_name(stage));
    return (qdp_lap){stage, stream,    first_row,
                     rows,  qdp_now(), timer && stream ? record(stream) : NULL};
}

static int lane_of(qdp_stage_timer *timer, uintptr_t handle) {
    for (int lane = 0; lane < timer->lane_count; lane++)
        if (timer->lanes[lane] == handle) return lane;
    if (timer->lane_count < MAX_STREAM_LANES) timer->lanes[timer->lane_count++] = handle;
    return timer->lane_count - 1;
}

void qdp_lap_stop(qdp_stage_timer *timer, const qdp_lap *lap) {
    qdp_range_pop();
    if (!timer) return;
    if (!lap->stream) {
        const char *own = lap->stage == QDP_STAGE_READ ? "reader thread" : "writer thread";
        const double now = qdp_now();
        count(timer, lap->stage, lap->started, now);
        trace(lap, qdp_on_own_thread() ? own : "calling thread", lap->started, now);
        return;
    }
    qdp_event *stop = lap->start ? record(lap->stream) : NULL;
    pending *item = stop ? malloc(sizeof *item) : NULL;
    if (!item) {
        qdp_event_release(lap->start);
        qdp_event_release(stop);
        return;
    }
    *item = (pending){.lap = *lap, .stop = stop};
    pthread_mutex_lock(&timer->lock);
    item->lane = lane_of(timer, qdp_stream_handle(lap->stream));
    *timer->end = item;
    timer->end = &item->next;
    pthread_mutex_unlock(&timer->lock);
}

static bool keep_anchored(qdp_stage_timer *timer, qdp_device *device) {
    if (timer->anchor && qdp_event_device(timer->anchor) == device &&
        qdp_now() < timer->anchor_time + ANCHOR_SECONDS)
        return true;
    qdp_stream *idle = NULL;
    if (qdp_stream_open(device, 0, &idle, NULL) != QDP_OK) return false;
    qdp_event *anchor = record(idle);
    const bool reached = anchor && qdp_event_synchronize(anchor, NULL) == QDP_OK;
    timer->anchor_time = qdp_now();
    qdp_stream_release(idle);
    qdp_event_release(timer->anchor);
    timer->anchor = reached ? anchor : NULL;
    if (!reached) qdp_event_release(anchor);
    return reached;
}

static void count_pending(qdp_stage_timer *timer, const pending *item) {
    qdp_device *device = qdp_event_device(item->stop);
    double offset_ms = 0, length_ms = 0;
    if (!keep_anchored(timer, device) ||
        qdp_event_elapsed(timer->anchor, item->lap.start, &offset_ms, NULL) != QDP_OK ||
        qdp_event_elapsed(item->lap.start, item->stop, &length_ms, NULL) != QDP_OK)
        return;
    char lane[48];
    snprintf(lane, sizeof lane, "%s stream %d", qdp_device_name(device), item->lane + 1);
    const double start = timer->anchor_time + offset_ms / 1e3;
    count(timer, item->lap.stage, start, start + length_ms / 1e3);
    trace(&item->lap, lane, start, start + length_ms / 1e3);
}

void qdp_stage_timer_collect(qdp_stage_timer *timer, bool wait) {
    while (timer) {
        pthread_mutex_lock(&timer->lock);
        pending *item = timer->oldest;
        pthread_mutex_unlock(&timer->lock);
        if (!item) return;
        bool done = wait;
        if (!wait && (qdp_event_done(item->stop, &done, NULL) != QDP_OK || !done)) return;

        pthread_mutex_lock(&timer->lock);
        timer->oldest = item->next;
        if (!timer->oldest) timer->end = &timer->oldest;
        pthread_mutex_unlock(&timer->lock);
        count_pending(timer, item);
        drop(item);
    }
}

void qdp_stage_timer_report(qdp_stage_timer *timer, qdp_report *report) {
    if (!timer) return;
    qdp_stage_timer_collect(timer, true);
    pthread_mutex_lock(&timer->lock);
    double in_turn = 0;
    for (qdp_stage stage = 0; stage < QDP_STAGE_COUNT; stage++) {
        const double seconds = timer->busy[stage].seconds;
        if (seconds > timer->busy[report->bound].seconds) report->bound = stage;
        report->stage_seconds[stage] = seconds;
        in_turn += seconds;
    }
    report->overlap_seconds = fmax(0, in_turn - timer->any_busy.seconds);
    pthread_mutex_unlock(&timer->lock);
}
