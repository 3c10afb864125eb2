/* The Writer type. */
#include "bind/bind.h"

static void release_writer(void *writer) { qdp_writer_close(writer); }

static const bind_type writer_type = {"Writer", "closed", release_writer};

BIND_FUNCTION(writer) {
    lua_settop(L, 1);
    const char *path = bind_check_string(L, 1, "the path");
    qdp_writer **result = bind_new(L, &writer_type);
    if (qdp_writer_open(path, NULL, result, NULL) == QDP_OK) return 1;
    /* A writer that was dropped, as after an error, keeps its file locked until it is collected. */
    lua_gc(L, LUA_GCCOLLECT, 0);
    BIND_CALL(L, qdp_writer_open(path, NULL, result, &err));
    return 1;
}

BIND_METHOD(writer_type, append) {
    lua_settop(L, 3);
    BIND_ALLOW_OPTIONS(L, 3, "stream");
    qdp_buffer *rows = bind_check_data(L, 2);
    qdp_stream *stream = bind_stream_option(L, 3);
    qdp_writer *writer = bind_check(L, 1, &writer_type);
    BIND_CALL(L, qdp_writer_append(writer, rows, stream, &err));
    lua_settop(L, 1);
    return 1;
}

BIND_METHOD(writer_type, abort) { return bind_close(L, &writer_type); }

BIND_METHOD(writer_type, close) {
    if (!bind_is_open(L, 1, &writer_type)) return 0;
    qdp_error err;
    const qdp_status status = qdp_writer_commit(bind_check(L, 1, &writer_type), &err);
    if (status != QDP_EINTERRUPT) bind_close(L, &writer_type);
    if (status != QDP_OK) bind_raise(L, status, &err);
    return 0;
}
