/* Reads the plan that lua/qdp/circuit/lower.lua made into a qdp_plan. qdp_plan_check checks it
 * later. */
#include "embed/encoders.h"

/* These read a field of the record on top of the stack. */

static double number(lua_State *L, const char *field) {
    lua_getfield(L, -1, field);
    const double value = lua_tonumber(L, -1);
    lua_pop(L, 1);
    return value + 0.0; /* never -0, so that equal plans have equal bytes */
}

static int32_t integer(lua_State *L, const char *field) { return (int32_t)number(L, field); }

static int32_t choice(lua_State *L, const char *field, const char *const *names) {
    lua_getfield(L, -1, field);
    const int32_t index = luaL_checkoption(L, -1, NULL, names);
    lua_pop(L, 1);
    return index;
}

static void push_item(lua_State *L, const char *field, int index) {
    lua_getfield(L, -1, field);
    luaL_checktype(L, -1, LUA_TTABLE);
    lua_rawgeti(L, -1, index + 1);
    lua_remove(L, -2);
}

static void read_layer(lua_State *L, void *out) {
    static const char *const kinds[] = {"matrix", "diagonal", "permutation", NULL};
    *(qdp_layer *)out =
        (qdp_layer){choice(L, "kind", kinds), integer(L, "first"), integer(L, "count")};
}

static void read_fold(lua_State *L, void *out) {
    static const char *const forms[] = {"hadamard", "real", "general", NULL};
    *(qdp_fold *)out = (qdp_fold){integer(L, "bit"), choice(L, "form", forms),
                                  integer(L, "first_gate"), integer(L, "gate_count")};
}

static void read_gate(lua_State *L, void *out) {
    static const char *const kinds[] = {"fixed", "rx", "ry", "rz", "p", NULL};
    *(qdp_gate *)out = (qdp_gate){choice(L, "kind", kinds), integer(L, "operand")};
}

static void read_matrix(lua_State *L, void *out) {
    qdp_matrix *matrix = out;
    for (int i = 0; i < 4; i++) {
        push_item(L, "re", i);
        matrix->re[i] = lua_tonumber(L, -1) + 0.0;
        lua_pop(L, 1);
        push_item(L, "im", i);
        matrix->im[i] = lua_tonumber(L, -1) + 0.0;
        lua_pop(L, 1);
    }
}

static void read_term(lua_State *L, void *out) {
    *(qdp_term *)out = (qdp_term){(uint64_t)number(L, "mask"), integer(L, "first_addend"),
                                  integer(L, "addend_count")};
}

static void read_addend(lua_State *L, void *out) {
    *(qdp_addend *)out = (qdp_addend){.angle = integer(L, "angle"), .scale = number(L, "scale")};
}

static void read_number(lua_State *L, void *out) { *(double *)out = lua_tonumber(L, -1); }

static void read_parity(lua_State *L, void *out) {
    *(uint64_t *)out = (uint64_t)lua_tonumber(L, -1);
}

static void read_angle(lua_State *L, void *out) {
    qdp_angle *angle = out;
    angle->first_op = integer(L, "first_op");
    angle->op_count = integer(L, "op_count");
    for (int i = 0; i < 2; i++) {
        push_item(L, "factors", i);
        angle->feature[i] = integer(L, "feature");
        angle->weight[i] = number(L, "weight");
        angle->shift[i] = number(L, "shift");
        lua_pop(L, 1);
    }
}

static void read_op(lua_State *L, void *out) {
    static const char *const codes[QDP_OP_COUNT + 1] = {
        "constant", "feature", "add",  "sub",  "mul",  "div", "pow", "neg",  "sin", "cos",
        "tan",      "asin",    "acos", "atan", "tanh", "exp", "log", "sqrt", "abs", NULL};
    *(qdp_op *)out = (qdp_op){choice(L, "code", codes), integer(L, "to"), integer(L, "a"),
                              integer(L, "b"), number(L, "constant")};
}

/* Leaves the array's memory on the stack. */
static const void *read_array(lua_State *L, int table, const char *field, size_t item_size,
                              void (*read_item)(lua_State *, void *), int32_t *count) {
    luaL_checkstack(L, LUA_MINSTACK, "a plan");
    lua_getfield(L, table, field);
    luaL_checktype(L, -1, LUA_TTABLE);
    *count = (int32_t)lua_objlen(L, -1);
    char *array = bind_scratch(L, (size_t)*count, item_size);
    for (int32_t i = 0; i < *count; i++) {
        lua_rawgeti(L, -2, i + 1);
        read_item(L, array + (size_t)i * item_size);
        lua_pop(L, 1);
    }
    lua_remove(L, -2);
    return array;
}

void bind_read_weights(lua_State *L, int table, qdp_encoder_config *config) {
    if (!bind_push_option(L, table, "weight_shape")) return;
    config->weight_shape = bind_check_shape(L, lua_gettop(L));
    int32_t count;
    config->weights = read_array(L, table, "weights", sizeof(double), read_number, &count);
}

qdp_plan bind_read_plan(lua_State *L, int table) {
    qdp_plan plan = {
        .qubits = (int32_t)bind_integer_option(L, table, "qubits", 1, INT32_MAX, 1),
        .width = (int32_t)bind_integer_option(L, table, "width", 1, INT32_MAX, 1),
        .bits = bind_boolean_option(L, table, "bits", false),
        .weight_count = (int32_t)bind_integer_option(L, table, "weight_count", 0, INT32_MAX, 0),
        .amplitudes = (int32_t)bind_integer_option(L, table, "amplitudes", 0, INT32_MAX, 0),
        .others_before = (int32_t)bind_integer_option(L, table, "others_before", 0, INT32_MAX, 0),
        .others_after = (int32_t)bind_integer_option(L, table, "others_after", 0, INT32_MAX, 0),
    };
#define READ(array, item)                                                                          \
    plan.array = read_array(L, table, #array, sizeof *plan.array, read_##item, &plan.item##_count)
    READ(layers, layer);
    READ(folds, fold);
    READ(gates, gate);
    READ(matrices, matrix);
    READ(terms, term);
    READ(addends, addend);
    READ(parities, parity);
    READ(angles, angle);
    READ(ops, op);
#undef READ
    plan.derived =
        read_array(L, table, "derived", sizeof *plan.derived, read_angle, &plan.derived_count);
    return plan;
}
