/* Buffer: its fields, views and lifetime. The other buffer_*.c files add the rest. */
#include "bind/bind.h"

static void release_buffer(void *buffer) { qdp_buffer_release(buffer); }
const bind_type bind_buffer_type = {"Buffer", "freed", release_buffer};

qdp_buffer *bind_check_buffer(lua_State *L, int index) {
    return bind_check(L, index, &bind_buffer_type);
}

qdp_buffer **bind_new_buffer(lua_State *L) { return (qdp_buffer **)bind_new(L, &bind_buffer_type); }

void bind_push_buffer(lua_State *L, qdp_buffer *buffer) {
    qdp_buffer **slot = bind_new_buffer(L);
    *slot = qdp_buffer_retain(buffer);
}

qdp_device *bind_device_of(const qdp_buffer *buffer) { return qdp_buffer_layout(buffer)->device; }

static const qdp_layout *own_layout(lua_State *L) {
    return qdp_buffer_layout(bind_check_buffer(L, 1));
}

BIND_FIELD(bind_buffer_type, shape) {
    const qdp_shape shape = own_layout(L)->shape;
    bind_push_integers(L, shape.dims, shape.ndim, 0);
    return 1;
}

BIND_FIELD(bind_buffer_type, strides) {
    const qdp_layout layout = *own_layout(L);
    bind_push_integers(L, layout.strides, layout.shape.ndim, 0);
    return 1;
}

BIND_FIELD(bind_buffer_type, dtype) {
    lua_pushstring(L, qdp_dtype_name(own_layout(L)->dtype));
    return 1;
}

BIND_FIELD(bind_buffer_type, device) {
    bind_push_device(L, own_layout(L)->device);
    return 1;
}

BIND_FIELD(bind_buffer_type, pinned) {
    lua_pushboolean(L, own_layout(L)->pinned);
    return 1;
}

BIND_FIELD(bind_buffer_type, read_only) {
    lua_pushboolean(L, own_layout(L)->read_only);
    return 1;
}

BIND_FIELD(bind_buffer_type, nbytes) {
    lua_pushnumber(L, (double)qdp_buffer_nbytes(bind_check_buffer(L, 1)));
    return 1;
}

BIND_FIELD(bind_buffer_type, meta) {
    bind_push_library(L, "qdp.json", "decode");
    const char *meta = qdp_buffer_meta(bind_check_buffer(L, 1));
    if (!meta) return 0;
    lua_pushstring(L, meta);
    lua_call(L, 1, 1);
    return 1;
}

BIND_METHOD(bind_buffer_type, __len) {
    lua_pushnumber(L, (double)own_layout(L)->shape.dims[0]);
    return 1;
}

typedef qdp_status slicer(qdp_buffer *, int64_t, int64_t, qdp_buffer **, qdp_error *);

/* `first` to `last` along an axis. As in string.sub, `last` defaults to the end. */
static int push_slice(lua_State *L, int axis, const char *items, slicer *slice) {
    lua_settop(L, 3);
    qdp_buffer **result = bind_new_buffer(L);
    qdp_buffer *buffer = bind_check_buffer(L, 1);
    const qdp_shape shape = qdp_buffer_layout(buffer)->shape;
    if (axis >= shape.ndim)
        bind_error(L, "a buffer of shape %s has no %s", qdp_format_shape(shape).text, items);
    const int64_t size = shape.dims[axis];
    const int64_t first = bind_check_integer(L, 2, "first", -BIND_MAX_INTEGER, BIND_MAX_INTEGER);
    const int64_t last =
        lua_isnil(L, 3) ? size
                        : bind_check_integer(L, 3, "last", -BIND_MAX_INTEGER, BIND_MAX_INTEGER);
    if (first < 1 || last > size || last < first - 1)
        bind_error(L, "a buffer of shape %s has no %s %lld to %lld; they count from 1",
                   qdp_format_shape(shape).text, items, (long long)first, (long long)last);
    BIND_CALL(L, slice(buffer, first - 1, last - first + 1, result, &err));
    return 1;
}

