/* Sources. The Python layer lets one thread at a time read from each. */
#include "glue.h"

static void release(void *source) { qdp_source_close(source); }
static const qdp_py_kind kind = {"qdp.Source", release};

int qdp_py_source(PyObject *object, void *out) { return qdp_py_unwrap(&kind, object, false, out); }
int qdp_py_maybe_source(PyObject *object, void *out) {
    return qdp_py_unwrap(&kind, object, true, out);
}

static PyObject *source_open(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *path;
    PyObject *given;
    if (!PyArg_ParseTuple(args, "yO", &path, &given)) return NULL;
    qdp_source_options options = {0};
    qdp_arena arena = {0};
    qdp_source *source = NULL;
    qdp_error err;
    const bool ok = qdp_py_read_options(given, &qdp_source_option_table, &options, &arena) &&
                    QDP_PY_CALL(qdp_source_open(path, &options, &source, &err));
    qdp_arena_free(&arena);
    return ok ? qdp_py_handle(&kind, source) : NULL;
}

static PyObject *inspect(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *path;
    PyObject *given;
    int verify;
    if (!PyArg_ParseTuple(args, "yOp", &path, &given, &verify)) return NULL;
    qdp_source_options options = {0};
    qdp_arena arena = {0};
    char *json = NULL;
    qdp_error err;
    const bool ok = qdp_py_read_options(given, &qdp_source_option_table, &options, &arena) &&
                    QDP_PY_CALL(qdp_inspect(path, &options, verify, &json, &err));
    qdp_arena_free(&arena);
    return ok ? qdp_py_take_text(json) : NULL;
}

static PyObject *source_of_buffer(PyObject *Py_UNUSED(module), PyObject *args) {
    qdp_buffer *buffer;
    qdp_source *source;
    qdp_error err;
    if (!PyArg_ParseTuple(args, "O&", qdp_py_buffer, &buffer) ||
        !QDP_PY_CALL(qdp_source_of_buffer(buffer, &source, &err)))
        return NULL;
    return qdp_py_handle(&kind, source);
}

static PyObject *source_reopen(PyObject *Py_UNUSED(module), PyObject *args) {
    qdp_source *source, *second;
    qdp_error err;
    if (!PyArg_ParseTuple(args, "O&", qdp_py_source, &source) ||
        !QDP_PY_CALL(qdp_source_reopen(source, &second, &err)))
        return NULL;
    return qdp_py_handle(&kind, second);
}

static PyObject *source_describe(PyObject *Py_UNUSED(module), PyObject *args) {
    qdp_source *source;
    if (!PyArg_ParseTuple(args, "O&", qdp_py_source, &source)) return NULL;
    const qdp_source_info *info = qdp_source_describe(source);
    return Py_BuildValue("ssNNNNNN", info->format, qdp_dtype_name(info->dtype),
                         qdp_py_from_integers(info->shape.dims, info->shape.ndim),
                         PyBool_FromLong(info->labelled), PyBool_FromLong(info->repeatable),
                         qdp_py_from_text(info->column_names), qdp_py_from_text(info->meta),
                         qdp_py_from_text(info->notes));
}

static PyObject *source_load(PyObject *Py_UNUSED(module), PyObject *args) {
    qdp_source *source;
    long long most;
    if (!PyArg_ParseTuple(args, "O&L", qdp_py_source, &source, &most)) return NULL;
    const bool labelled = qdp_source_describe(source)->labelled;
    qdp_labels labels = {0};
    qdp_buffer *buffer;
    qdp_error err;
    PyObject *result = NULL;
    if (QDP_PY_CALL(qdp_source_load(source, most, labelled ? &labels : NULL, &buffer, &err)))
        result = Py_BuildValue("NN", qdp_py_from_buffer(buffer),
                               qdp_py_from_labels(labelled ? &labels : NULL));
    qdp_labels_free(&labels);
    return result;
}

PyMethodDef qdp_py_source_functions[] = {
    QDP_PY_FUNCTION(source_open),
    QDP_PY_FUNCTION(source_of_buffer),
    QDP_PY_FUNCTION(source_reopen),
    QDP_PY_FUNCTION(source_describe),
    QDP_PY_FUNCTION(source_load),
    QDP_PY_FUNCTION(inspect),
    QDP_PY_END,
};
