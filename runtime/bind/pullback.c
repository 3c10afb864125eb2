/* Weights for one call, and gradients. lua/qdp/pullback.lua gives those their public form. */
#include <string.h>

#include "bind/bind.h"
#include "core/buffer.h"
#include "core/capture.h"
#include "core/row_check.h"
#include "io/column_names.h"

static void release_encoder(void *encoder) { qdp_encoder_release(encoder); }
static const bind_type weighted_type = {"Weighted", "released", release_encoder};

qdp_encoder *bind_with_weights(lua_State *L, qdp_encoder *encoder, int options) {
    if (!bind_push_option(L, options, "weights")) return encoder;
    const int weights = lua_gettop(L);
    if (!lua_istable(L, weights) && !bind_is(L, weights, &bind_buffer_type))
        bind_wrong_value(L, weights, "option \"weights\"", "a Buffer or a table");
    bind_check_data(L, weights);
    qdp_encoder **slot = (qdp_encoder **)bind_new(L, &weighted_type);
    BIND_CALL(L, qdp_encoder_with_weights(encoder, bind_check_buffer(L, weights), slot, &err));
    return *slot;
}

void bind_end_weights(lua_State *L) {
    for (int i = 1; i <= lua_gettop(L); i++)
        if (bind_is(L, i, &weighted_type)) bind_drop(L, i);
}

/* (data) -> a Buffer of its own over the same memory, and that memory's version */
BIND_FUNCTION(hold) {
    lua_settop(L, 1);
    qdp_buffer *buffer = bind_check_data(L, 1);
    bind_push_buffer(L, buffer);
    lua_pushnumber(L, (double)qdp_buffer_version(bind_check_buffer(L, 1)));
    return 2;
}

BIND_FUNCTION(buffer_version) {
    lua_pushnumber(L, (double)qdp_buffer_version(bind_check_buffer(L, 1)));
    return 1;
}

/* (options) -> a stamp. Kept states serve a pullback only if its stamp is that of their call. A
 * graph may run at any time or never, so both must be in one graph or in none. And the states pass
 * on a bad row only until it is raised, while making them again finds it again. */
BIND_FUNCTION(stamp_of_states) {
    lua_settop(L, 1);
    lua_pushfstring(L, "%f %f", (double)qdp_capture_number(bind_stream_option(L, 1)),
                    (double)qdp_bad_rows_raised());
    return 1;
}

/* (encoder, x, options) -> a buffer in which to keep the states of x, or nothing where that would
 * not pay or memory is short */
BIND_FUNCTION(room_for_states) {
    enum { SHARE_OF_FREE_MEMORY = 8 };
    lua_settop(L, 3);
    const qdp_encoder *encoder = bind_encoder_for_data(L, 1, 2);
    const qdp_encoder_config *config = qdp_encoder_get_config(encoder);
    qdp_shape shape = {.ndim = 2};
    qdp_rows_of(config->kind, qdp_buffer_layout(bind_check_buffer(L, 2))->shape, &shape.dims[0],
                &shape.dims[1]);
    if (!qdp_worth_keeping_states(encoder, shape.dims[0])) return 0;
    shape.dims[1] = (int64_t)1 << config->qubits;
    const double bytes =
        (double)(shape.dims[0] * shape.dims[1]) * (double)qdp_dtype_size(config->dtype);
    if (qdp_free_bytes_for(config->device, bytes) < SHARE_OF_FREE_MEMORY * bytes) return 0;
    qdp_stream *stream = bind_stream_option(L, 3);
    qdp_buffer **slot = bind_new_buffer(L);
    BIND_ALLOCATE(
        L, config->device,
        qdp_buffer_empty(config->device, config->dtype, shape, false, stream, slot, &err));
    return 1;
}

/* A pullback pairs the columns of two sets by position, where the matrix pairs them by name. */
static void check_column_order(lua_State *L, int x_index, int y_index) {
    qdp_buffer **ordered = bind_new_buffer(L), *x = bind_check_buffer(L, x_index);
    BIND_CALL(L,
              qdp_buffer_ordered_like(x, "x", bind_check_buffer(L, y_index), "y", ordered, &err));
    if (*ordered != x)
        bind_error(L, "a pullback needs the columns of x and y in one order: open both with the "
                      "same `columns`");
    bind_drop(L, lua_gettop(L));
}

/* The first five arguments are those of native.measure, where the kind may also be "states" or
 * "gram". HOW holds the pullback's own options, and OUT its `out`. */
enum { KIND = 1, ENCODER, X, WHAT, OPTIONS, Y, COTANGENT, HOW, OUT, KEPT_STATES };

static qdp_buffer *buffer_option(lua_State *L, int index, const char *name) {
    return bind_push_option(L, index, name) ? bind_check_buffer(L, -1) : NULL;
}

/* Gives the gradients of the weights, x and y. With no cotangent it only checks that they exist. */
BIND_FUNCTION(pullback) {
    lua_settop(L, KEPT_STATES);
    luaL_checkstack(L, 2 * LUA_MINSTACK, "a pullback");
    const char *kind = bind_check_string(L, KIND, "the kind");
    qdp_encoder *encoder = bind_with_weights(L, bind_encoder_for_data(L, ENCODER, X), OPTIONS);
    qdp_result result = {0};
    qdp_measurement measurement;
    if (strcmp(kind, "gram") == 0) {
        result.gram =
            &((const qdp_gram_job *)bind_read_options(L, OPTIONS, &qdp_gram_option_table))->matrix;
    } else if (strcmp(kind, "states") != 0) {
        measurement = bind_read_measurement(L);
        result.measurement = &measurement;
    }
    if (lua_isnil(L, COTANGENT)) {
        BIND_CALL(L, qdp_check_differentiable(encoder, &result, &err));
        if (!lua_isnil(L, Y)) check_column_order(L, X, Y);
        bind_end_weights(L);
        return 0;
    }
    bind_check_data(L, COTANGENT);
    qdp_buffer **slots[] = {bind_new_buffer(L), bind_new_buffer(L), bind_new_buffer(L)};
    const int last = lua_gettop(L);
    const bool wants_x = bind_boolean_option(L, HOW, "x", true);
    const qdp_pullback_options options = {
        bind_stream_option(L, HOW),
        {buffer_option(L, OUT, "weights"), buffer_option(L, OUT, "x"), buffer_option(L, OUT, "y")},
        .skip_weights = !bind_boolean_option(L, HOW, "weights", true),
        .skip_x = !wants_x,
        .skip_y = !bind_boolean_option(L, HOW, "y", wants_x)};
    result.x = bind_check_buffer(L, X);
    result.y = lua_isnil(L, Y) ? NULL : bind_check_buffer(L, Y);
    result.states = lua_isnil(L, KEPT_STATES) ? NULL : bind_check_buffer(L, KEPT_STATES);
    qdp_buffer *cotangent = bind_check_buffer(L, COTANGENT);
    qdp_gradients gradients;
    BIND_ALLOCATE(L, qdp_encoder_get_config(encoder)->device,
                  qdp_pullback(encoder, &result, cotangent, &options, &gradients, &err));
    *slots[0] = gradients.weights, *slots[1] = gradients.x, *slots[2] = gradients.y;
    bind_end_weights(L);
    for (int i = 0; i < 3; i++) {
        if (*slots[i]) lua_pushvalue(L, last - 2 + i);
        else lua_pushnil(L);
    }
    return 3;
}
