/* Captured graphs. */
#include "glue.h"

static void release(void *graph) { qdp_graph_release(graph); }
static const qdp_py_kind kind = {"qdp.Graph", release};

static int to_graph(PyObject *object, void *out) {
    return qdp_py_unwrap(&kind, object, false, out);
}

QDP_PY_FUNCTION(capture_begin) {
    qdp_stream *stream;
    return qdp_py_none_if(PyArg_ParseTuple(args, "O&", qdp_py_stream, &stream) &&
                          QDP_PY_CALL(qdp_capture_begin(stream, &err)));
}

QDP_PY_FUNCTION(capture_end) {
    qdp_stream *stream;
    qdp_graph *graph;
    if (!PyArg_ParseTuple(args, "O&", qdp_py_stream, &stream) ||
        !QDP_PY_CALL(qdp_capture_end(stream, &graph, &err)))
        return NULL;
    return qdp_py_handle(&kind, graph);
}

QDP_PY_FUNCTION(capture_abandon) {
    qdp_stream *stream;
    if (!PyArg_ParseTuple(args, "O&", qdp_py_stream, &stream)) return NULL;
    qdp_py_release_gil();
    qdp_capture_end(stream, NULL, NULL); /* the caller is raising a better error */
    qdp_py_acquire_gil();
    Py_RETURN_NONE;
}

QDP_PY_FUNCTION(graph_launch) {
    qdp_graph *graph;
    qdp_stream *stream;
    return qdp_py_none_if(
        PyArg_ParseTuple(args, "O&O&", to_graph, &graph, qdp_py_maybe_stream, &stream) &&
        QDP_PY_CALL(qdp_graph_launch(graph, stream, &err)));
}
