/* Userdata that own one handle of the core. */
#include <stdlib.h>
#include <string.h>

#include "embed/state.h"

typedef struct {
    void *handle; /* first, so that the userdata is the slot */
    const bind_type *type;
    bool ended;
} box;

/* This tests the userdata's own bytes, since a script can give our metatable to anything. */
static box *test_box(lua_State *L, int index, const bind_type *type) {
    if (lua_type(L, index) != LUA_TUSERDATA || lua_objlen(L, index) != sizeof(box)) return NULL;
    box *found = lua_touserdata(L, index);
    return found->type == type ? found : NULL;
}

static void push_metatable(lua_State *L, const bind_type *type);

/* Pushes native.types[type->name][part]. */
static void push_part(lua_State *L, const bind_type *type, const char *part) {
    const char *const path[] = {"types", type->name, part};
    bind_push_native(L);
    for (int i = 0; i < 3; i++) {
        lua_getfield(L, -1, path[i]);
        lua_remove(L, -2);
    }
}

/* The name of the running method, if it was called as `buffer.rows(1, 2)`; else NULL. */
static const char *called_with_dot(lua_State *L, const bind_type *type) {
    lua_Debug call;
    if (!lua_getstack(L, 0, &call) || !lua_getinfo(L, "nf", &call)) return NULL;
    const lua_CFunction running = lua_tocfunction(L, -1);
    lua_pop(L, 1);
    if (!call.name || strcmp(call.namewhat, "field") != 0) return NULL;
    push_metatable(L, type); /* makes the type, if nothing has used it yet */
    push_part(L, type, "methods");
    lua_getfield(L, -1, call.name);
    const bool is_method = lua_tocfunction(L, -1) == running;
    lua_pop(L, 3);
    return is_method ? call.name : NULL;
}

static box *check_box(lua_State *L, int index, const bind_type *type) {
    box *found = test_box(L, index, type);
    if (found) return found;
    const char *method = index == 1 ? called_with_dot(L, type) : NULL;
    const char *given = bind_describe(L, index);
    bind_error(L, "expected %s %s, not %s%s", strchr("AEIO", type->name[0]) ? "an" : "a",
               type->name, given,
               method ? lua_pushfstring(L, "; write :%s(...), with a colon", method) : "");
}

static void release(box *owner) {
    void *handle = owner->handle;
    owner->handle = NULL; /* first, since a producer's deleter may come back into Lua */
    if (handle && owner->type->release) owner->type->release(handle);
}

bool bind_is(lua_State *L, int index, const bind_type *type) {
    return test_box(L, index, type) != NULL;
}

bool bind_is_open(lua_State *L, int index, const bind_type *type) {
    const box *owner = check_box(L, index, type);
    return owner->handle && !owner->ended;
}

void *bind_check(lua_State *L, int index, const bind_type *type) {
    const box *owner = check_box(L, index, type);
    if (!owner->handle || owner->ended)
        bind_error(L, "the %s has been %s", type->name, type->ended);
    return owner->handle;
}

int bind_close(lua_State *L, const bind_type *type) {
    box *owner = check_box(L, 1, type);
    owner->ended = true;
    /* A script's finalizer may close what the binding below it is using. __gc releases that. */
    if (!bind_state_of(L)->collecting) release(owner);
    return 0;
}

void bind_drop(lua_State *L, int index) { release(lua_touserdata(L, index)); }

const char *bind_type_name(lua_State *L, int index) {
    const char *name = luaL_typename(L, index);
    if (lua_type(L, index) == LUA_TUSERDATA && luaL_getmetafield(L, index, "__name")) {
        if (lua_type(L, -1) == LUA_TSTRING) name = lua_tostring(L, -1);
        lua_pop(L, 1);
    }
    return name;
}

/* The upvalue is the type. */
static int box_gc(lua_State *L) {
    const bind_type *type = lua_touserdata(L, lua_upvalueindex(1));
    box *owner = check_box(L, 1, type);
    if (type->release) release(owner);
    return 0;
}

