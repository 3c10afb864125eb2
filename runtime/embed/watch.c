/* Lets Ctrl-C stop Lua code whose host handles the signals, as Python does. */
#include <luajit.h>

#include "embed/state.h"

enum { INSTRUCTIONS_BETWEEN_CHECKS = 10000 };

static void check(lua_State *L, lua_Debug *unused) {
    (void)unused;
    qdp_error err;
    if (bind_state_of(L)->stopping || qdp_check_interrupt(&err) != QDP_OK)
        bind_raise(L, qdp_fail(&err, QDP_EINTERRUPT, "interrupted"), &err);
}

void bind_note_interrupt(lua_State *L) {
    bind_state *state = bind_state_of(L);
    /* A watched call raises again at every instruction, so that no pcall can carry on. Elsewhere a
     * hook that Ctrl-C has set would raise again in the middle of the clean-up. */
    state->stopping = state->watched;
    if (state->watched) lua_sethook(L, check, LUA_MASKCOUNT, 1);
    else lua_sethook(L, NULL, 0, 0);
}

/* `require` marks a module in package.loaded while it runs, and would refuse it for good after an
 * error. LuaJIT's mark is a number or a light userdata, depending on its version. */
static int forget_unfinished_modules(lua_State *L) {
    lua_getfield(L, LUA_REGISTRYINDEX, "_LOADED");
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
        if (lua_type(L, -1) != LUA_TNUMBER && !lua_islightuserdata(L, -1)) continue;
        lua_pushvalue(L, -2);
        lua_pushnil(L);
        lua_rawset(L, -5);
    }
    return 0;
}

qdp_status bind_watched(lua_State *L, lua_CFunction body, void *context, qdp_error *err) {
    bind_state *state = bind_state_of(L);
    state->watched = true;
    /* A compiled loop runs no hook. */
    luaJIT_setmode(L, 0, LUAJIT_MODE_ENGINE | LUAJIT_MODE_OFF);
    lua_sethook(L, check, LUA_MASKCOUNT, INSTRUCTIONS_BETWEEN_CHECKS);
    const qdp_status status = bind_protected(L, body, context, err);
    lua_sethook(L, NULL, 0, 0);
    const bool stopped = state->stopping;
    state->watched = state->stopping = false;
    if (!stopped) return status;
    (void)bind_protected(L, forget_unfinished_modules, NULL, err);
    return status == QDP_OK ? QDP_OK : qdp_fail(err, QDP_EINTERRUPT, "interrupted");
}
