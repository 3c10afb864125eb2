/* Raising errors at the user's line, and turning them back into a status. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/errors.h"
#include "base/printable.h"
#include "embed/state.h"

/* Scripts see errors as strings. The registry keeps the string that bind_raise last raised, so that
 * its status and cause can be given back when the same value is caught. */
#define RAISED_KEY "qdp.raised"

/* Pushes "file:line: " of the nearest caller outside the Lua library, or "". */
static void push_where(lua_State *L) {
    lua_Debug frame;
    for (int level = 0; lua_getstack(L, level, &frame); level++) {
        lua_getinfo(L, "Sl", &frame);
        const bool ours = !strncmp(frame.source, BIND_LIBRARY_CHUNK, strlen(BIND_LIBRARY_CHUNK));
        if (ours || frame.currentline <= 0) continue;
        /* short_src cuts a long path, and an editor could not open what is left. */
        const char *file = frame.source[0] == '@' ? frame.source + 1 : frame.short_src;
        lua_pushfstring(L, "%s:%d: ", file, frame.currentline);
        return;
    }
    lua_pushliteral(L, "");
}

static void push_message(lua_State *L, const char *text) {
    luaL_checkstack(L, 2, text);
    push_where(L);
    lua_pushstring(L, text);
    lua_concat(L, 2);
}

static _Noreturn void raise_top(lua_State *L) {
    lua_error(L);
    abort();
}

void bind_error(lua_State *L, const char *format, ...) {
    qdp_error err;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(err.text, sizeof err.text, format, arguments);
    va_end(arguments);
    push_message(L, err.text);
    raise_top(L);
}

void bind_raise(lua_State *L, qdp_status status, const qdp_error *err) {
    bind_state *state = bind_state_of(L);
    state->raised = *err;
    state->raised.status = status;
    if (status == QDP_EINTERRUPT) bind_note_interrupt(L);
    push_message(L, err->text);
    lua_pushvalue(L, -1);
    lua_setfield(L, LUA_REGISTRYINDEX, RAISED_KEY);
    raise_top(L);
}

static bool was_raised(lua_State *L, int index) {
    lua_getfield(L, LUA_REGISTRYINDEX, RAISED_KEY);
    const bool same = !lua_isnil(L, -1) && lua_rawequal(L, index, -1);
    lua_pop(L, 1);
    return same;
}

qdp_status bind_protected(lua_State *L, lua_CFunction body, void *context, qdp_error *err) {
    const int outcome = lua_cpcall(L, body, context);
    if (outcome == 0) return QDP_OK;
    qdp_error caught = bind_state_of(L)->raised;
    if (lua_type(L, -1) != LUA_TSTRING)
        qdp_fail(&caught, QDP_EINVAL, "the script raised a %s value", luaL_typename(L, -1));
    else if (!was_raised(L, lua_gettop(L)))
        qdp_fail(&caught, QDP_EINVAL, "%s", lua_tostring(L, -1));
    else (void)snprintf(caught.text, sizeof caught.text, "%s", lua_tostring(L, -1));
    qdp_remove_controls(caught.text);
    lua_pop(L, 1);
    if (outcome == LUA_ERRMEM) caught.status = QDP_ENOMEM;
    return qdp_fail_again(err, &caught);
}

const char *bind_describe(lua_State *L, int index) {
    enum { LONGEST = 40 };
    char text[LONGEST + 8];
    switch (lua_type(L, index)) {
    case LUA_TNONE:
    case LUA_TNIL: return lua_pushfstring(L, "nil");
    case LUA_TBOOLEAN: return lua_pushfstring(L, lua_toboolean(L, index) ? "true" : "false");
    case LUA_TNUMBER: return lua_pushfstring(L, "%f", lua_tonumber(L, index));
    case LUA_TSTRING:
        (void)snprintf(text, sizeof text, "\"%.*s%s\"", LONGEST, lua_tostring(L, index),
                       lua_objlen(L, index) > LONGEST ? "..." : "");
        return lua_pushfstring(L, "%s", text);
    default: {
        const char *name = bind_type_name(L, index);
        return lua_pushfstring(L, "%s %s", strchr("AEIO", name[0]) ? "an" : "a", name);
    }
    }
}

void bind_wrong_value(lua_State *L, int index, const char *what, const char *expected) {
    bind_error(L, "%s must be %s, not %s", what, expected, bind_describe(L, index));
}

BIND_FUNCTION(where) {
    push_where(L);
    return 1;
}

/* native.reworded(problem, message) returns `message`, which takes over the problem's cause. */
BIND_FUNCTION(reworded) {
    lua_settop(L, 2);
    if (!was_raised(L, 1)) return 1;
    lua_pushvalue(L, 2);
    lua_setfield(L, LUA_REGISTRYINDEX, RAISED_KEY);
    return 1;
}

/* native.data_fault(problem) gives whether the data caused an error, and its bad row if any. */
BIND_FUNCTION(data_fault) {
    const qdp_error *raised = &bind_state_of(L)->raised;
    const bool from_data = was_raised(L, 1) && raised->status == QDP_EDATA;
    lua_pushboolean(L, from_data);
    if (!from_data || raised->cause != QDP_CAUSE_BAD_ROW) return 1;
    lua_pushnumber(L, (lua_Number)raised->row + 1);
    return 2;
}

BIND_FUNCTION(describe) {
    bind_describe(L, 1);
    return 1;
}
