/* Checks of plain arguments and of tables of options. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/seed.h"
#include "embed/state.h"

double bind_check_number(lua_State *L, int index, const char *what) {
    if (lua_type(L, index) != LUA_TNUMBER) bind_wrong_value(L, index, what, "a number");
    return lua_tonumber(L, index);
}

int64_t bind_check_integer(lua_State *L, int index, const char *what, int64_t least, int64_t most) {
    const double value = lua_type(L, index) == LUA_TNUMBER ? lua_tonumber(L, index) : NAN;
    if (value != floor(value)) bind_wrong_value(L, index, what, "a whole number");
    if (value >= (double)least && value <= (double)most && value < 0x1p63) return (int64_t)value;
    char range[64];
    if (most >= BIND_MAX_INTEGER && value < (double)least)
        (void)snprintf(range, sizeof range, "at least %" PRId64, least);
    else (void)snprintf(range, sizeof range, "from %" PRId64 " to %" PRId64, least, most);
    bind_wrong_value(L, index, what, range);
}

const char *bind_check_string(lua_State *L, int index, const char *what) {
    if (lua_type(L, index) != LUA_TSTRING) bind_wrong_value(L, index, what, "a string");
    size_t size = 0;
    const char *text = lua_tolstring(L, index, &size);
    if (strlen(text) != size) bind_error(L, "%s must not hold a zero byte", what);
    return text;
}

uintptr_t bind_check_address(lua_State *L, int index, const char *what) {
    if (lua_islightuserdata(L, index)) return (uintptr_t)lua_touserdata(L, index);
    if (strcmp(luaL_typename(L, index), "cdata") != 0)
        return (uintptr_t)bind_check_integer(L, index, what, 0, BIND_MAX_INTEGER);
    bind_push_library(L, "qdp.exchange", "address"); /* only the FFI can look inside a cdata */
    lua_pushvalue(L, index);
    lua_call(L, 1, 1);
    const int64_t address = bind_check_integer(L, -1, what, 0, BIND_MAX_INTEGER);
    lua_pop(L, 1);
    return (uintptr_t)address;
}

int bind_check_list(lua_State *L, int index, const char *what, const char *expected) {
    if (!lua_istable(L, index)) bind_wrong_value(L, index, what, expected);
    int count = 0;
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) count++;
    return count;
}

qdp_dtype bind_check_dtype(lua_State *L, int index) {
    const char *name = bind_check_string(L, index, "the dtype");
    qdp_dtype dtype = QDP_FLOAT64;
    BIND_CALL(L, qdp_dtype_parse(name, &dtype, &err));
    return dtype;
}

static int64_t check_size(lua_State *L, int index) {
    if (lua_type(L, index) == LUA_TNUMBER && lua_tonumber(L, index) == -1) return -1;
    return bind_check_integer(L, index, "a size in a shape", 0, INT64_MAX);
}

qdp_shape bind_check_shape(lua_State *L, int index) {
    if (lua_type(L, index) == LUA_TNUMBER) return (qdp_shape){1, {check_size(L, index)}};
    if (!lua_istable(L, index)) bind_wrong_value(L, index, "a shape", "a list of sizes");
    const size_t axes = lua_objlen(L, index);
    if (axes < 1 || axes > QDP_MAX_DIMS)
        bind_error(L, "a shape must have 1 to %d sizes, not %zu", QDP_MAX_DIMS, axes);
    qdp_shape shape = {.ndim = (int)axes};
    for (int axis = 0; axis < shape.ndim; axis++) {
        lua_rawgeti(L, index, axis + 1);
        shape.dims[axis] = check_size(L, -1);
        lua_pop(L, 1);
    }
    return shape;
}

void bind_push_integers(lua_State *L, const int64_t *values, int64_t count, int64_t offset) {
    if (count > INT32_MAX) bind_error(L, "a Lua list cannot hold that many rows");
    lua_createtable(L, (int)count, 0);
    for (int i = 0; i < count; i++) {
        lua_pushnumber(L, (double)((values ? values[i] : i) + offset));
        lua_rawseti(L, -2, i + 1);
    }
}

