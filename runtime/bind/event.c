/* Lua's Event. */
#include "bind/bind.h"

static void release_event(void *event) { qdp_event_release(event); }
const bind_type bind_event_type = {"Event", "closed", release_event};

static qdp_event *check_event(lua_State *L, int index) {
    return bind_check(L, index, &bind_event_type);
}

BIND_FIELD(bind_event_type, device) {
    bind_push_device(L, qdp_event_device(check_event(L, 1)));
    return 1;
}

BIND_METHOD(bind_event_type, done) {
    bool done = false;
    BIND_CALL(L, qdp_event_done(check_event(L, 1), &done, &err));
    lua_pushboolean(L, done);
    return 1;
}

BIND_METHOD(bind_event_type, synchronize) {
    BIND_CALL(L, qdp_event_synchronize(check_event(L, 1), &err));
    return 0;
}

BIND_METHOD(bind_event_type, elapsed) {
    qdp_event *start = check_event(L, 1);
    qdp_event *stop = check_event(L, 2);
    double milliseconds = 0;
    BIND_CALL(L, qdp_event_elapsed(start, stop, &milliseconds, &err));
    lua_pushnumber(L, milliseconds);
    return 1;
}

BIND_METHOD(bind_event_type, close) { return bind_close(L, &bind_event_type); }

BIND_METHOD(bind_event_type, __tostring) {
    if (!bind_is_open(L, 1, &bind_event_type)) lua_pushliteral(L, "Event (closed)");
    else {
        qdp_event *event = check_event(L, 1);
        lua_pushfstring(L, "Event %p on %s", event, qdp_device_name(qdp_event_device(event)));
    }
    return 1;
}
