/* Handles and plain values, to and from Python. */
#include "glue.h"

#include <string.h>

void qdp_py_release(void (*release)(void *), void *pointer) {
    if (!release) return;
    /* A release can run a producer's deleter, which must not see an exception on its way up. */
    qdp_py_exception exception;
    qdp_py_set_aside(&exception);
    qdp_py_release_gil();
    release(pointer);
    qdp_py_acquire_gil();
    qdp_py_raise(&exception);
}

static void destroy_handle(PyObject *capsule) {
    const qdp_py_kind *kind = PyCapsule_GetContext(capsule);
    qdp_py_release(kind->release, PyCapsule_GetPointer(capsule, kind->name));
}

PyObject *qdp_py_handle(const qdp_py_kind *kind, void *pointer) {
    PyObject *capsule = PyCapsule_New(pointer, kind->name, destroy_handle);
    if (capsule) PyCapsule_SetContext(capsule, (void *)kind);
    else qdp_py_release(kind->release, pointer);
    return capsule;
}

int qdp_py_unwrap(const qdp_py_kind *kind, PyObject *object, bool optional, void *out) {
    void *pointer = NULL;
    if (PyCapsule_IsValid(object, kind->name)) {
        pointer = PyCapsule_GetPointer(object, kind->name);
    } else if (!optional || object != Py_None) {
        PyErr_Format(PyExc_TypeError, "expected a %s", kind->name);
        return 0;
    }
    memcpy(out, (const void *)&pointer, sizeof pointer);
    return 1;
}

int qdp_py_dtype(PyObject *name, void *out) {
    const char *text = PyUnicode_AsUTF8AndSize(name, NULL);
    if (!text) return 0;
    qdp_error err;
    if (qdp_dtype_parse(text, out, &err) == QDP_OK) return 1;
    PyErr_Format(PyExc_ValueError, "%s", err.text);
    return 0;
}

static bool read_integers(PyObject *tuple, int count, int64_t *values) {
    for (int i = 0; i < count; i++) {
        PyObject *item = PyTuple_GetItem(tuple, i);
        if (!item) return false;
        values[i] = PyLong_AsLongLong(item);
        if (values[i] == -1 && PyErr_Occurred()) return false;
    }
    return true;
}

int qdp_py_shape(PyObject *tuple, void *out) {
    qdp_shape *shape = out;
    if (!PyTuple_Check(tuple)) {
        PyErr_SetString(PyExc_TypeError, "a shape is a tuple of integers");
        return 0;
    }
    const Py_ssize_t axes = PyTuple_Size(tuple);
    if (axes < 1 || axes > QDP_MAX_DIMS) {
        PyErr_Format(PyExc_ValueError, "a buffer has 1 to %d axes, not %zd", QDP_MAX_DIMS, axes);
        return 0;
    }
    *shape = (qdp_shape){.ndim = (int)axes};
    return read_integers(tuple, shape->ndim, shape->dims);
}

int qdp_py_layout(PyObject *tuple, void *out) {
    qdp_layout *layout = out;
    PyObject *address, *strides;
    *layout = (qdp_layout){0};
    if (!PyArg_ParseTuple(tuple, "OO&O&O!", &address, qdp_py_dtype, &layout->dtype, qdp_py_shape,
                          &layout->shape, &PyTuple_Type, &strides))
        return 0;
    layout->data = PyLong_AsVoidPtr(address);
    return !PyErr_Occurred() && read_integers(strides, layout->shape.ndim, layout->strides);
}

PyObject *qdp_py_from_integers(const int64_t *values, int64_t count) {
    PyObject *tuple = PyTuple_New(count);
    for (int64_t i = 0; tuple && i < count; i++) {
        PyObject *item = PyLong_FromLongLong(values[i]);
        if (!item || PyTuple_SetItem(tuple, i, item) < 0) Py_CLEAR(tuple);
    }
    return tuple;
}

PyObject *qdp_py_from_text(const char *text) {
    if (!text) Py_RETURN_NONE;
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

PyObject *qdp_py_take_text(char *text) {
    PyObject *result = qdp_py_from_text(text);
    free(text);
    return result;
}

PyObject *qdp_py_from_labels(const qdp_labels *labels) {
    _Static_assert(sizeof(qdp_label) == 8, "numeric labels are read as an array of 8-byte values");
    if (!labels) Py_RETURN_NONE;
    if (labels->kind != QDP_LABELS_TEXT)
        return Py_BuildValue(
            "sN", labels->kind == QDP_LABELS_INTEGER ? "int64" : "float64",
            PyByteArray_FromStringAndSize((const char *)labels->values, labels->count * 8));
    PyObject *list = PyList_New(labels->count);
    for (int64_t i = 0; list && i < labels->count; i++) {
        PyObject *item = qdp_py_from_text(labels->text + labels->values[i].text);
        if (!item || PyList_SetItem(list, i, item) < 0) Py_CLEAR(list);
    }
    return Py_BuildValue("sN", "str", list);
}
