/* Streams. */
#include "glue.h"

static void release(void *stream) { qdp_stream_release(stream); }
static const qdp_py_kind kind = {"qdp.Stream", release};

PyObject *qdp_py_from_stream(qdp_stream *stream) {
    return Py_BuildValue("KN", (unsigned long long)qdp_stream_handle(stream),
                         qdp_py_handle(&kind, stream));
}
int qdp_py_stream(PyObject *object, void *out) { return qdp_py_unwrap(&kind, object, false, out); }
int qdp_py_maybe_stream(PyObject *object, void *out) {
    return qdp_py_unwrap(&kind, object, true, out);
}

QDP_PY_FUNCTION(stream_open) {
    qdp_device *device;
    int priority;
    qdp_stream *stream;
    if (!PyArg_ParseTuple(args, "O&i", qdp_py_device, &device, &priority) ||
        !QDP_PY_CALL(qdp_stream_open(device, priority, &stream, &err)))
        return NULL;
    return qdp_py_from_stream(stream);
}

QDP_PY_FUNCTION(stream_wrap) {
    qdp_device *device;
    unsigned long long handle;
    qdp_stream *stream;
    if (!PyArg_ParseTuple(args, "O&K", qdp_py_device, &device, &handle) ||
        !QDP_PY_CALL(qdp_stream_wrap(device, (uintptr_t)handle, &stream, &err)))
        return NULL;
    return qdp_py_from_stream(stream);
}

QDP_PY_FUNCTION(stream_capturing) {
    qdp_stream *stream;
    if (!PyArg_ParseTuple(args, "O&", qdp_py_stream, &stream)) return NULL;
    qdp_py_release_gil();
    const bool capturing = qdp_stream_capturing(stream);
    qdp_py_acquire_gil();
    return PyBool_FromLong(capturing);
}

QDP_PY_FUNCTION(stream_wait_stream) {
    qdp_stream *stream, *other;
    return qdp_py_none_if(
        PyArg_ParseTuple(args, "O&O&", qdp_py_stream, &stream, qdp_py_stream, &other) &&
        QDP_PY_CALL(qdp_stream_wait_stream(stream, other, &err)));
}

QDP_PY_FUNCTION(stream_wait_event) {
    qdp_stream *stream;
    qdp_event *event;
    return qdp_py_none_if(
        PyArg_ParseTuple(args, "O&O&", qdp_py_stream, &stream, qdp_py_event, &event) &&
        QDP_PY_CALL(qdp_stream_wait_event(stream, event, &err)));
}

QDP_PY_FUNCTION(stream_record) {
    qdp_stream *stream;
    qdp_event *event;
    return qdp_py_none_if(
        PyArg_ParseTuple(args, "O&O&", qdp_py_stream, &stream, qdp_py_event, &event) &&
        QDP_PY_CALL(qdp_stream_record(stream, event, &err)));
}

QDP_PY_FUNCTION(stream_done) {
    qdp_stream *stream;
    bool done;
    if (!PyArg_ParseTuple(args, "O&", qdp_py_stream, &stream) ||
        !QDP_PY_CALL(qdp_stream_done(stream, &done, &err)))
        return NULL;
    return PyBool_FromLong(done);
}

QDP_PY_FUNCTION(stream_synchronize) {
    qdp_stream *stream;
    return qdp_py_none_if(PyArg_ParseTuple(args, "O&", qdp_py_stream, &stream) &&
                          QDP_PY_CALL(qdp_stream_synchronize(stream, &err)));
}

QDP_PY_FUNCTION(stream_delay) {
    qdp_stream *stream;
    double milliseconds;
    return qdp_py_none_if(PyArg_ParseTuple(args, "O&d", qdp_py_stream, &stream, &milliseconds) &&
                          QDP_PY_CALL(qdp_stream_delay(stream, milliseconds, &err)));
}
