/* Gram and fidelity matrices, and their alignment with labels. */
#include "bind/encoder.h"
#include "bind/source.h"
#include "embed/prepared.h"

static qdp_buffer *optional_buffer(lua_State *L, int index) {
    return lua_isnil(L, index) ? NULL : bind_check_buffer(L, index);
}

static int native_fidelity(lua_State *L) {
    lua_settop(L, 3);
    bind_check_data(L, 1);
    if (!lua_isnil(L, 2)) bind_check_data(L, 2);
    qdp_buffer **result = bind_new_buffer(L);
    BIND_ALLOW_OPTIONS(L, 3, "stream", "out");
    const qdp_call call = bind_call_options(L, 3);
    qdp_buffer *a = bind_check_buffer(L, 1), *b = optional_buffer(L, 2);
    BIND_ALLOCATE(L, qdp_buffer_layout(a)->device, qdp_fidelity(a, b, &call, result, &err));
    return bind_result(L, 3);
}

/* For (encoder, x, y or nil, options). */
static qdp_encoder *encoder_for_gram(lua_State *L) {
    lua_settop(L, 4);
    const qdp_encoder_kind kind = qdp_check_encoder_kind(L, 1);
    if (!lua_isnil(L, 3)) bind_check_data(L, 3);
    int64_t rows = 0, width = 0;
    qdp_rows_of(kind, qdp_buffer_layout(bind_check_data(L, 2))->shape, &rows, &width);
    return qdp_check_encoder(L, 1, width ? width : BIND_USUAL_WIDTH);
}

static int native_gram(lua_State *L) {
    qdp_encoder *encoder = encoder_for_gram(L);
    qdp_buffer **result = bind_new_buffer(L);
    const qdp_call call = bind_call_options(L, 4);
    qdp_buffer *x = bind_check_buffer(L, 2), *y = optional_buffer(L, 3);
    BIND_ALLOCATE(L, qdp_encoder_get_config(encoder)->device,
                  qdp_gram(encoder, x, y, &call, result, &err));
    return bind_result(L, 4);
}

/* Takes options that Lua has checked, and gives the report's fields. */
static int native_gram_to_file(lua_State *L) {
    qdp_encoder *encoder = encoder_for_gram(L);
    char **output = (char **)bind_new_malloced(L);
    const double checkpoint = bind_number_option(L, 4, "checkpoint", -1);
    const qdp_gram_job job = {
        .output = bind_string_option(L, 4, "output", NULL),
        .shard = {bind_integer_option(L, 4, "shard_index", 0, BIND_MAX_INTEGER, 0),
                  bind_integer_option(L, 4, "shard_count", 0, BIND_MAX_INTEGER, 0)},
        .follow_launcher = bind_boolean_option(L, 4, "follow_launcher", false),
        .resume = bind_boolean_option(L, 4, "resume", false),
        .checkpoint_seconds = checkpoint == 0 ? -1 : checkpoint * (checkpoint > 0),
        .x_name = bind_string_option(L, 4, "x_name", NULL),
        .y_name = bind_string_option(L, 4, "y_name", NULL),
    };
    qdp_buffer *x = bind_check_buffer(L, 2), *y = optional_buffer(L, 3);
    qdp_gram_report report;
    BIND_ALLOCATE(L, qdp_encoder_get_config(encoder)->device,
                  qdp_gram_to_file(encoder, x, y, &job, &report, &err));
    *output = report.output;
    lua_pushstring(L, report.output);
    lua_pushnumber(L, (double)report.first + 1);
    lua_pushnumber(L, (double)report.rows);
    lua_pushnumber(L, (double)report.columns);
    lua_pushnumber(L, (double)report.resumed_rows);
    lua_pushnumber(L, report.seconds);
    return 6;
}

/* native.source_reads(source, path) */
static int native_source_reads(lua_State *L) {
    lua_pushboolean(
        L, qdp_source_reads(qdp_lua_check_source(L, 1), bind_check_string(L, 2, "the path")));
    return 1;
}

/* native.alignment(gram, a list of whole numbers, center) */
static int native_alignment(lua_State *L) {
    lua_settop(L, 3);
    bind_check_data(L, 1);
    const int count = bind_check_list(L, 2, "the labels", "a list");
    int64_t *labels = bind_scratch(L, (size_t)count, sizeof *labels);
    for (int i = 0; i < count; i++) {
        lua_rawgeti(L, 2, i + 1);
        labels[i] = lua_tointeger(L, -1);
        lua_pop(L, 1);
    }
    qdp_buffer *gram = bind_check_buffer(L, 1);
    double alignment = 0;
    BIND_ALLOCATE(L, qdp_buffer_layout(gram)->device,
                  qdp_alignment(gram, labels, count, lua_toboolean(L, 3), &alignment, &err));
    lua_pushnumber(L, alignment);
    return 1;
}

BIND_MODULE(overlaps) {
    static const luaL_Reg functions[] = {
        {"fidelity", native_fidelity},         {"gram", native_gram},
        {"gram_to_file", native_gram_to_file}, {"source_reads", native_source_reads},
        {"alignment", native_alignment},       {NULL, NULL},
    };
    bind_functions(L, functions);
}
