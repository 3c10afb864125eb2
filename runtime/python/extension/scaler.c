/* Scalers. */
#include "glue.h"

static void release(void *scaler) { qdp_scaler_release(scaler); }
static const qdp_py_kind kind = {"qdp.Scaler", release};

PyObject *qdp_py_from_scaler(qdp_scaler *scaler) { return qdp_py_handle(&kind, scaler); }
int qdp_py_scaler(PyObject *object, void *out) { return qdp_py_unwrap(&kind, object, false, out); }

static PyObject *scaler_fit(PyObject *Py_UNUSED(module), PyObject *args) {
    qdp_source *source;
    PyObject *given;
    if (!PyArg_ParseTuple(args, "O&O", qdp_py_source, &source, &given)) return NULL;
    qdp_scale_options options = {0};
    qdp_arena arena = {0};
    qdp_scaler *scaler = NULL;
    qdp_error err;
    const bool ok = qdp_py_read_options(given, &qdp_scale_option_table, &options, &arena) &&
                    QDP_PY_CALL(qdp_scaler_fit(source, &options, &scaler, &err));
    qdp_arena_free(&arena);
    return ok ? qdp_py_from_scaler(scaler) : NULL;
}

static PyObject *scaler_load(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *path;
    qdp_scaler *scaler;
    qdp_error err;
    if (!PyArg_ParseTuple(args, "y", &path) || !QDP_PY_CALL(qdp_scaler_load(path, &scaler, &err)))
        return NULL;
    return qdp_py_from_scaler(scaler);
}

static PyObject *scaler_from_json(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *json;
    qdp_scaler *scaler;
    qdp_error err;
    if (!PyArg_ParseTuple(args, "s", &json) ||
        !QDP_PY_CALL(qdp_scaler_from_json(json, &scaler, &err)))
        return NULL;
    return qdp_py_from_scaler(scaler);
}

static PyObject *scaler_json(PyObject *Py_UNUSED(module), PyObject *args) {
    qdp_scaler *scaler;
    if (!PyArg_ParseTuple(args, "O&", qdp_py_scaler, &scaler)) return NULL;
    return qdp_py_from_text(qdp_scaler_json(scaler));
}

static PyObject *scaler_apply(PyObject *Py_UNUSED(module), PyObject *args) {
    qdp_scaler *scaler;
    qdp_buffer *data, *result;
    qdp_call call;
    qdp_error err;
    if (!PyArg_ParseTuple(args, "O&O&O&O&", qdp_py_scaler, &scaler, qdp_py_buffer, &data,
                          qdp_py_maybe_stream, &call.stream, qdp_py_maybe_buffer, &call.out) ||
        !QDP_PY_CALL(qdp_scaler_apply(scaler, data, &call, &result, &err)))
        return NULL;
    return qdp_py_from_buffer(result);
}

PyMethodDef qdp_py_scaler_functions[] = {
    QDP_PY_FUNCTION(scaler_fit),  QDP_PY_FUNCTION(scaler_load),  QDP_PY_FUNCTION(scaler_from_json),
    QDP_PY_FUNCTION(scaler_json), QDP_PY_FUNCTION(scaler_apply), QDP_PY_END,
};
