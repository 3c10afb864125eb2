/* Graph, and the capture that makes one. */
#include "bind/bind.h"

static void release_graph(void *graph) { qdp_graph_release(graph); }
static const bind_type graph_type = {"Graph", "closed", release_graph};

BIND_METHOD(bind_stream_type, capture) {
    lua_settop(L, 2);
    qdp_graph **result = (qdp_graph **)bind_new(L, &graph_type);
    /* A second reference, since the function may close the script's own. */
    qdp_stream **held = (qdp_stream **)bind_new(L, &bind_stream_type);
    qdp_stream *stream = bind_check_stream(L, 1);
    if (!lua_isfunction(L, 2)) bind_wrong_value(L, 2, "the work to capture", "a function");
    BIND_CALL(L, qdp_capture_begin(stream, &err));
    *held = qdp_stream_retain(stream);

    lua_pushvalue(L, 2);
    lua_pushvalue(L, 1);
    const bool raised = lua_pcall(L, 1, 0, 0) != 0;
    qdp_error err;
    const qdp_status status = qdp_capture_end(stream, raised ? NULL : result, &err);
    bind_drop(L, 4); /* `held` */
    if (raised) return lua_error(L);
    if (status != QDP_OK) bind_raise(L, status, &err);
    lua_pop(L, 1);
    return 1;
}

BIND_METHOD(graph_type, launch) {
    qdp_graph *graph = bind_check(L, 1, &graph_type);
    BIND_ALLOW_OPTIONS(L, 2, "stream");
    BIND_CALL(L, qdp_graph_launch(graph, bind_stream_option(L, 2), &err));
    return 0;
}

BIND_METHOD(graph_type, close) { return bind_close(L, &graph_type); }

BIND_METHOD(graph_type, __tostring) {
    if (!bind_is_open(L, 1, &graph_type)) lua_pushliteral(L, "Graph (closed)");
    else lua_pushfstring(L, "Graph %p", bind_check(L, 1, &graph_type));
    return 1;
}
