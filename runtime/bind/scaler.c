/* The Scaler type. */
#include "job/scaler.h"
#include "bind/bind.h"

static void release_scaler(void *scaler) { qdp_scaler_release(scaler); }

const bind_type bind_scaler_type = {"Scaler", "freed", release_scaler};

/* (Source or data, options) */
BIND_FUNCTION(scaler_fit) {
    lua_settop(L, 2);
    qdp_scaler **result = bind_new(L, &bind_scaler_type);
    const qdp_scale_options *options = bind_read_options(L, 2, &qdp_scale_option_table);
    if (lua_istable(L, 1) || bind_is(L, 1, &bind_buffer_type)) {
        qdp_buffer *data = bind_check_data(L, 1);
        BIND_CALL(L, qdp_scaler_fit_buffer(data, options, result, &err));
    } else {
        const qdp_source *source = bind_check_source(L, 1);
        BIND_CALL(L, qdp_scaler_fit(source, options, result, &err));
    }
    lua_settop(L, 3);
    return 1;
}

BIND_FUNCTION(scaler_load) {
    lua_settop(L, 1);
    qdp_scaler **result = bind_new(L, &bind_scaler_type);
    const char *path = bind_check_string(L, 1, "the path");
    BIND_CALL(L, qdp_scaler_load(path, result, &err));
    return 1;
}

BIND_FUNCTION(scaler_json) {
    lua_pushstring(L, qdp_scaler_json(bind_check(L, 1, &bind_scaler_type)));
    return 1;
}

BIND_METHOD(bind_scaler_type, apply) {
    lua_settop(L, 3);
    BIND_ALLOW_OPTIONS(L, 3, "stream", "out");
    qdp_buffer **result = bind_new_buffer(L);
    qdp_buffer *data = bind_check_data(L, 2);
    qdp_scaler *scaler = bind_check(L, 1, &bind_scaler_type);
    const qdp_call call = bind_call_options(L, 3);
    BIND_ALLOCATE(L, call.stream ? qdp_stream_device(call.stream) : bind_device_of(data),
                  qdp_scaler_apply(scaler, data, &call, result, &err));
    return bind_result(L, 3);
}

BIND_FIELD(bind_scaler_type, width) {
    lua_pushnumber(L, (double)qdp_scaler_width(bind_check(L, 1, &bind_scaler_type)));
    return 1;
}
