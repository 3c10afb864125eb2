/* Events. */
#include "glue.h"

static void release(void *event) { qdp_event_release(event); }
static const qdp_py_kind kind = {"qdp.Event", release};

int qdp_py_event(PyObject *object, void *out) { return qdp_py_unwrap(&kind, object, false, out); }

QDP_PY_FUNCTION(event_open) {
    qdp_device *device;
    int timing;
    qdp_event *event;
    if (!PyArg_ParseTuple(args, "O&p", qdp_py_device, &device, &timing) ||
        !QDP_PY_CALL(qdp_event_open(device, timing, &event, &err)))
        return NULL;
    return qdp_py_handle(&kind, event);
}

QDP_PY_FUNCTION(event_done) {
    qdp_event *event;
    bool done;
    if (!PyArg_ParseTuple(args, "O&", qdp_py_event, &event) ||
        !QDP_PY_CALL(qdp_event_done(event, &done, &err)))
        return NULL;
    return PyBool_FromLong(done);
}

QDP_PY_FUNCTION(event_synchronize) {
    qdp_event *event;
    return qdp_py_none_if(PyArg_ParseTuple(args, "O&", qdp_py_event, &event) &&
                          QDP_PY_CALL(qdp_event_synchronize(event, &err)));
}

QDP_PY_FUNCTION(event_elapsed) {
    qdp_event *start, *stop;
    double milliseconds;
    if (!PyArg_ParseTuple(args, "O&O&", qdp_py_event, &start, qdp_py_event, &stop) ||
        !QDP_PY_CALL(qdp_event_elapsed(start, stop, &milliseconds, &err)))
        return NULL;
    return PyFloat_FromDouble(milliseconds);
}
