/* The timeline, in Chrome's trace event format. Spans go to the file as they come, so that a long
 * job's trace takes no memory. */
#include "qdp/trace.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "qdp/shard.h"

enum { MAX_LANES = 256, LANE_NAME_BYTES = 48 };

static struct {
    pthread_mutex_t lock;
    atomic_bool on;
    FILE *file;
    char *path;
    int64_t process; /* the rank, so that the ranks' traces can be shown together */
    double origin;
    char lanes[MAX_LANES][LANE_NAME_BYTES];
    int lane_count;
} trace = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void put_string(const char *text) {
    fputc('"', trace.file);
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c < ' ' || *c == '"' || *c == '\\') fprintf(trace.file, "\\u%04x", *c);
        else fputc(*c, trace.file);
    }
    fputc('"', trace.file);
}

/* Through integers, since printf's decimal point follows the locale. */
static void put_microseconds(const char *key, double seconds) {
    const int64_t nanoseconds = seconds > 0 ? (int64_t)(seconds * 1e9) : 0;
    fprintf(trace.file, ",\"%s\":%" PRId64 ".%03d", key, nanoseconds / 1000,
            (int)(nanoseconds % 1000));
}

static void begin_event(char phase, const char *name, int lane) {
    fprintf(trace.file, ",\n{\"ph\":\"%c\",\"pid\":%" PRId64 ",\"tid\":%d,\"name\":", phase,
            trace.process, lane + 1);
    put_string(name);
}

/* Lanes past the table's end share its last one. */
static int find_lane(const char *name) {
    for (int lane = 0; lane < trace.lane_count; lane++)
        if (!strncmp(trace.lanes[lane], name, LANE_NAME_BYTES - 1)) return lane;
    if (trace.lane_count == MAX_LANES) return MAX_LANES - 1;
    const int lane = trace.lane_count++;
    snprintf(trace.lanes[lane], LANE_NAME_BYTES, "%s", name);
    begin_event('M', "thread_name", lane);
    fputs(",\"args\":{\"name\":", trace.file);
    put_string(name);
    fputs("}}", trace.file);
    return lane;
}

static qdp_status start(const char *path, qdp_error *err) {
    if (trace.file) return qdp_fail(err, QDP_EINVAL, "a trace already goes to %s", trace.path);
    const qdp_shard rank = qdp_find_launcher().shard;
    char *own_path = qdp_shard_path(rank, path);
    if (!own_path) return qdp_fail(err, QDP_ENOMEM, "no host memory for a trace");
    trace.file = fopen(own_path, "we");
    if (!trace.file) {
        qdp_fail(err, QDP_EIO, "%s: cannot write the trace: %s", own_path, strerror(errno));
        free(own_path);
        return QDP_EIO;
    }
    trace.path = own_path;
    trace.process = rank.index;
    trace.origin = qdp_now();
    trace.lane_count = 0;
    fprintf(trace.file,
            "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n{\"ph\":\"M\",\"pid\":%" PRId64
            ",\"tid\":0,\"name\":\"process_name\",\"args\":{\"name\":\"qdp\"}}",
            trace.process);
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
            status = qdp_fail(err, QDP_EIO, "%s: cannot write the trace: %s", trace.path,
                              strerror(errno));
        free(trace.path);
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
        begin_event('X', span->name, find_lane(span->lane));
        put_microseconds("ts", span->start - trace.origin);
        put_microseconds("dur", span->stop - span->start);
        if (span->rows)
            fprintf(trace.file, ",\"args\":{\"first row\":%" PRId64 ",\"rows\":%" PRId64 "}",
                    span->first_row + 1, span->rows);
        fputc('}', trace.file);
    }
    pthread_mutex_unlock(&trace.lock);
}
