/* The timeline, in Chrome's trace event format. Spans go to the file as they come, so that a long
 * job's trace takes no memory. Like any output, the file gets its name only when it is whole. */
#include "qdp/trace.h"

#include <jansson.h>
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/errors.h"
#include "base/paths.h"
#include "base/text.h"
#include "io/outfile.h"
#include "qdp/shard.h"

static const char OPENING[] = "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n";

static struct {
    pthread_mutex_t lock;
    atomic_bool on;
    qdp_outfile *file;
    qdp_error failure;  /* of the first write that failed */
    json_int_t process; /* the rank, so that the ranks' traces can be shown together */
    int64_t events;
    double origin;
    json_t *lanes; /* maps each lane's name to its number, from 1 */
} trace = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void put_text(const char *text) {
    if (trace.failure.status != QDP_OK) return;
    trace.failure.status = qdp_outfile_append(trace.file, text, strlen(text), &trace.failure);
}

/* Takes over `fields`. An event is left out if there is no memory for it. */
static void put_event(const char *phase, const char *name, json_int_t lane, json_t *fields) {
    json_t *event = json_pack("{ss so sI sI}", "ph", phase, "name", qdp_json_text(name), "pid",
                              trace.process, "tid", lane);
    const bool whole = json_object_update_new(event, fields) == 0;
    char *text = whole ? json_dumps(event, JSON_COMPACT | JSON_REAL_PRECISION(15)) : NULL;
    if (text && trace.events++) put_text(",\n");
    if (text) put_text(text);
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

/* A trace starts before its script does, so nobody knows yet which files are inputs. It therefore
 * replaces nothing but an earlier trace or an empty file. */
static qdp_status require_replaceable(const char *path, const char *suffix, qdp_error *err) {
    char name[PATH_MAX], found[sizeof OPENING] = "";
    (void)snprintf(name, sizeof name, "%s%s", path, suffix);
    struct stat about;
    if (stat(name, &about) != 0 || about.st_size == 0) return QDP_OK;
    FILE *file = fopen(name, "re");
    /* NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): the lock guards all its I/O */
    const bool is_trace = file && fgets(found, sizeof found, file) && strcmp(found, OPENING) == 0;
    if (file) (void)fclose(file);
    if (is_trace) return QDP_OK;
    return qdp_fail(err, QDP_EINVAL,
                    "%s is not an earlier trace, so a trace does not overwrite it: choose another "
                    "name, or remove the file",
                    name);
}

static qdp_status require_names(const qdp_outfile *file, qdp_error *err) {
    QDP_TRY(require_replaceable(qdp_outfile_path(file), "", err));
    return require_replaceable(qdp_outfile_path(file), ".partial", err);
}

static qdp_status open_file(const char *path, qdp_shard rank, qdp_error *err) {
    if (!qdp_has_suffix(path, ".json"))
        return qdp_fail(err, QDP_EINVAL, "%s: the name of a trace must end in .json", path);
    char *own_path = qdp_shard_path(rank, path);
    if (!own_path) return qdp_no_host_memory(err);
    qdp_outfile *file = NULL;
    qdp_status status = qdp_outfile_open(own_path, &file, err);
    free(own_path);
    if (status == QDP_OK) status = require_names(file, err);
    if (status == QDP_OK) status = qdp_outfile_begin(file, 0, 0, NULL, err);
    if (status == QDP_OK) trace.file = file;
    else qdp_outfile_close(file);
    return status;
}

static qdp_status start(const char *path, qdp_error *err) {
    if (trace.file)
        return qdp_fail(err, QDP_EINVAL, "a trace already goes to %s",
                        qdp_outfile_path(trace.file));
    const qdp_shard rank = qdp_find_launcher().shard;
    QDP_TRY(open_file(path, rank, err));
    trace.failure.status = QDP_OK;
    trace.process = rank.index;
    trace.origin = qdp_now();
    trace.lanes = json_object();
    trace.events = 0;
    put_text(OPENING);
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
        put_text("\n]}\n");
        /* The script may have made a file of that name meanwhile. */
        status = trace.failure.status != QDP_OK
                     ? qdp_fail_again(err, &trace.failure)
                     : require_replaceable(qdp_outfile_path(trace.file), "", err);
        if (status == QDP_OK) status = qdp_outfile_commit(trace.file, "", err);
        qdp_outfile_close(trace.file);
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
