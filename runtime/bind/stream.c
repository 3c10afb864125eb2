/* Lua's Stream. Its :capture is in graph.c. */
#include "bind/bind.h"

static void release_stream(void *stream) { qdp_stream_release(stream); }
const bind_type bind_stream_type = {"Stream", "closed", release_stream};

qdp_stream *bind_check_stream(lua_State *L, int index) {
    return bind_check(L, index, &bind_stream_type);
}

void bind_push_stream(lua_State *L, qdp_stream *stream) {
    qdp_stream **slot = (qdp_stream **)bind_new(L, &bind_stream_type);
    *slot = qdp_stream_retain(stream);
}

BIND_FIELD(bind_stream_type, device) {
    bind_push_device(L, qdp_stream_device(bind_check_stream(L, 1)));
    return 1;
}

BIND_FIELD(bind_stream_type, handle) {
    lua_pushnumber(L, (double)qdp_stream_handle(bind_check_stream(L, 1))); /* below 2^53 */
    return 1;
}

BIND_METHOD(bind_stream_type, wait) {
    qdp_stream *stream = bind_check_stream(L, 1);
    if (bind_is(L, 2, &bind_event_type))
        BIND_CALL(L, qdp_stream_wait_event(stream, bind_check(L, 2, &bind_event_type), &err));
    else if (bind_is(L, 2, &bind_stream_type))
        BIND_CALL(L, qdp_stream_wait_stream(stream, bind_check_stream(L, 2), &err));
    else bind_wrong_value(L, 2, "what a stream waits for", "an Event or a Stream");
    lua_settop(L, 1);
    return 1;
}

BIND_METHOD(bind_stream_type, record) {
    lua_settop(L, 2);
    if (lua_isnil(L, 2)) {
        qdp_event **event = (qdp_event **)bind_new(L, &bind_event_type);
        qdp_device *device = qdp_stream_device(bind_check_stream(L, 1));
        BIND_CALL(L, qdp_event_open(device, false, event, &err));
        lua_replace(L, 2);
    }
    qdp_stream *stream = bind_check_stream(L, 1);
    BIND_CALL(L, qdp_stream_record(stream, bind_check(L, 2, &bind_event_type), &err));
    return 1;
}

BIND_METHOD(bind_stream_type, done) {
    bool done = false;
    BIND_CALL(L, qdp_stream_done(bind_check_stream(L, 1), &done, &err));
    lua_pushboolean(L, done);
    return 1;
}

BIND_METHOD(bind_stream_type, synchronize) {
    BIND_CALL(L, qdp_stream_synchronize(bind_check_stream(L, 1), &err));
    return 0;
}

BIND_METHOD(bind_stream_type, delay) {
    qdp_stream *stream = bind_check_stream(L, 1);
    const double milliseconds = bind_check_number(L, 2, "the delay");
    BIND_CALL(L, qdp_stream_delay(stream, milliseconds, &err));
    lua_settop(L, 1);
    return 1;
}

BIND_METHOD(bind_stream_type, close) { return bind_close(L, &bind_stream_type); }

BIND_METHOD(bind_stream_type, __tostring) {
    if (!bind_is_open(L, 1, &bind_stream_type)) lua_pushliteral(L, "Stream (closed)");
    else {
        const qdp_stream *stream = bind_check_stream(L, 1);
        lua_pushfstring(L, "Stream %p on %s", stream, qdp_device_name(qdp_stream_device(stream)));
    }
    return 1;
}
