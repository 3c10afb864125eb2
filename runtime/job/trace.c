/* The timeline, in Chrome's trace event format. Spans go to the file as they come, so that a long
 * job's trace takes no memory. */
#include "qdp/trace.h"

#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/errors.h"
#include "base/text.h"
#include "qdp/shard.h"

static struct {
    pthread_mutex_t lock;
    atomic_bool on;
    FILE *file;
    char *path;
    json_int_t process; /* the rank, so that the ranks' traces can be shown together */
    int64_t events;
    double origin;
    json_t *lanes; /* maps each lane's name to its number, from 1 */
} trace = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Takes over `fields`. An event is left out if there is no memory for it. */
static void put_event(const char *phase, const char *name, json_int_t lane, json_t *fields) {
    json_t *event = json_pack("{ss so sI sI}", "ph", phase, "name", qdp_json_text(name), "pid",
                              trace.process, "tid", lane);
    const bool whole = json_object_update_new(event, fields) == 0;
    char *text = whole ? json_dumps(event, JSON_COMPACT | JSON_REAL_PRECISION(15)) : NULL;
    if (text) fprintf(trace.file, "%s%s", trace.events++ ? ",\n" : "", text);
    free(text);
    json_decref(event);
}

static void put_name(const char *kind, json_int_t lane, const char *name) {
    put_event("M", kind, lane, json_pack("{s{so}}", "args", "name", qdp_json_text(name)));
}

static json_int_t find_lane(const char *name) {
    const json_t *known = json_object_get(trace.lanes, name);
    if (known) return json_integer_value(known);
    const json_int_t lane = (json_int_t)json_object_size(trace.lanes) + 1;
    json_object_set_new_nocheck(trace.lanes, name, json_integer(lane));
    put_name("thread_name", lane, name);
    return lane;
}

static double microseconds(double seconds) { return round(fmax(0, seconds) * 1e9) / 1e3; }

static qdp_status start(const char *path, qdp_error *err) {
    if (trace.file) return qdp_fail(err, QDP_EINVAL, "a trace already goes to %s", trace.path);
    const qdp_shard rank = qdp_find_launcher().shard;
    char *own_path = qdp_shard_path(rank, path);
    if (!own_path) return qdp_no_host_memory(err);
    trace.file = fopen(own_path, "we");
    if (!trace.file) {
        qdp_fail_system(err, errno, "%s: cannot write the trace", own_path);
        free(own_path);
        return QDP_EIO;
    }
    trace.path = own_path;
    trace.process = rank.index;
    trace.origin = qdp_now();
    trace.lanes = json_object();
    trace.events = 0;
    fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n", trace.file);
    put_name("process_name", 0, "qdp");
    trace.on = true;
    return QDP_OK;
}

qdp_status qdp_trace_start(const char *path, qdp_error *err) {
    pthread_mutex_lock(&trace.lock);
    const qdp_status status = start(path, err);
    pthread_mutex_unlock(&trace.lock);
    return status;
}

qdp_status qdp_trace_stop(qdp_error *err) {
    qdp_status status = QDP_OK;
    pthread_mutex_lock(&trace.lock);
    if (trace.file) {
        trace.on = false;
        fputs("\n]}\n", trace.file);
        const bool failed = ferror(trace.file);
        if (fclose(trace.file) != 0 || failed)
            status = qdp_fail_system(err, errno, "%s: cannot write the trace", trace.path);
        free(trace.path);
        json_decref(trace.lanes);
        trace.file = NULL;
    }
    pthread_mutex_unlock(&trace.lock);
    return status;
}

bool qdp_tracing(void) { return trace.on; }

void qdp_trace_add(const qdp_trace_span *span) {
    if (!trace.on) return;
    pthread_mutex_lock(&trace.lock);
    if (trace.file) {
        json_t *fields = json_pack("{sf sf}", "ts", microseconds(span->start - trace.origin), "dur",
                                   microseconds(span->stop - span->start));
        if (span->rows)
            json_object_set_new(fields, "args",
                                json_pack("{sI sI}", "first row", (json_int_t)span->first_row + 1,
                                          "rows", (json_int_t)span->rows));
        put_event("X", span->name, find_lane(span->lane), fields);
    }
    pthread_mutex_unlock(&trace.lock);
}
