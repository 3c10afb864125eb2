/* Gram and fidelity matrices, and their alignment with labels. */
#include <string.h>
#include <sys/stat.h>

#include "bind/bind.h"

static qdp_buffer *optional_buffer(lua_State *L, int index) {
    return lua_isnil(L, index) ? NULL : bind_check_buffer(L, index);
}

BIND_FUNCTION(fidelity) {
    lua_settop(L, 3);
    bind_check_data(L, 1);
    if (!lua_isnil(L, 2)) bind_check_data(L, 2);
    qdp_buffer **result = bind_new_buffer(L);
    BIND_ALLOW_OPTIONS(L, 3, "stream", "out", "tolerance");
    double tolerance = 0;
    if (bind_push_option(L, 3, "tolerance")) { /* is checked as that of `gram` is */
        lua_newtable(L);
        lua_insert(L, -2);
        lua_setfield(L, -2, "tolerance");
        const qdp_gram_job *job = bind_read_options(L, lua_gettop(L), &qdp_gram_option_table);
        tolerance = job->matrix.tolerance;
        lua_settop(L, 4);
    }
    const qdp_call call = bind_call_options(L, 3);
    qdp_buffer *a = bind_check_buffer(L, 1), *b = optional_buffer(L, 2);
    BIND_ALLOCATE(L, bind_device_of(a), qdp_fidelity_within(a, b, tolerance, &call, result, &err));
    return bind_result(L, 3);
}

/* (Source, options) -> all its rows */
BIND_FUNCTION(gram_read) {
    lua_settop(L, 2);
    const qdp_gram_job *job = bind_read_options(L, 2, &qdp_gram_option_table);
    qdp_buffer **result = bind_new_buffer(L);
    bind_pace_collector(L, qdp_cpu());
    BIND_CALL(L, qdp_gram_read(bind_check_source(L, 1), job, result, &err));
    return 1;
}

/* (path) -> whether it is standard input or a pipe, which a failed attempt to open would use up */
BIND_FUNCTION(is_pipe) {
    const char *path = bind_check_string(L, 1, "the path");
    struct stat about;
    lua_pushboolean(
        L, strcmp(path, "-") == 0 ||
               (stat(path, &about) == 0 && !S_ISREG(about.st_mode) && !S_ISDIR(about.st_mode)));
    return 1;
}

BIND_FUNCTION(warn) {
    qdp_warn("%s", bind_check_string(L, 1, "the warning"));
    return 0;
}

/* The arguments of the next two bindings are (encoder, x, y or nil, options). */
static qdp_encoder *encoder_for_gram(lua_State *L) {
    lua_settop(L, 4);
    const qdp_encoder_kind kind = bind_check_encoder_kind(L, 1);
    if (!lua_isnil(L, 3)) bind_check_data(L, 3);
    int64_t rows = 0, width = 0;
    qdp_rows_of(kind, qdp_buffer_layout(bind_check_data(L, 2))->shape, &rows, &width);
    const qdp_gram_job *job = bind_read_options(L, 4, &qdp_gram_option_table);
    width = qdp_scaled_width(job->scaler, job->scale, width);
    lua_settop(L, 4);
    return bind_with_weights(L, bind_check_encoder(L, 1, width ? width : BIND_USUAL_WIDTH)->encoder,
                             4);
}

static const qdp_gram_job *job_for_gram(lua_State *L) {
    qdp_gram_job *job = bind_read_options(L, 4, &qdp_gram_option_table);
    job->x_name = bind_string_option(L, 4, "x_name", NULL);
    job->y_name = bind_string_option(L, 4, "y_name", NULL);
    return job;
}

BIND_FUNCTION(gram) {
    qdp_encoder *encoder = encoder_for_gram(L);
    const qdp_gram_job *job = job_for_gram(L);
    qdp_buffer **result = bind_new_buffer(L);
    const qdp_call call = bind_call_options(L, 4);
    qdp_buffer *x = bind_check_buffer(L, 2), *y = optional_buffer(L, 3);
    BIND_ALLOCATE(L, qdp_encoder_get_config(encoder)->device,
                  qdp_gram_to_buffer(encoder, x, y, job, &call, result, &err));
    bind_end_weights(L);
    return bind_result(L, 4);
}

/* Gives the report's fields. */
BIND_FUNCTION(gram_to_file) {
    qdp_encoder *encoder = encoder_for_gram(L);
    char **output = (char **)bind_new_malloced(L);
    const qdp_gram_job *job = job_for_gram(L);
    qdp_buffer *x = bind_check_buffer(L, 2), *y = optional_buffer(L, 3);
    qdp_gram_report report;
    BIND_ALLOCATE(L, qdp_encoder_get_config(encoder)->device,
                  qdp_gram_to_file(encoder, x, y, job, &report, &err));
    *output = report.output;
    lua_pushstring(L, report.output);
    lua_pushnumber(L, (double)report.first + 1);
    lua_pushnumber(L, (double)report.rows);
    lua_pushnumber(L, (double)report.columns);
    lua_pushnumber(L, (double)report.resumed_rows);
    lua_pushnumber(L, report.seconds);
    return 6;
}

/* Pushes the list at `index` as doubles or as integers. It gives NULL for nil. */
static void *read_labels(lua_State *L, int index, bool real, int64_t *count) {
    if (lua_isnil(L, index)) return NULL;
    *count = bind_check_list(L, index, "the labels", "a list");
    void *labels = bind_scratch(L, (size_t)*count, real ? sizeof(double) : sizeof(int64_t));
    for (int i = 0; i < *count; i++) {
        lua_rawgeti(L, index, i + 1);
        if (real) ((double *)labels)[i] = lua_tonumber(L, -1);
        else ((int64_t *)labels)[i] = lua_tointeger(L, -1);
        lua_pop(L, 1);
    }
    return labels;
}

/* (gram, classes or nil, values or nil, matrix or nil, center, rescale) */
BIND_FUNCTION(alignment) {
    lua_settop(L, 6);
    bind_check_data(L, 1);
    if (!lua_isnil(L, 4)) bind_check_data(L, 4);
    qdp_alignment_options options = {.center = lua_toboolean(L, 5), .rescale = lua_toboolean(L, 6)};
    options.classes = read_labels(L, 2, false, &options.count);
    options.values = read_labels(L, 3, true, &options.count);
    options.matrix = optional_buffer(L, 4);
    qdp_buffer *gram = bind_check_buffer(L, 1);
    double alignment = 0;
    BIND_ALLOCATE(L, bind_device_of(gram), qdp_alignment_with(gram, &options, &alignment, &err));
    lua_pushnumber(L, alignment);
    return 1;
}
