/* Sources. The Python layer lets one thread at a time read from each. */
#include "glue.h"

static void release(void *source) { qdp_source_close(source); }
static const qdp_py_kind kind = {"qdp.Source", release};

int qdp_py_source(PyObject *object, void *out) { return qdp_py_unwrap(&kind, object, false, out); }
int qdp_py_maybe_source(PyObject *object, void *out) {
    return qdp_py_unwrap(&kind, object, true, out);
}

QDP_PY_FUNCTION(source_open) {
    const char *path;
    const qdp_source_options *options;
    qdp_source *source;
    if (!PyArg_ParseTuple(args, "yO&", &path, qdp_py_options, &options) ||
        !QDP_PY_CALL(qdp_source_open(path, options, &source, &err)))
        return NULL;
    return qdp_py_handle(&kind, source);
}

QDP_PY_FUNCTION(inspect) {
    const char *path;
    const qdp_source_options *options;
    int verify;
    char *json;
    if (!PyArg_ParseTuple(args, "yO&p", &path, qdp_py_options, &options, &verify) ||
        !QDP_PY_CALL(qdp_inspect(path, options, verify, &json, &err)))
        return NULL;
    return qdp_py_take_text(json);
}

QDP_PY_FUNCTION(source_of_buffer) {
    qdp_buffer *buffer;
    qdp_source *source;
    if (!PyArg_ParseTuple(args, "O&", qdp_py_buffer, &buffer) ||
        !QDP_PY_CALL(qdp_source_of_buffer(buffer, &source, &err)))
        return NULL;
    return qdp_py_handle(&kind, source);
}

QDP_PY_FUNCTION(source_reopen) {
    qdp_source *source, *second;
    if (!PyArg_ParseTuple(args, "O&", qdp_py_source, &source) ||
        !QDP_PY_CALL(qdp_source_reopen(source, &second, &err)))
        return NULL;
    return qdp_py_handle(&kind, second);
}

QDP_PY_FUNCTION(source_describe) {
    qdp_source *source;
    if (!PyArg_ParseTuple(args, "O&", qdp_py_source, &source)) return NULL;
    const qdp_source_info *info = qdp_source_describe(source);
    return Py_BuildValue("ssNNNNNN", info->format, qdp_dtype_name(info->dtype),
                         qdp_py_from_integers(info->shape.dims, info->shape.ndim),
                         PyBool_FromLong(info->labelled), PyBool_FromLong(info->repeatable),
                         qdp_py_from_text(info->column_names), qdp_py_from_text(info->meta),
                         qdp_py_from_text(info->notes));
}

QDP_PY_FUNCTION(source_load) {
    qdp_source *source;
    long long most;
    if (!PyArg_ParseTuple(args, "O&L", qdp_py_source, &source, &most)) return NULL;
    const bool labelled = qdp_source_describe(source)->labelled;
    qdp_labels labels = {0};
    qdp_buffer *buffer;
    PyObject *result = NULL;
    if (QDP_PY_CALL(qdp_source_load(source, most, labelled ? &labels : NULL, &buffer, &err)))
        result = Py_BuildValue("NN", qdp_py_from_buffer(buffer),
                               qdp_py_from_labels(labelled ? &labels : NULL));
    qdp_labels_free(&labels);
    return result;
}
