/* Turns Lua values into JSON and back, through Jansson. lua/qdp/json.lua wraps these functions. */
#include <jansson.h>
#include <math.h>
#include <stdlib.h>

#include "embed/binding.h"

static void release_json(void *value) { json_decref(value); }
static const bind_type json_value_type = {"JSON", "freed", release_json};

/* Both functions take json.null and the metatable of json.array as these arguments. */
enum { NULL_VALUE = 2, ARRAY_METATABLE = 3 };
enum { MOST_DEPTH = 200 };

/* The recursion is bounded, because Jansson limits the depth of what it parses. */
static void push_value(lua_State *L, json_t *value) {
    luaL_checkstack(L, 3, "JSON nested too deeply");
    if (json_is_object(value)) {
        lua_newtable(L);
        for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at)) {
            push_value(L, json_object_iter_value(at));
            lua_setfield(L, -2, json_object_iter_key(at));
        }
    } else if (json_is_array(value)) {
        const int count = (int)json_array_size(value);
        lua_createtable(L, count, 0);
        for (int i = 0; i < count; i++) {
            push_value(L, json_array_get(value, (size_t)i));
            lua_rawseti(L, -2, i + 1);
        }
        if (count == 0) {
            lua_pushvalue(L, ARRAY_METATABLE);
            lua_setmetatable(L, -2);
        }
    } else if (json_is_string(value)) {
        lua_pushlstring(L, json_string_value(value), json_string_length(value));
    } else if (json_is_number(value)) {
        lua_pushnumber(L, json_number_value(value));
    } else if (json_is_boolean(value)) {
        lua_pushboolean(L, json_is_true(value));
    } else {
        lua_pushvalue(L, NULL_VALUE);
    }
}

/* native.json_decode(text, null, metatable of empty arrays) */
BIND_FUNCTION(json_decode) {
    if (lua_type(L, 1) != LUA_TSTRING) bind_wrong_value(L, 1, "JSON text", "a string");
    luaL_checktype(L, ARRAY_METATABLE, LUA_TTABLE);
    size_t size = 0;
    const char *text = lua_tolstring(L, 1, &size);
    json_t **root = (json_t **)bind_new(L, &json_value_type);
    json_error_t why;
    *root =
        json_loadb(text, size, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &why);
    if (!*root) bind_error(L, "not JSON: %s (line %d, column %d)", why.text, why.line, why.column);
    push_value(L, *root);
    bind_drop(L, -2);
    return 1;
}

/* A list has the keys 1 to n and no others. An empty table is one only if json.array marked it. */
static bool is_list(lua_State *L, int index) {
    int count = 0;
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 2)) {
        lua_rawgeti(L, index, ++count);
        if (!lua_isnil(L, -1)) continue;
        lua_pop(L, 3);
        return false;
    }
    if (count > 0 || !lua_getmetatable(L, index)) return count > 0;
    const bool marked = lua_rawequal(L, -1, ARRAY_METATABLE);
    lua_pop(L, 1);
    return marked;
}

/* Returns the string at `index` as UTF-8, which a file's name need not be. It pushes that text. */
static const char *push_text(lua_State *L, int index, size_t *size) {
    bind_push_library(L, "qdp.native", "to_utf8");
    lua_pushvalue(L, index);
    lua_call(L, 1, 1);
    return lua_tolstring(L, -1, size);
}

/* Returns the JSON value for the Lua value at `index`, where a table becomes an empty container. */
static json_t *new_value(lua_State *L, int index) {
    if (lua_isnil(L, index) || lua_rawequal(L, index, NULL_VALUE)) return json_null();
    if (lua_isboolean(L, index)) return json_boolean(lua_toboolean(L, index));
    if (lua_istable(L, index)) return is_list(L, index) ? json_array() : json_object();
    if (lua_type(L, index) == LUA_TSTRING) {
        size_t size = 0;
        const char *text = push_text(L, index, &size);
        return json_stringn(text, size);
    }
    if (lua_type(L, index) != LUA_TNUMBER)
        bind_error(L, "JSON cannot hold %s", bind_describe(L, index));
    const double number = lua_tonumber(L, index);
    if (!isfinite(number)) bind_error(L, "JSON cannot hold the number %s", bind_describe(L, index));
    const bool whole =
        fabs(number) < 1e15 && number == trunc(number) && !(number == 0 && signbit(number));
    return whole ? json_integer((json_int_t)number) : json_real(number);
}

/* Adds the Lua value at `index` to an array, or under `key` to an object. Each container joins its
 * parent before it is filled, so that the root owns everything if an error is raised. */
static void add_value(lua_State *L, int index, json_t *parent, const char *key, int depth) {
    if (depth > MOST_DEPTH) bind_error(L, "JSON cannot hold a table that holds itself");
    luaL_checkstack(L, 8, "JSON nested too deeply");
    const int top = lua_gettop(L);
    json_t *value = new_value(L, index);
    if ((key ? json_object_set_new(parent, key, value) : json_array_append_new(parent, value)) != 0)
        bind_error(L, "no host memory to write JSON");
    lua_settop(L, top);
    for (int i = 1; json_is_array(value) && i <= (int)lua_objlen(L, index); i++) {
        lua_rawgeti(L, index, i);
        add_value(L, top + 1, value, NULL, depth + 1);
        lua_settop(L, top);
    }
    if (!json_is_object(value)) return;
    for (lua_pushnil(L); lua_next(L, index); lua_settop(L, top + 1)) {
        bind_check_string(L, top + 1, "a key in JSON");
        add_value(L, top + 2, value, push_text(L, top + 1, NULL), depth + 1);
    }
}

/* native.json_encode(value, null, metatable of empty arrays, indent) */
BIND_FUNCTION(json_encode) {
    const size_t layout = lua_toboolean(L, 4) ? JSON_INDENT(2) : JSON_COMPACT;
    json_t **root = (json_t **)bind_new(L, &json_value_type);
    char **text = (char **)bind_new_malloced(L);
    *root = json_array();
    add_value(L, 1, *root, NULL, 1);
    *text = json_dumps(json_array_get(*root, 0), layout | JSON_SORT_KEYS | JSON_ENCODE_ANY);
    json_array_clear(*root); /* the collector cannot see how much memory this holds */
    if (!*text) bind_error(L, "no host memory to write JSON");
    lua_pushstring(L, *text);
    free(*text);
    *text = NULL;
    return 1;
}