BIND_METHOD(bind_buffer_type, rows) { return push_slice(L, 0, "rows", qdp_buffer_rows); }
BIND_METHOD(bind_buffer_type, columns) { return push_slice(L, 1, "columns", qdp_buffer_columns); }

BIND_METHOD(bind_buffer_type, reshape) {
    if (lua_type(L, 3) == LUA_TNUMBER)
        bind_error(L, "the shape is one list, as in reshape { 3, 2 }");
    lua_settop(L, 2);
    qdp_buffer **result = bind_new_buffer(L);
    qdp_buffer *buffer = bind_check_buffer(L, 1);
    BIND_CALL(L, qdp_buffer_reshape(buffer, bind_check_shape(L, 2), result, &err));
    return 1;
}

typedef qdp_status viewer(qdp_buffer *, qdp_buffer **, qdp_error *);

/* A view needs no stream. With `out`, its values are copied there. */
static int push_view(lua_State *L, viewer *view) {
    lua_settop(L, 2);
    qdp_buffer **viewed = bind_new_buffer(L), **copied = bind_new_buffer(L);
    qdp_buffer *buffer = bind_check_buffer(L, 1);
    BIND_ALLOW_OPTIONS(L, 2, "stream", "out");
    const qdp_call call = bind_call_options(L, 2);
    BIND_CALL(L, view(buffer, viewed, &err));
    if (!call.out) {
        lua_pop(L, 1);
        return 1;
    }
    qdp_device *device = bind_device_of(call.out);
    BIND_ALLOCATE(
        L, device,
        qdp_buffer_to(*viewed, device, qdp_buffer_layout(*viewed)->dtype, &call, copied, &err));
    bind_drop(L, 3);
    return bind_result(L, 2);
}

BIND_METHOD(bind_buffer_type, transpose) { return push_view(L, qdp_buffer_transpose); }
BIND_METHOD(bind_buffer_type, real) { return push_view(L, qdp_buffer_real); }
/* lua/qdp/buffer.lua builds Buffer:imag on this. */
BIND_FUNCTION(imaginary_parts) { return push_view(L, qdp_buffer_imag); }

BIND_METHOD(bind_buffer_type, wait) {
    BIND_CALL(L, qdp_buffer_wait(bind_check_buffer(L, 1), &err));
    lua_settop(L, 1);
    return 1;
}

BIND_METHOD(bind_buffer_type, pointer) {
    qdp_buffer *buffer = bind_check_buffer(L, 1);
    const qdp_layout *layout = qdp_buffer_layout(buffer);
    if (layout->device != qdp_cpu())
        bind_error(L, "the host has no pointer into %s; use :to(\"cpu\") or :to_dlpack()",
                   qdp_device_name(layout->device));
    BIND_CALL(L, qdp_buffer_wait(buffer, &err));
    lua_pushlightuserdata(L, layout->data);
    return 1;
}

BIND_METHOD(bind_buffer_type, bad_rows) {
    int64_t **rows = (int64_t **)bind_new_malloced(L);
    int64_t count = 0;
    BIND_CALL(L, qdp_buffer_bad_rows(bind_check_buffer(L, 1), rows, &count, &err));
    bind_push_integers(L, *rows, count, 1);
    bind_drop(L, -2);
    return 1;
}

BIND_METHOD(bind_buffer_type, free) { return bind_close(L, &bind_buffer_type); }

/* One line that needs no values. lua/qdp/display builds a Buffer's __tostring on it. */
BIND_FUNCTION(buffer_heading) {
    if (!bind_is_open(L, 1, &bind_buffer_type)) lua_pushliteral(L, "Buffer (freed)");
    else {
        const qdp_layout layout = *own_layout(L);
        lua_pushfstring(L, "Buffer %s %s on %s", qdp_format_shape(layout.shape).text,
                        qdp_dtype_name(layout.dtype), qdp_device_name(layout.device));
    }
    return 1;
}
