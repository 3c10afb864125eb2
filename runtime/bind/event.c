/* Lua's Event. */
#include "bind/bind.h"

static void release_event(void *event) { qdp_event_release(event); }
const bind_type bind_event_type = {"Event", "closed", release_event};

static qdp_event *check_event(lua_State *L, int index) {
    return bind_check(L, index, &bind_event_type);
}

static int event_device(lua_State *L) {
    bind_push_device(L, qdp_event_device(check_event(L, 1)));
    return 1;
}

static int event_done(lua_State *L) {
    bool done = false;
    BIND_CALL(L, qdp_event_done(check_event(L, 1), &done, &err));
    lua_pushboolean(L, done);
    return 1;
}

static int event_synchronize(lua_State *L) {
    BIND_CALL(L, qdp_event_synchronize(check_event(L, 1), &err));
    return 0;
}

static int event_elapsed(lua_State *L) {
    qdp_event *start = check_event(L, 1);
    qdp_event *stop = check_event(L, 2);
    double milliseconds = 0;
    BIND_CALL(L, qdp_event_elapsed(start, stop, &milliseconds, &err));
    lua_pushnumber(L, milliseconds);
    return 1;
}

static int event_close(lua_State *L) { return bind_close(L, &bind_event_type); }

static int event_tostring(lua_State *L) {
    if (!bind_is_open(L, 1, &bind_event_type)) lua_pushliteral(L, "Event (closed)");
    else {
        qdp_event *event = check_event(L, 1);
        lua_pushfstring(L, "Event %p on %s", event, qdp_device_name(qdp_event_device(event)));
    }
    return 1;
}

BIND_MODULE(event) {
    static const luaL_Reg methods[] = {
        {"done", event_done},   {"synchronize", event_synchronize}, {"elapsed", event_elapsed},
        {"close", event_close}, {"__tostring", event_tostring},     {NULL, NULL},
    };
    static const luaL_Reg fields[] = {{"device", event_device}, {NULL, NULL}};
    bind_define(L, &bind_event_type, methods, fields);
}
