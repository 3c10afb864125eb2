/* The parts of qdp.json that jansson does: parsing, and quoting strings. */
#include <jansson.h>
#include <stdlib.h>

#include "embed/binding.h"

static void release_json(void *value) { json_decref(value); }
static const bind_type json_value_type = {"JSON", "freed", release_json};

enum { NULL_VALUE = 2, ARRAY_METATABLE = 3 }; /* arguments of native_json_decode */

/* jansson limits the depth of what it parses, and so of this recursion. */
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
static int native_json_decode(lua_State *L) {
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
    json_decref(*root);
    *root = NULL;
    return 1;
}

/* native.json_quote(text): nil where the text is not UTF-8. */
static int native_json_quote(lua_State *L) {
    size_t size = 0;
    const char *text = luaL_checklstring(L, 1, &size);
    char **quoted = (char **)bind_new_malloced(L);
    json_t *value = json_stringn(text, size);
    if (value) *quoted = json_dumps(value, JSON_ENCODE_ANY);
    json_decref(value);
    lua_pushstring(L, *quoted);
    return 1;
}

BIND_MODULE(json) {
    static const luaL_Reg functions[] = {
        {"json_decode", native_json_decode},
        {"json_quote", native_json_quote},
        {NULL, NULL},
    };
    bind_functions(L, functions);
    bind_define(L, &json_value_type, NULL, NULL);
}