/* A type may have a metamethod `__indexed`, which raises advice for `value[1]`. */
static void refuse_number(lua_State *L) {
    const int arguments = lua_gettop(L);
    if (lua_type(L, 2) != LUA_TNUMBER || !luaL_getmetafield(L, 1, "__indexed")) return;
    lua_insert(L, 1);
    lua_call(L, arguments, 0);
}

/* The upvalues are the methods and the fields. */
static int box_index(lua_State *L) {
    lua_settop(L, 2);
    refuse_number(L);
    lua_pushvalue(L, 2);
    lua_rawget(L, lua_upvalueindex(1));
    if (!lua_isnil(L, -1)) return 1;
    lua_pushvalue(L, 2);
    lua_rawget(L, lua_upvalueindex(2));
    if (lua_isnil(L, -1)) return 1;
    lua_pushvalue(L, 1);
    lua_call(L, 1, 1);
    return 1;
}

static int box_newindex(lua_State *L) {
    refuse_number(L);
    bind_error(L, "cannot set %s of %s", bind_describe(L, 2), bind_describe(L, 1));
}

/* Puts { methods, fields, metatable } of a new type into native.types, and pushes the metatable. */
static void push_new_type(lua_State *L, const bind_type *type) {
    luaL_checkstack(L, LUA_MINSTACK, type->name);
    lua_newtable(L);
    const int parts = lua_gettop(L), metatable = parts + 1;
    lua_newtable(L);
    bind_set_string(L, "__name", type->name);
    lua_pushlightuserdata(L, (void *)type);
    lua_pushcclosure(L, box_gc, 1);
    lua_setfield(L, metatable, "__gc");
    lua_pushcfunction(L, box_newindex);
    lua_setfield(L, metatable, "__newindex");

    lua_newtable(L);
    lua_pushvalue(L, -1);
    lua_setfield(L, parts, "methods");
    lua_newtable(L);
    lua_pushvalue(L, -1);
    lua_setfield(L, parts, "fields");
    lua_pushcclosure(L, box_index, 2);
    lua_setfield(L, metatable, "__index");

    lua_pushlightuserdata(L, (void *)type);
    lua_pushvalue(L, metatable);
    lua_rawset(L, LUA_REGISTRYINDEX);
    lua_pushvalue(L, metatable);
    lua_setfield(L, parts, "metatable");
    bind_push_native(L);
    lua_getfield(L, -1, "types");
    lua_pushvalue(L, parts);
    lua_setfield(L, -2, type->name);
    lua_pop(L, 2);
    lua_remove(L, parts);
}

/* The registry maps each type's address to its metatable. A type is made on first use. */
static void push_metatable(lua_State *L, const bind_type *type) {
    lua_pushlightuserdata(L, (void *)type);
    lua_rawget(L, LUA_REGISTRYINDEX);
    if (!lua_isnil(L, -1)) return;
    lua_pop(L, 1);
    push_new_type(L, type);
}

void bind_add_to_type(lua_State *L, const bind_entry *entry) {
    const bool metamethod = strncmp(entry->name, "__", 2) == 0;
    const int top = lua_gettop(L);
    push_metatable(L, entry->type);
    if (!metamethod) push_part(L, entry->type, entry->is_field ? "fields" : "methods");
    lua_pushcfunction(L, entry->function);
    lua_setfield(L, -2, entry->name);
    lua_settop(L, top);
}

void *bind_new(lua_State *L, const bind_type *type) {
    luaL_checkstack(L, 2, type->name);
    box *owner = lua_newuserdata(L, sizeof *owner);
    *owner = (box){.type = type};
    push_metatable(L, type);
    lua_setmetatable(L, -2);
    return (void *)&owner->handle;
}

static const bind_type malloced_type = {"Memory", "freed", free};

void *bind_new_malloced(lua_State *L) { return bind_new(L, &malloced_type); }

BIND_FUNCTION(type_name) {
    lua_settop(L, 1);
    lua_pushstring(L, bind_type_name(L, 1));
    return 1;
}
