#include "job/meter.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "backend/ranges.h"
#include "base/threads.h"
#include "job/coverage.h"
#include "qdp/trace.h"

enum { MAX_STREAM_LANES = 64 };
/* A GPU gives the time between events as a float, which is too coarse far from the anchor. */
static const double ANCHOR_SECONDS = 10;

/* A lap on a stream, until its events have run. */
typedef struct pending {
    struct pending *next;
    qdp_lap lap;
    qdp_event *stop;
    int lane;
} pending;

struct qdp_meter {
    pthread_mutex_t lock;
    pending *oldest, **end;
    uintptr_t lanes[MAX_STREAM_LANES]; /* streams' handles */
    int lane_count;
    qdp_coverage busy[QDP_STAGE_COUNT], any_busy;

    /* An event at a known moment of the host's clock. Only the driving thread touches these. */
    qdp_event *anchor;
    double anchor_time;
};

const char *qdp_stage_name(qdp_stage stage) {
    static const char *const names[QDP_STAGE_COUNT] = {"read", "upload",   "encode",
                                                       "map",  "download", "write"};
    return names[stage];
}

qdp_meter *qdp_meter_open(void) {
    qdp_meter *meter = calloc(1, sizeof *meter);
    if (!meter) return NULL;
    pthread_mutex_init(&meter->lock, NULL);
    meter->end = &meter->oldest;
    return meter;
}

static void drop(pending *item) {
    qdp_event_release(item->lap.start);
    qdp_event_release(item->stop);
    free(item);
}

void qdp_meter_close(qdp_meter *meter) {
    if (!meter) return;
    qdp_meter_collect(meter, false);
    while (meter->oldest) {
        pending *item = meter->oldest;
        meter->oldest = item->next;
        drop(item);
    }
    qdp_event_release(meter->anchor);
    pthread_mutex_destroy(&meter->lock);
    free(meter);
}

static qdp_event *record(qdp_stream *stream) {
    qdp_event *event = NULL;
    if (qdp_event_open(qdp_stream_device(stream), true, &event, NULL) != QDP_OK) return NULL;
    if (qdp_stream_record(stream, event, NULL) == QDP_OK) return event;
    qdp_event_release(event);
    return NULL;
}

static void count(qdp_meter *meter, qdp_stage stage, double start, double stop) {
    pthread_mutex_lock(&meter->lock);
    qdp_coverage_add(&meter->busy[stage], start, stop);
    qdp_coverage_add(&meter->any_busy, start, stop);
    pthread_mutex_unlock(&meter->lock);
}

static void trace(const qdp_lap *lap, const char *lane, double start, double stop) {
    qdp_trace_add(&(qdp_trace_span){lane, qdp_stage_name(lap->stage), start, stop, lap->first_row,
                                    lap->rows});
}

qdp_lap qdp_meter_start(qdp_meter *meter, qdp_stage stage, qdp_stream *stream, int64_t first_row,
                        int64_t rows) {
    qdp_range_push(qdp_stage_name(stage));
    return (qdp_lap){stage, stream,    first_row,
                     rows,  qdp_now(), meter && stream ? record(stream) : NULL};
}

static int lane_of(qdp_meter *meter, uintptr_t handle) {
    for (int lane = 0; lane < meter->lane_count; lane++)
        if (meter->lanes[lane] == handle) return lane;
    if (meter->lane_count < MAX_STREAM_LANES) meter->lanes[meter->lane_count++] = handle;
    return meter->lane_count - 1;
}

void qdp_meter_stop(qdp_meter *meter, const qdp_lap *lap) {
    qdp_range_pop();
    if (!meter) return;
    if (!lap->stream) {
        const char *own = lap->stage == QDP_STAGE_READ ? "reader thread" : "writer thread";
        const double now = qdp_now();
        count(meter, lap->stage, lap->started, now);
        trace(lap, qdp_on_own_thread() ? own : "calling thread", lap->started, now);
        return;
    }
    pending *item = lap->start ? malloc(sizeof *item) : NULL;
    if (!item) {
        qdp_event_release(lap->start);
        return;
    }
    *item = (pending){.lap = *lap, .stop = record(lap->stream)};
    if (!item->stop) {
        drop(item);
        return;
    }
    pthread_mutex_lock(&meter->lock);
    item->lane = lane_of(meter, qdp_stream_handle(lap->stream));
    *meter->end = item;
    meter->end = &item->next;
    pthread_mutex_unlock(&meter->lock);
}

static bool keep_anchored(qdp_meter *meter, qdp_device *device) {
    if (meter->anchor && qdp_event_device(meter->anchor) == device &&
        qdp_now() < meter->anchor_time + ANCHOR_SECONDS)
        return true;
    qdp_stream *idle = NULL;
    if (qdp_stream_open(device, 0, &idle, NULL) != QDP_OK) return false;
    qdp_event *anchor = record(idle);
    const bool reached = anchor && qdp_event_synchronize(anchor, NULL) == QDP_OK;
    meter->anchor_time = qdp_now();
    qdp_stream_release(idle);
    qdp_event_release(meter->anchor);
    meter->anchor = reached ? anchor : NULL;
    if (!reached) qdp_event_release(anchor);
    return reached;
}

static void count_pending(qdp_meter *meter, const pending *item) {
    qdp_device *device = qdp_event_device(item->stop);
    double offset_ms = 0, length_ms = 0;
    if (!keep_anchored(meter, device) ||
        qdp_event_elapsed(meter->anchor, item->lap.start, &offset_ms, NULL) != QDP_OK ||
        qdp_event_elapsed(item->lap.start, item->stop, &length_ms, NULL) != QDP_OK)
        return;
    char lane[48];
    snprintf(lane, sizeof lane, "%s stream %d", qdp_device_name(device), item->lane + 1);
    const double start = meter->anchor_time + offset_ms / 1e3;
    count(meter, item->lap.stage, start, start + length_ms / 1e3);
    trace(&item->lap, lane, start, start + length_ms / 1e3);
}

void qdp_meter_collect(qdp_meter *meter, bool wait) {
    while (meter) {
        pthread_mutex_lock(&meter->lock);
        pending *item = meter->oldest;
        pthread_mutex_unlock(&meter->lock);
        if (!item) return;
        bool done = wait;
        if (!wait && (qdp_event_done(item->stop, &done, NULL) != QDP_OK || !done)) return;

        pthread_mutex_lock(&meter->lock);
        meter->oldest = item->next;
        if (!meter->oldest) meter->end = &meter->oldest;
        pthread_mutex_unlock(&meter->lock);
        count_pending(meter, item);
        drop(item);
    }
}

void qdp_meter_report(qdp_meter *meter, qdp_report *report) {
    if (!meter) return;
    qdp_meter_collect(meter, true);
    pthread_mutex_lock(&meter->lock);
    double in_turn = 0;
    for (qdp_stage stage = 0; stage < QDP_STAGE_COUNT; stage++) {
        const double seconds = meter->busy[stage].seconds;
        if (seconds > meter->busy[report->bound].seconds) report->bound = stage;
        report->stage_seconds[stage] = seconds;
        in_turn += seconds;
    }
    report->overlap_seconds = fmax(0, in_turn - meter->any_busy.seconds);
    pthread_mutex_unlock(&meter->lock);
}
