/* The calls that copy or fill buffers. */
#include "bind/bind.h"

/* The GPU, if either device is one. Apart from the host, that is where a copy needs memory. */
static qdp_device *gpu_of_either(qdp_device *a, qdp_device *b) { return a == qdp_cpu() ? b : a; }

BIND_METHOD(bind_buffer_type, to) {
    lua_settop(L, 3);
    qdp_buffer **result = bind_new_buffer(L);
    qdp_buffer *buffer = bind_check_buffer(L, 1);
    qdp_device *device = bind_check_device(L, 2);
    BIND_ALLOW_OPTIONS(L, 3, "dtype", "stream", "out");
    qdp_dtype dtype = qdp_buffer_layout(buffer)->dtype;
    if (bind_push_option(L, 3, "dtype")) {
        dtype = bind_check_dtype(L, -1);
        lua_pop(L, 1);
    }
    const qdp_call call = bind_call_options(L, 3);
    BIND_ALLOCATE(L, gpu_of_either(device, bind_device_of(buffer)),
                  qdp_buffer_to(buffer, device, dtype, &call, result, &err));
    return bind_result(L, 3);
}

BIND_METHOD(bind_buffer_type, astype) {
    lua_settop(L, 3);
    qdp_buffer **result = bind_new_buffer(L);
    qdp_buffer *buffer = bind_check_buffer(L, 1);
    const qdp_dtype dtype = bind_check_dtype(L, 2);
    BIND_ALLOW_OPTIONS(L, 3, "stream", "out");
    const qdp_call call = bind_call_options(L, 3);
    qdp_device *device = bind_device_of(buffer);
    BIND_ALLOCATE(L, device, qdp_buffer_to(buffer, device, dtype, &call, result, &err));
    return bind_result(L, 3);
}

BIND_METHOD(bind_buffer_type, copy_from) {
    lua_settop(L, 3);
    if (lua_type(L, 2) == LUA_TNUMBER) { /* one value, to be broadcast */
        lua_createtable(L, 1, 0);
        lua_pushvalue(L, 2);
        lua_rawseti(L, -2, 1);
        lua_replace(L, 2);
    }
    qdp_buffer *from = bind_check_data(L, 2);
    qdp_buffer *to = bind_check_buffer(L, 1);
    BIND_ALLOW_OPTIONS(L, 3, "stream");
    qdp_stream *stream = bind_stream_option(L, 3);
    BIND_ALLOCATE(L, gpu_of_either(bind_device_of(to), bind_device_of(from)),
                  qdp_buffer_copy(to, from, stream, &err));
    lua_settop(L, 1);
    return 1;
}

BIND_METHOD(bind_buffer_type, fill) {
    qdp_buffer *buffer = bind_check_buffer(L, 1);
    const double real = bind_check_number(L, 2, "the value");
    BIND_ALLOW_OPTIONS(L, 3, "imag", "stream");
    const double imag = bind_number_option(L, 3, "imag", 0);
    const qdp_dtype dtype = qdp_buffer_layout(buffer)->dtype;
    if (imag != 0 && !qdp_dtype_is_complex(dtype))
        bind_error(L, "option \"imag\" needs a complex dtype, not %s", qdp_dtype_name(dtype));
    BIND_CALL(L, qdp_buffer_fill(buffer, real, imag, bind_stream_option(L, 3), &err));
    lua_settop(L, 1);
    return 1;
}

BIND_METHOD(bind_buffer_type, take) {
    lua_settop(L, 3);
    const int count = bind_check_list(L, 2, "the rows to take", "a list of row numbers");
    int64_t *rows = bind_scratch(L, (size_t)count, sizeof *rows);
    qdp_buffer **result = bind_new_buffer(L);
    qdp_buffer *buffer = bind_check_buffer(L, 1);
    const int64_t last = qdp_buffer_layout(buffer)->shape.dims[0];
    for (int i = 0; i < count; i++) {
        lua_rawgeti(L, 2, i + 1);
        rows[i] = bind_check_integer(L, -1, "a row to take", 1, last) - 1;
        lua_pop(L, 1);
    }
    BIND_ALLOW_OPTIONS(L, 3, "stream", "out");
    const qdp_call call = bind_call_options(L, 3);
    BIND_ALLOCATE(L, bind_device_of(buffer),
                  qdp_buffer_take(buffer, rows, count, &call, result, &err));
    return bind_result(L, 3);
}

BIND_FUNCTION(concat) {
    lua_settop(L, 2);
    const int count = bind_check_list(L, 1, "what qdp.concat joins", "a list of buffers");
    if (count == 0) bind_error(L, "qdp.concat needs at least one buffer");
    qdp_buffer **parts = (qdp_buffer **)bind_scratch(L, (size_t)count, sizeof *parts);
    qdp_buffer **result = bind_new_buffer(L);
    for (int i = 0; i < count; i++) {
        lua_rawgeti(L, 1, i + 1);
        if (!bind_is(L, -1, &bind_buffer_type))
            bind_error(L, "part %d must be a Buffer, not %s", i + 1, bind_describe(L, -1));
        parts[i] = bind_check_buffer(L, -1);
        lua_pop(L, 1);
    }
    BIND_ALLOW_OPTIONS(L, 2, "axis", "stream", "out");
    const int axes = qdp_buffer_layout(parts[0])->shape.ndim;
    const int axis = (int)bind_integer_option(L, 2, "axis", 1, axes, 1) - 1;
    const qdp_call call = bind_call_options(L, 2);
    BIND_ALLOCATE(L, bind_device_of(parts[0]),
                  qdp_buffer_concat_along(parts, count, axis, &call, result, &err));
    return bind_result(L, 2);
}
