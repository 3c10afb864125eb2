/* Reads a job from Lua, runs its hooks in Lua, and hands its batches to Lua. */
#include "bind/pipeline_job.h"

#include <math.h>
#include <string.h>
#include <time.h>

#include "base/errors.h"

/* One hook's arguments and results. */
typedef struct {
    bind_job *job;
    int64_t width;
    const qdp_batch *batch;
    qdp_labels *labels;
    qdp_buffer **result;
} hook_call;

/* No Lua error may unwind through the core. A hook's error stays on the stack for bind_job_leave,
 * and the core gets a failure whose cause is QDP_CAUSE_HOOK. */
static qdp_status protect(lua_CFunction body, hook_call *call, qdp_error *err) {
    if (lua_cpcall(call->job->state, body, call) == 0) return QDP_OK;
    qdp_fail(err, QDP_EINVAL, "a Lua function of the job raised an error");
    return qdp_with_cause(err, QDP_EINVAL, QDP_CAUSE_HOOK);
}

/* Starts a hook's body: leaves the job's field `name` at index 2. */
static hook_call *begin_hook(lua_State *L, const char *name) {
    hook_call *call = lua_touserdata(L, 1);
    lua_pushlightuserdata(L, call->job);
    lua_rawget(L, LUA_REGISTRYINDEX);
    lua_getfield(L, 2, name);
    lua_remove(L, 2);
    return call;
}

static int get_encoder(lua_State *L) {
    hook_call *call = begin_hook(L, "encoder");
    const int64_t width = call->width ? call->width : BIND_USUAL_WIDTH;
    call->job->encoder = qdp_encoder_retain(bind_check_encoder(L, 2, width)->encoder);
    return 0;
}

static qdp_status encoder_hook(void *job, int64_t width, qdp_encoder **out, qdp_error *err) {
    hook_call call = {.job = job, .width = width};
    QDP_TRY(protect(get_encoder, &call, err));
    *out = call.job->encoder;
    return QDP_OK;
}

static void read_labels(lua_State *L, int list, qdp_labels *labels) {
    if (!lua_istable(L, list)) bind_wrong_value(L, list, "a source function's labels", "a list");
    const int count = (int)lua_objlen(L, list);
    for (int i = 1; i <= count; i++) {
        lua_rawgeti(L, list, i);
        if (lua_type(L, -1) == LUA_TNUMBER) {
            const double value = lua_tonumber(L, -1);
            const bool whole = value == floor(value) && fabs(value) <= (double)BIND_MAX_INTEGER;
            BIND_CALL(L, whole ? qdp_labels_add_integer(labels, (int64_t)value, &err)
                               : qdp_labels_add_real(labels, value, &err));
        } else {
            const char *text = bind_check_string(L, -1, "a label that is not a number");
            BIND_CALL(L, qdp_labels_add_text(labels, text, strlen(text), &err));
        }
        lua_pop(L, 1);
    }
}

static qdp_buffer *retain_rows(lua_State *L, int index, const char *what) {
    if (!lua_istable(L, index) && !bind_is(L, index, &bind_buffer_type))
        bind_wrong_value(L, index, what, "a Buffer or a table of rows");
    return qdp_buffer_retain(bind_check_data(L, index));
}

static int produce(lua_State *L) {
    hook_call *call = begin_hook(L, "produce");
    lua_call(L, 0, 2);
    if (lua_isnil(L, 2)) return 0;
    if (!lua_isnil(L, 3)) read_labels(L, 3, call->labels);
    *call->result = retain_rows(L, 2, "what a source function gives");
    return 0;
}

static qdp_status produce_hook(void *job, qdp_buffer **rows, qdp_labels *labels, qdp_error *err) {
    *rows = NULL;
    return protect(produce, &(hook_call){.job = job, .labels = labels, .result = rows}, err);
}

static int map(lua_State *L) {
    hook_call *call = begin_hook(L, "map");
    bind_push_batch(L, call->job, call->batch);
    lua_call(L, 2, 1);
    if (call->job->job.output && !lua_isnil(L, 2))
        *call->result = retain_rows(L, 2, "what `map` gives");
    return 0;
}

static qdp_status map_hook(void *job, const qdp_batch *batch, qdp_buffer **out, qdp_error *err) {
    *out = NULL;
    return protect(map, &(hook_call){.job = job, .batch = batch, .result = out}, err);
}

static int collect(lua_State *L) {
    bind_collect_garbage(L);
    return 0;
}

static void collect_hook(void *context) {
    const bind_job *job = context;
    if (lua_cpcall(job->state, collect, NULL) != 0) lua_pop(job->state, 1);
}

/* The core reopens a repeatable source before any Lua runs again. A pipe cannot be reopened, so its
 * handle is taken away from the script, which could otherwise close it while the job reads it. */