void bind_set_number(lua_State *L, const char *field, double value) {
    lua_pushnumber(L, value);
    lua_setfield(L, -2, field);
}

void bind_set_string(lua_State *L, const char *field, const char *value) {
    lua_pushstring(L, value);
    lua_setfield(L, -2, field);
}

static bool has_options(lua_State *L, int index) {
    if (lua_isnoneornil(L, index)) return false;
    if (!lua_istable(L, index)) bind_wrong_value(L, index, "the options", "a table");
    return true;
}

static bool is_among(const char *name, const char *const *names) {
    for (; *names; names++)
        if (strcmp(name, *names) == 0) return true;
    return false;
}

/* The key is on top of the stack. */
static _Noreturn void refuse_option(lua_State *L, const char *const *names) {
    if (lua_type(L, -1) == LUA_TNUMBER)
        bind_error(L, "the options are a list; if it is the labels from qdp.load, put that call in "
                      "parentheses");
    const char *nearest =
        lua_type(L, -1) == LUA_TSTRING ? bind_nearest(lua_tostring(L, -1), names) : NULL;
    const char *key = bind_describe(L, -1);
    if (nearest) bind_error(L, "unknown option %s; did you mean \"%s\"?", key, nearest);
    const char *known = names[0];
    for (names++; *names; names++) known = lua_pushfstring(L, "%s, %s", known, *names);
    bind_error(L, "unknown option %s; expected one of: %s", key, known);
}

void bind_allow_options(lua_State *L, int index, const char *const *names) {
    if (!has_options(L, index)) return;
    for (lua_pushnil(L); lua_next(L, index);) {
        lua_pop(L, 1);
        if (lua_type(L, -1) != LUA_TSTRING || !is_among(lua_tostring(L, -1), names))
            refuse_option(L, names);
    }
}

bool bind_push_option(lua_State *L, int index, const char *name) {
    if (!has_options(L, index)) return false;
    /* Unlike lua_pushstring, a walk over the keys cannot start the collector. */
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
        if (lua_type(L, -2) == LUA_TSTRING && strcmp(lua_tostring(L, -2), name) == 0) {
            lua_remove(L, -2);
            return true;
        }
    }
    return false;
}

typedef struct {
    char text[64];
} option_text;

static option_text name_option(const char *name) {
    option_text what;
    (void)snprintf(what.text, sizeof what.text, "option \"%s\"", name);
    return what;
}

double bind_number_option(lua_State *L, int index, const char *name, double otherwise) {
    if (!bind_push_option(L, index, name)) return otherwise;
    const double value = bind_check_number(L, -1, name_option(name).text);
    lua_pop(L, 1);
    return value;
}

int64_t bind_integer_option(lua_State *L, int index, const char *name, int64_t least, int64_t most,
                            int64_t otherwise) {
    if (!bind_push_option(L, index, name)) return otherwise;
    const int64_t value = bind_check_integer(L, -1, name_option(name).text, least, most);
    lua_pop(L, 1);
    return value;
}

bool bind_boolean_option(lua_State *L, int index, const char *name, bool otherwise) {
    if (!bind_push_option(L, index, name)) return otherwise;
    if (!lua_isboolean(L, -1)) bind_wrong_value(L, -1, name_option(name).text, "true or false");
    const bool value = lua_toboolean(L, -1);
    lua_pop(L, 1);
    return value;
}

const char *bind_string_option(lua_State *L, int index, const char *name, const char *otherwise) {
    if (!bind_push_option(L, index, name)) return otherwise;
    const char *value = bind_check_string(L, -1, name_option(name).text);
    lua_pop(L, 1); /* the table keeps the string alive */
    return value;
}

uint64_t bind_seed_option(lua_State *L, int index) {
    const int64_t given = bind_integer_option(L, index, "seed", 0, BIND_MAX_INTEGER, -1);
    return given >= 0 ? (uint64_t)given : qdp_fresh_seed();
}
