/* Raising errors at the user's line, and turning them back into a status. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "embed/state.h"

void bind_push_where(lua_State *L) {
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

static _Noreturn void raise_text(lua_State *L, const char *text) {
    luaL_checkstack(L, 2, text);
    bind_push_where(L);
    lua_pushstring(L, text);
    lua_concat(L, 2);
    lua_error(L);
    abort();
}

void bind_error(lua_State *L, const char *format, ...) {
    qdp_error err;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(err.text, sizeof err.text, format, arguments);
    va_end(arguments);
    raise_text(L, err.text);
}

void bind_raise(lua_State *L, qdp_status status, const qdp_error *err) {
    bind_state *state = bind_state_of(L);
    state->raised = status;
    state->raised_error = *err;
    /* Ctrl-C also sets a hook, which would raise again in the middle of the clean-up. */
    if (status == QDP_EINTERRUPT) lua_sethook(L, NULL, 0, 0);
    raise_text(L, err->text);
}

qdp_status bind_caught(lua_State *L, qdp_error *err) {
    const bind_state *state = bind_state_of(L);
    qdp_status status = QDP_EINVAL;
    if (lua_type(L, -1) == LUA_TSTRING) {
        const char *text = lua_tostring(L, -1);
        if (state->raised != QDP_OK && strstr(text, state->raised_error.text))
            status = state->raised;
        qdp_fail(err, status, "%s", text);
    } else {
        qdp_fail(err, status, "the script raised a %s value", luaL_typename(L, -1));
    }
    lua_pop(L, 1);
    return status;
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

static int native_where(lua_State *L) {
    bind_push_where(L);
    return 1;
}

static int native_describe(lua_State *L) {
    bind_describe(L, 1);
    return 1;
}

BIND_MODULE(errors) {
    static const luaL_Reg functions[] = {
        {"where", native_where},
        {"describe", native_describe},
        {NULL, NULL},
    };
    bind_functions(L, functions);
}