static void read_source(lua_State *L, int table, bind_job *self) {
    if (!bind_push_option(L, table, "source")) return;
    self->job.source = bind_check_source(L, lua_gettop(L));
    if (!qdp_source_describe(self->job.source)->repeatable) {
        qdp_source **slot = lua_touserdata(L, -1);
        self->taken_source = *slot;
        *slot = NULL;
    }
    lua_pop(L, 1);
}

void bind_job_read(lua_State *L, int table, const qdp_option_table *options, bind_job *self) {
    if (!lua_istable(L, table)) bind_wrong_value(L, table, "a job", "a table");
    qdp_job *job = &self->job;
    *job = *(const qdp_job *)bind_read_options(L, table, options);
    lua_setfield(L, table, "options"); /* the job's table keeps alive what they point to */
    const int top = lua_gettop(L);
    job->hooks = (qdp_job_hooks){.context = self, .encoder = encoder_hook, .collect = collect_hook};
    if (bind_push_option(L, table, "data"))
        job->data = qdp_buffer_retain(bind_check_data(L, lua_gettop(L)));
    if (bind_push_option(L, table, "produce")) job->hooks.produce = produce_hook;
    if (bind_push_option(L, table, "map")) job->hooks.map = map_hook;
    if (bind_push_option(L, table, "encoder")) job->kind = bind_check_encoder_kind(L, -1);
    lua_settop(L, top);
    job->map_source = bind_string_option(L, table, "map_source", NULL);
    job->map_variables = bind_string_option(L, table, "map_variables", NULL);
    read_source(L, table, self);
}

void bind_job_release_inputs(bind_job *job) {
    qdp_source_close(job->taken_source);
    qdp_buffer_release(job->job.data);
    qdp_encoder_release(job->encoder);
    job->job = (qdp_job){0};
    job->encoder = NULL;
    job->taken_source = NULL;
}

void bind_job_enter(lua_State *L, int table, bind_job *job) {
    if (job->state) bind_error(L, "a pipeline cannot be used from within its own source function");
    luaL_checkstack(L, 8, "a job");
    lua_pushlightuserdata(L, job);
    lua_pushvalue(L, table);
    lua_rawset(L, LUA_REGISTRYINDEX);
    job->state = L;
    job->top = lua_gettop(L);
}

void bind_job_leave(lua_State *L, int table, bind_job *job, qdp_status status,
                    const qdp_error *err) {
    job->state = NULL;
    lua_pushlightuserdata(L, job);
    lua_pushnil(L);
    lua_rawset(L, LUA_REGISTRYINDEX);
    /* A source function may fail while the job reads ahead. Its error is kept until that batch. */
    if (lua_gettop(L) > job->top) lua_setfield(L, table, "raised");
    if (status == QDP_OK) return;
    if (err->cause != QDP_CAUSE_HOOK) bind_raise(L, status, err);
    lua_getfield(L, table, "raised");
    lua_error(L);
}

static double thread_seconds(void) {
    struct timespec time = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* Most scripts drop each batch's states. Collecting them soon keeps a job's memory near its
 * batch's, but must not take more than a tenth of the time of a script with a large heap. */
static void collect_earlier_batches(lua_State *L, bind_job *job, const qdp_batch *batch) {
    enum { GARBAGE_BYTES = 8 << 20, PAUSES_A_COLLECTION = 10 };
    const double now = qdp_now();
    if (job->given_bytes >= GARBAGE_BYTES && now >= job->next_collection) {
        const double before = thread_seconds();
        lua_gc(L, LUA_GCCOLLECT, 0);
        job->given_bytes = 0;
        job->next_collection = now + PAUSES_A_COLLECTION * (thread_seconds() - before);
    }
    job->given_bytes += qdp_buffer_nbytes(batch->states);
    bind_pace_collector(L, qdp_stream_device(batch->stream));
}

void bind_push_batch(lua_State *L, bind_job *job, const qdp_batch *batch) {
    collect_earlier_batches(L, job, batch);
    bind_push_buffer(L, batch->states);
    lua_createtable(L, 0, 6);
    bind_set_number(L, "rows", (double)batch->rows);
    bind_set_number(L, "first", (double)batch->first + 1);
    bind_push_integers(L, batch->indices, batch->rows, batch->indices ? 1 : batch->first + 1);
    lua_setfield(L, -2, "indices");
    bind_push_integers(L, batch->bad_rows, batch->bad_row_count, 1);
    lua_setfield(L, -2, "bad_rows");
    bind_push_stream(L, batch->stream);
    lua_setfield(L, -2, "stream");
    if (!batch->labels) return;
    bind_push_labels(L, batch->labels);
    lua_setfield(L, -2, "labels");
}
