/* Device: one userdata for each device, so that == and table keys work. */
#include <math.h>

#include "bind/bind.h"
#include "embed/state.h"

const bind_type bind_device_type = {"Device", "closed", NULL};

qdp_device *bind_check_device(lua_State *L, int index) {
    if (bind_is(L, index, &bind_device_type)) return bind_check(L, index, &bind_device_type);
    const char *name = NULL;
    if (lua_type(L, index) == LUA_TSTRING) name = bind_check_string(L, index, "a device's name");
    else if (!lua_isnoneornil(L, index))
        bind_wrong_value(L, index, "a device", "a Device or a name such as \"cuda\"");
    qdp_device *device = NULL;
    BIND_CALL(L, qdp_device_open(name, &device, &err));
    return device;
}

void bind_push_device(lua_State *L, qdp_device *device) {
    lua_pushlightuserdata(L, device);
    lua_rawget(L, LUA_REGISTRYINDEX);
    if (!lua_isnil(L, -1)) return;
    lua_pop(L, 1);
    *(qdp_device **)bind_new(L, &bind_device_type) = device;
    lua_pushlightuserdata(L, device);
    lua_pushvalue(L, -2);
    lua_rawset(L, LUA_REGISTRYINDEX);
}

static qdp_device *self(lua_State *L) { return bind_check(L, 1, &bind_device_type); }

static int push_name(lua_State *L) {
    lua_pushstring(L, qdp_device_name(self(L)));
    return 1;
}

BIND_METHOD(bind_device_type, __tostring) { return push_name(L); }

BIND_FIELD(bind_device_type, name) { return push_name(L); }

BIND_FIELD(bind_device_type, model) {
    lua_pushstring(L, qdp_device_model(self(L)));
    return 1;
}

BIND_METHOD(bind_device_type, stream) {
    enum { LARGEST_PRIORITY = 1000 };
    lua_settop(L, 2);
    qdp_stream **result = (qdp_stream **)bind_new(L, &bind_stream_type);
    qdp_device *device = self(L);
    bind_pace_streams(L, device);
    BIND_ALLOW_OPTIONS(L, 2, "priority");
    const int priority =
        (int)bind_integer_option(L, 2, "priority", -LARGEST_PRIORITY, LARGEST_PRIORITY, 0);
    BIND_ALLOCATE(L, device, qdp_stream_open(device, priority, result, &err));
    return 1;
}

BIND_METHOD(bind_device_type, wrap_stream) {
    lua_settop(L, 2);
    qdp_stream **result = (qdp_stream **)bind_new(L, &bind_stream_type);
    qdp_device *device = self(L);
    const uintptr_t handle = bind_check_address(L, 2, "a stream's handle");
    BIND_CALL(L, qdp_stream_wrap(device, handle, result, &err));
    return 1;
}

BIND_METHOD(bind_device_type, event) {
    lua_settop(L, 2);
    qdp_event **result = (qdp_event **)bind_new(L, &bind_event_type);
    qdp_device *device = self(L);
    BIND_ALLOW_OPTIONS(L, 2, "timing");
    const bool timing = bind_boolean_option(L, 2, "timing", false);
    BIND_CALL(L, qdp_event_open(device, timing, result, &err));
    return 1;
}

BIND_METHOD(bind_device_type, synchronize) {
    BIND_CALL(L, qdp_device_synchronize(self(L), &err));
    return 0;
}

BIND_METHOD(bind_device_type, trim) {
    qdp_device *device = self(L);
    bind_collect_garbage(L);
    BIND_CALL(L, qdp_device_trim(device, &err));
    return 0;
}

BIND_METHOD(bind_device_type, set_memory_limit) {
    qdp_device *device = self(L);
    const double bytes = lua_isnoneornil(L, 2) ? 0 : bind_check_number(L, 2, "the limit");
    if (!(bytes >= 0)) bind_wrong_value(L, 2, "the limit", "at least 0");
    /* A fraction of the device's memory is seldom a whole number. math.huge means no limit. */
    qdp_device_set_memory_limit(device, bytes < 0x1p63 ? (uint64_t)ceil(bytes) : 0);
    return 0;
}

BIND_METHOD(bind_device_type, stats) {
    const qdp_device_stats stats = qdp_device_get_stats(self(L));
    lua_newtable(L);
    bind_set_number(L, "live_bytes", (double)stats.live_bytes);
    bind_set_number(L, "peak_bytes", (double)stats.peak_bytes);
    bind_set_number(L, "pinned_bytes", (double)stats.pinned_bytes);
    bind_set_number(L, "limit_bytes", (double)stats.limit_bytes);
    bind_set_number(L, "free_bytes", (double)stats.free_bytes);
    bind_set_number(L, "total_bytes", (double)stats.total_bytes);
    bind_set_number(L, "live_streams", (double)stats.live_streams);
    bind_set_number(L, "events_created", (double)stats.events_created);
    bind_set_number(L, "scratch_overflows", (double)stats.scratch_overflows);
    return 1;
}

BIND_FUNCTION(device) {
    bind_push_device(L, bind_check_device(L, 1));
    return 1;
}

/* The CPU, then the GPUs. */
BIND_FUNCTION(devices) {
    lua_newtable(L);
    bind_push_device(L, qdp_cpu());
    lua_rawseti(L, -2, 1);
    for (int gpu = 0; gpu < qdp_gpu_count(NULL); gpu++) {
        lua_pushfstring(L, "cuda:%d", gpu);
        bind_push_device(L, bind_check_device(L, -1));
        lua_rawseti(L, -3, gpu + 2);
        lua_pop(L, 1);
    }
    return 1;
}

/* Why there is no GPU, or nil. */
BIND_FUNCTION(why_no_gpu) {
    qdp_error why;
    lua_pushstring(L, qdp_gpu_count(&why) == 0 ? why.text : NULL);
    return 1;
}

/* Returns a message for a malformed name, and raises for a GPU that this machine lacks. */
BIND_FUNCTION(set_default_device) {
    const char *name = bind_check_string(L, 1, "a device's name");
    qdp_error err;
    qdp_device *device = NULL;
    qdp_status status = qdp_device_open(name, &device, &err);
    if (status == QDP_OK) status = qdp_set_default_device(name, &err);
    if (status != QDP_OK && status != QDP_EINVAL) bind_raise(L, status, &err);
    lua_pushstring(L, status == QDP_OK ? NULL : err.text);
    return 1;
}

BIND_FUNCTION(synchronize_all) {
    BIND_CALL(L, qdp_synchronize_all(&err));
    return 0;
}
