/* Measurements of states. lua/qdp/measure.lua has the argument forms that need Lua. */
#include <string.h>

#include "bind/bind.h"

static qdp_measure_options measure_options(lua_State *L, int index) {
    qdp_measure_options options = {.call = bind_call_options(L, index)};
    const char *order = bind_string_option(L, index, "order", NULL);
    if (order && strcmp(order, "little") == 0) options.order = QDP_ORDER_LITTLE;
    else if (order && strcmp(order, "big") == 0) options.order = QDP_ORDER_BIG;
    else if (order)
        bind_error(L, "option \"order\" must be \"little\" or \"big\", not \"%s\"", order);
    return options;
}

BIND_FUNCTION(expectation) {
    lua_settop(L, 3);
    bind_check_data(L, 1);
    const bool one = lua_type(L, 2) == LUA_TSTRING;
    const int count =
        one ? 1 : bind_check_list(L, 2, "the words", "a list such as {\"Z0\", \"X0 Z2\"}");
    const char **words = (const char **)bind_scratch(L, (size_t)count, sizeof *words);
    qdp_buffer **result = bind_new_buffer(L);
    for (int i = 0; i < count; i++) {
        if (one) lua_pushvalue(L, 2);
        else lua_rawgeti(L, 2, i + 1);
        words[i] = bind_check_string(L, -1, "a word"); /* the argument keeps it alive */
        lua_pop(L, 1);
    }
    BIND_ALLOW_OPTIONS(L, 3, "order", "stream", "out");
    const qdp_measure_options options = measure_options(L, 3);
    qdp_buffer *states = bind_check_buffer(L, 1);
    BIND_ALLOCATE(L, bind_device_of(states),
                  qdp_expectation(states, words, count, &options, result, &err));
    return bind_result(L, 3);
}

BIND_FUNCTION(bloch) {
    lua_settop(L, 2);
    bind_check_data(L, 1);
    qdp_buffer **result = bind_new_buffer(L);
    BIND_ALLOW_OPTIONS(L, 2, "order", "stream", "out");
    const qdp_measure_options options = measure_options(L, 2);
    qdp_buffer *states = bind_check_buffer(L, 1);
    BIND_ALLOCATE(L, bind_device_of(states), qdp_bloch(states, &options, result, &err));
    return bind_result(L, 2);
}

/* native.probabilities(states, qubits or nil, options) */
BIND_FUNCTION(probabilities) {
    lua_settop(L, 3);
    bind_check_data(L, 1);
    const bool all = lua_isnil(L, 2);
    const int count = all ? 0 : bind_check_list(L, 2, "the qubits", "a list of numbers");
    int *qubits = bind_scratch(L, (size_t)count + 1, sizeof *qubits);
    qdp_buffer **result = bind_new_buffer(L);
    for (int i = 0; i < count; i++) {
        lua_rawgeti(L, 2, i + 1);
        qubits[i] = (int)bind_check_integer(L, -1, "a qubit", 0, INT32_MAX);
        lua_pop(L, 1);
    }
    BIND_ALLOW_OPTIONS(L, 3, "qubits", "order", "stream", "out");
    const qdp_measure_options options = measure_options(L, 3);
    qdp_buffer *states = bind_check_buffer(L, 1);
    BIND_ALLOCATE(L, bind_device_of(states),
                  qdp_probabilities(states, all ? NULL : qubits, count, &options, result, &err));
    return bind_result(L, 3);
}

/* Gives the option `indices`, counted from 0, in memory that it leaves on the stack; or NULL. */
static const int64_t *indices_option(lua_State *L, int index, int *count) {
    if (!bind_push_option(L, index, "indices")) return NULL;
    const int list = lua_gettop(L);
    if (bind_push_option(L, index, "first")) bind_error(L, "give `first` or `indices`, not both");
    *count = bind_check_list(L, list, "option \"indices\"", "a list of numbers");
    int64_t *indices = bind_scratch(L, (size_t)*count + 1, sizeof *indices);
    for (int i = 0; i < *count; i++) {
        lua_rawgeti(L, list, i + 1);
        indices[i] = bind_check_integer(L, -1, "a row's number", 1, BIND_MAX_INTEGER) - 1;
        lua_pop(L, 1);
    }
    return indices;
}

BIND_FUNCTION(sample) {
    lua_settop(L, 3);
    bind_check_data(L, 1);
    const int64_t shots = bind_check_integer(L, 2, "the number of shots", 0, BIND_MAX_INTEGER);
    BIND_ALLOW_OPTIONS(L, 3, "seed", "first", "indices", "order", "stream", "out");
    int count = 0;
    const int64_t *indices = indices_option(L, 3, &count);
    qdp_buffer **result = bind_new_buffer(L);
    const uint64_t seed = bind_seed_option(L, 3);
    const int64_t first = bind_integer_option(L, 3, "first", 1, BIND_MAX_INTEGER, 1) - 1;
    const qdp_measure_options options = measure_options(L, 3);
    qdp_buffer *states = bind_check_buffer(L, 1);
    BIND_ALLOCATE(
        L, bind_device_of(states),
        indices ? qdp_sample_indexed(states, shots, seed, indices, count, &options, result, &err)
                : qdp_sample(states, shots, seed, first, &options, result, &err));
    return bind_result(L, 3);
}
