/* Measurements of states and of data. lua/qdp/measure.lua gives them their public forms. */
#include <string.h>

#include "bind/bind.h"
#include "engine/method.h"

/* The arguments of native.measure. WHAT is the words under the key `words`, the qubits or the
 * shots. With an ENCODER the INPUT is data, and else it is states. */
enum { KIND = 1, ENCODER, INPUT, WHAT, OPTIONS, KEPT_STATES };

/* An encoder knows its own order. The first NULL ends a list. */
static void allow_options(lua_State *L, qdp_measurement_kind kind) {
    const bool of_states = lua_isnil(L, ENCODER);
#define OF_ALL_KINDS                                                                               \
    "stream", "out", of_states ? "order" : "weights", of_states ? NULL : "pullback",               \
        kind == QDP_SAMPLE ? NULL : "method"
    if (kind == QDP_PROBABILITIES) BIND_ALLOW_OPTIONS(L, OPTIONS, "qubits", OF_ALL_KINDS);
    else if (kind == QDP_SAMPLE)
        BIND_ALLOW_OPTIONS(L, OPTIONS, "seed", "first", "indices", OF_ALL_KINDS);
    else BIND_ALLOW_OPTIONS(L, OPTIONS, "shots", "seed", "first", "indices", OF_ALL_KINDS);
#undef OF_ALL_KINDS
}

static qdp_qubit_order order_option(lua_State *L) {
    const char *order = bind_string_option(L, OPTIONS, "order", NULL);
    if (!order) return QDP_ORDER_OF_STATES;
    if (strcmp(order, "little") == 0) return QDP_ORDER_LITTLE;
    if (strcmp(order, "big") == 0) return QDP_ORDER_BIG;
    bind_error(L, "option \"order\" must be \"little\" or \"big\", not \"%s\"", order);
}

static qdp_method method_option(lua_State *L) {
    const char *name = bind_string_option(L, OPTIONS, "method", qdp_methods[QDP_METHOD_AUTO]);
    for (int method = 0; qdp_methods[method]; method++)
        if (strcmp(name, qdp_methods[method]) == 0) return (qdp_method)method;
    bind_error(L, "option \"method\" must be \"auto\", \"states\" or \"chain\", not \"%s\"", name);
}

/* The next three leave the measurement's memory on the stack. */

static void read_qubits(lua_State *L, qdp_measurement *m) {
    m->count = bind_check_list(L, WHAT, "the qubits", "a list of numbers");
    int *qubits = bind_scratch(L, (size_t)m->count + 1, sizeof *qubits);
    for (int i = 0; i < m->count; i++) {
        lua_rawgeti(L, WHAT, i + 1);
        qubits[i] = (int)bind_check_integer(L, -1, "a qubit", 0, INT32_MAX);
        lua_pop(L, 1);
    }
    m->qubits = qubits;
}

static void read_row_numbers(lua_State *L, qdp_measurement *m) {
    m->first_row = bind_integer_option(L, OPTIONS, "first", 1, BIND_MAX_INTEGER, 1) - 1;
    if (!bind_push_option(L, OPTIONS, "indices")) return;
    const int list = lua_gettop(L);
    if (bind_push_option(L, OPTIONS, "first")) bind_error(L, "give `first` or `indices`, not both");
    m->index_count = bind_check_list(L, list, "option \"indices\"", "a list of numbers");
    int64_t *indices = bind_scratch(L, (size_t)m->index_count + 1, sizeof *indices);
    for (int i = 0; i < m->index_count; i++) {
        lua_rawgeti(L, list, i + 1);
        indices[i] = bind_check_integer(L, -1, "a row's number", 1, BIND_MAX_INTEGER) - 1;
        lua_pop(L, 1);
    }
    m->indices = indices;
}

qdp_measurement bind_read_measurement(lua_State *L) {
    static const char *const kinds[] = {"expectation", "bloch", "probabilities", "sample", NULL};
    qdp_measurement m = {.kind = (qdp_measurement_kind)luaL_checkoption(L, KIND, NULL, kinds)};
    allow_options(L, m.kind);
    if (m.kind == QDP_EXPECTATION)
        m = *(const qdp_measurement *)bind_read_options(L, WHAT, &qdp_words_option_table);
    if (m.kind == QDP_PROBABILITIES && !lua_isnil(L, WHAT)) read_qubits(L, &m);
    m.method = method_option(L);
    m.shots = m.kind == QDP_SAMPLE
                  ? bind_check_integer(L, WHAT, "the number of shots", 0, BIND_MAX_INTEGER)
                  : bind_integer_option(L, OPTIONS, "shots", 1, QDP_MOST_SHOTS, 0);
    if (m.kind == QDP_SAMPLE || m.shots) {
        read_row_numbers(L, &m);
        m.seed = bind_seed_option(L, OPTIONS);
    }
    return m;
}

BIND_FUNCTION(measure) {
    lua_settop(L, KEPT_STATES);
    bind_check_data(L, INPUT);
    qdp_encoder *encoder = lua_isnil(L, ENCODER) ? NULL : bind_encoder_for_data(L, ENCODER, INPUT);
    const qdp_measurement m = bind_read_measurement(L);
    if (encoder) encoder = bind_with_weights(L, encoder, OPTIONS);
    qdp_buffer **result = bind_new_buffer(L);
    const qdp_measure_options options = {
        bind_call_options(L, OPTIONS), order_option(L),
        lua_isnil(L, KEPT_STATES) ? NULL : bind_check_buffer(L, KEPT_STATES)};
    qdp_buffer *input = bind_check_buffer(L, INPUT);
    BIND_ALLOCATE(L, encoder ? qdp_encoder_get_config(encoder)->device : bind_device_of(input),
                  encoder ? qdp_measure_data(encoder, input, &m, &options, result, &err)
                          : qdp_measure_states(input, &m, &options, result, &err));
    bind_end_weights(L);
    return bind_result(L, OPTIONS);
}
