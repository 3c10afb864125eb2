/* Runs jobs for lua/qdp/pipeline.lua, whole or batch by batch. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "bind/pipeline_job.h"

/* The size that the collector is told a loop has, since it sees neither its threads nor its files,
 * and would be slow to free one that was left unfinished. */
enum { LOOP_KILOBYTES = 256 };

typedef struct {
    bind_job job;
    qdp_batches *batches;
    qdp_report report;
    char *text;
} pipeline;

static void release_pipeline(void *handle) {
    pipeline *p = handle;
    qdp_batches_close(p->batches);
    qdp_report_free(&p->report);
    bind_job_release_inputs(&p->job);
    free(p->text);
    free(p);
}

static const bind_type pipeline_type = {"Pipeline", "closed", release_pipeline};

/* Reads the job at index 1, and leaves its owner at index 2. */
static pipeline *new_pipeline(lua_State *L, const qdp_option_table *options) {
    lua_settop(L, 1);
    pipeline **slot = bind_new(L, &pipeline_type);
    *slot = calloc(1, sizeof **slot);
    if (!*slot) bind_error(L, "no host memory for a job");
    bind_job_read(L, 1, options, &(*slot)->job);
    return *slot;
}

/* For the fields in which a negative number means "unknown". */
static void set_if_known(lua_State *L, const char *name, double value) {
    if (value >= 0) bind_set_number(L, name, value);
}

static void add_outcome(lua_State *L, const qdp_report *report) {
    bind_set_number(L, "seconds", report->seconds);
    bind_set_number(L, "resumed_rows", (double)report->resumed_rows);
    bind_set_number(L, "overlap", report->overlap_seconds);
    bind_set_string(L, "bound", qdp_stage_name(report->bound));
    lua_createtable(L, 0, QDP_STAGE_COUNT);
    for (qdp_stage stage = 0; stage < QDP_STAGE_COUNT; stage++)
        bind_set_number(L, qdp_stage_name(stage), report->stage_seconds[stage]);
    lua_setfield(L, -2, "stages");
    bind_push_integers(L, report->bad_rows, report->bad_row_count, 1);
    lua_setfield(L, -2, "bad_rows");
    if (!report->scaler) return;
    qdp_scaler **scaler = bind_new(L, &bind_scaler_type);
    *scaler = qdp_scaler_retain(report->scaler);
    lua_setfield(L, -2, "scaler");
}

static void push_report(lua_State *L, const qdp_report *report) {
    lua_newtable(L);
    bind_set_string(L, "device", qdp_device_name(report->device));
    bind_set_number(L, "qubits", report->qubits);
    set_if_known(L, "rows", (double)report->rows);
    bind_set_number(L, "first", (double)report->first + 1);
    bind_set_number(L, "batch", (double)report->batch);
    bind_set_number(L, "streams", report->streams);
    bind_set_string(L, "output", report->output);
    bind_set_string(L, "labels", report->labels);
    if (report->rows >= 0) {
        bind_set_number(L, "input_bytes", report->input_bytes);
        bind_set_number(L, "state_bytes", report->state_bytes);
        set_if_known(L, "output_bytes", report->output_bytes);
    }
    bind_set_number(L, "device_memory", report->device_memory);
    bind_set_number(L, "host_memory", report->host_memory);
    if (report->shard.count) {
        lua_createtable(L, 0, 2);
        bind_set_number(L, "index", (double)report->shard.index);
        bind_set_number(L, "count", (double)report->shard.count);
        lua_setfield(L, -2, "shard");
    }
    if (report->ran) add_outcome(L, report);
}

/* (job) -> report, its text */
static int report_of(lua_State *L, qdp_status (*run)(const qdp_job *, qdp_report *, qdp_error *)) {
    pipeline *p = new_pipeline(L, &qdp_run_option_table);
    qdp_error err;
    bind_job_enter(L, 1, &p->job);
    const qdp_status status = run(&p->job.job, &p->report, &err);
    bind_job_release_inputs(&p->job);
    bind_job_leave(L, 1, &p->job, status, &err);
    p->text = qdp_report_text(&p->report);
    if (!p->text) bind_error(L, "no host memory for a report");
    push_report(L, &p->report);
    lua_pushstring(L, p->text);
    return 2;
}

BIND_FUNCTION(run) { return report_of(L, qdp_run); }
BIND_FUNCTION(dry_run) { return report_of(L, qdp_dry_run); }

/* native.digest(text or Buffer) gives a short text that stands for its contents. */
BIND_FUNCTION(digest) {
    uint64_t hash = 0;
    if (lua_type(L, 1) == LUA_TSTRING) {
        hash = qdp_hash_text(0, bind_check_string(L, 1, "the text"));
    } else {
        qdp_source *source = NULL;
        BIND_CALL(L, qdp_source_of_buffer(bind_check_buffer(L, 1), &source, &err));
        qdp_error err;
        const qdp_status status = qdp_source_fingerprint(source, &hash, &err);
        qdp_source_close(source);
        if (status != QDP_OK) bind_raise(L, status, &err);
    }
    char text[20];
    (void)snprintf(text, sizeof text, "%016" PRIx64, hash);
    lua_pushstring(L, text);
    return 1;
}

/* (job) -> Pipeline */
BIND_FUNCTION(batches) {
    lua_gc(L, LUA_GCSTEP, LOOP_KILOBYTES);
    pipeline *p = new_pipeline(L, &qdp_batches_option_table);
    qdp_error err;
    bind_job_enter(L, 1, &p->job);
    bind_job_leave(L, 1, &p->job, qdp_batches_open(&p->job.job, &p->batches, &err), &err);
    return 1;
}

/* (Pipeline, its job) -> states, batch. At the end and after a failure it is closed. */
BIND_METHOD(pipeline_type, next) {
    lua_settop(L, 2);
    if (!bind_is_open(L, 1, &pipeline_type)) return 0;
    pipeline *p = bind_check(L, 1, &pipeline_type);
    if (!p->batches) return 0;
    const qdp_batch *batch = NULL;
    qdp_error err;
    bind_job_enter(L, 2, &p->job);
    const qdp_status status = qdp_batches_next(p->batches, &batch, &err);
    if (!batch) {
        qdp_batches_close(p->batches);
        p->batches = NULL;
        bind_job_release_inputs(&p->job);
    }
    bind_job_leave(L, 2, &p->job, status, &err);
    if (!batch) return 0;
    /* Pushing may run a script's finalizer, which must not take the batch away meanwhile. */
    p->job.state = L;
    bind_push_batch(L, &p->job, batch);
    p->job.state = NULL;
    return 2;
}

BIND_METHOD(pipeline_type, close) {
    if (!bind_is_open(L, 1, &pipeline_type)) return 0;
    const pipeline *p = bind_check(L, 1, &pipeline_type);
    if (p->job.state) bind_error(L, "a pipeline cannot be closed by its own source function");
    return bind_close(L, &pipeline_type);
}

/* Whether a job that says nothing of shards follows the launcher. */
BIND_FUNCTION(shards_by_default) {
    lua_pushboolean(L, !qdp_find_launcher().on_request);
    return 1;
}
