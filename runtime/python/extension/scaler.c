/* Scalers. */
#include "glue.h"

static void release(void *scaler) { qdp_scaler_release(scaler); }
static const qdp_py_kind kind = {"qdp.Scaler", release};

PyObject *qdp_py_from_scaler(qdp_scaler *scaler) { return qdp_py_handle(&kind, scaler); }
int qdp_py_scaler(PyObject *object, void *out) { return qdp_py_unwrap(&kind, object, false, out); }

QDP_PY_FUNCTION(scaler_fit) {
    qdp_source *source;
    const qdp_scale_options *options;
    qdp_scaler *scaler;
    if (!PyArg_ParseTuple(args, "O&O&", qdp_py_source, &source, qdp_py_options, &options) ||
        !QDP_PY_CALL(qdp_scaler_fit(source, options, &scaler, &err)))
        return NULL;
    return qdp_py_from_scaler(scaler);
}

QDP_PY_FUNCTION(scaler_load) {
    const char *path;
    qdp_scaler *scaler;
    if (!PyArg_ParseTuple(args, "y", &path) || !QDP_PY_CALL(qdp_scaler_load(path, &scaler, &err)))
        return NULL;
    return qdp_py_from_scaler(scaler);
}

QDP_PY_FUNCTION(scaler_from_json) {
    const char *json;
    qdp_scaler *scaler;
    if (!PyArg_ParseTuple(args, "s", &json) ||
        !QDP_PY_CALL(qdp_scaler_from_json(json, &scaler, &err)))
        return NULL;
    return qdp_py_from_scaler(scaler);
}

QDP_PY_FUNCTION(scaler_json) {
    qdp_scaler *scaler;
    if (!PyArg_ParseTuple(args, "O&", qdp_py_scaler, &scaler)) return NULL;
    return qdp_py_from_text(qdp_scaler_json(scaler));
}

QDP_PY_FUNCTION(scaler_apply) {
    qdp_scaler *scaler;
    qdp_buffer *data, *result;
    qdp_call call;
    if (!PyArg_ParseTuple(args, "O&O&" CALL_FORMAT, qdp_py_scaler, &scaler, qdp_py_buffer, &data,
                          CALL_ARGUMENTS(call)) ||
        !QDP_PY_CALL(qdp_scaler_apply(scaler, data, &call, &result, &err)))
        return NULL;
    return qdp_py_from_buffer(result);
}
