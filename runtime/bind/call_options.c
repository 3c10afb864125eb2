/* The options `stream` and `out`, which every call that does device work takes. */
#include "bind/bind.h"

static void *handle_option(lua_State *L, int index, const char *name, const bind_type *type) {
    if (!bind_push_option(L, index, name)) return NULL;
    if (!bind_is(L, -1, type))
        bind_error(L, "option \"%s\" must be a %s, not %s", name, type->name, bind_describe(L, -1));
    void *handle = bind_check(L, -1, type);
    lua_pop(L, 1);
    return handle;
}

qdp_stream *bind_stream_option(lua_State *L, int index) {
    return handle_option(L, index, "stream", &bind_stream_type);
}

qdp_call bind_call_options(lua_State *L, int index) {
    return (qdp_call){.stream = bind_stream_option(L, index),
                      .out = handle_option(L, index, "out", &bind_buffer_type)};
}

int bind_result(lua_State *L, int options) {
    /* The result is a second reference to `out`, which would keep `out:free()` from freeing it. */
    if (bind_push_option(L, options, "out")) bind_drop(L, -2);
    return 1;
}
