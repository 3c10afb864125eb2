/* Turns Python values into qdp_values, and reads them by an option table. */
#include "glue.h"

static const qdp_dialect PYTHON_DIALECT = {0, '\'', {"False", "True"}};

static bool convert(PyObject *object, int depth, qdp_value *out, qdp_arena *arena);

/* Takes over a reference to a str or bytes, which is NULL after a failure. */
static bool convert_text(PyObject *text, qdp_value_kind kind, qdp_value *out, qdp_arena *arena) {
    PyObject *bytes = text && PyUnicode_Check(text)
                          ? PyUnicode_AsEncodedString(text, "utf-8", "surrogateescape")
                          : Py_XNewRef(text);
    const bool done = bytes && (qdp_value_set_text(out, kind, PyBytes_AsString(bytes),
                                                   (size_t)PyBytes_Size(bytes), arena) ||
                                PyErr_NoMemory());
    Py_XDECREF(bytes);
    Py_XDECREF(text);
    return done;
}

static bool convert_table(PyObject *table, int depth, qdp_value *out, qdp_arena *arena) {
    const Py_ssize_t count = PyObject_Size(table);
    qdp_value *items = qdp_arena_allocate(arena, (size_t)count * sizeof *items);
    if (!items) return PyErr_NoMemory() != NULL;
    *out = (qdp_value){QDP_VALUE_TABLE, out->name, .items = items, .count = count};
    for (Py_ssize_t i = 0, place = 0; i < count; i++) {
        PyObject *key = NULL, *item = NULL;
        if (PyList_Check(table)) item = PyList_GetItem(table, i);
        else PyDict_Next(table, &place, &key, &item);
        qdp_value name = {0};
        if (key && !convert_text(PyObject_Str(key), QDP_VALUE_TEXT, &name, arena)) return false;
        items[i].name = name.text;
        if (!item || !convert(item, depth + 1, &items[i], arena)) return false;
    }
    return true;
}

static bool convert_number(PyObject *number, qdp_value *out) {
    out->kind = PyBool_Check(number) ? QDP_VALUE_BOOLEAN : QDP_VALUE_NUMBER;
    out->number = PyFloat_AsDouble(number);
    if (PyErr_Occurred()) return false;
    if (!PyLong_Check(number)) return true;
    const unsigned long long exact = PyLong_AsUnsignedLongLong(number); /* a seed has 64 bits */
    if (PyErr_Occurred()) PyErr_Clear();
    else out->number = exact;
    return true;
}

/* _options.py has made lists and dicts of all collections, and bytes of all paths. */
static bool convert(PyObject *object, int depth, qdp_value *out, qdp_arena *arena) {
    if (object == Py_None) return true;
    if (PyLong_Check(object) || PyFloat_Check(object)) return convert_number(object, out);
    if (PyUnicode_Check(object)) return convert_text(Py_NewRef(object), QDP_VALUE_TEXT, out, arena);
    if (PyBytes_Check(object)) return convert_text(Py_NewRef(object), QDP_VALUE_PATH, out, arena);
    if ((PyList_Check(object) || PyDict_Check(object)) && depth < QDP_VALUE_DEPTH)
        return convert_table(object, depth, out, arena);
    if (PyCapsule_CheckExact(object)) {
        out->kind = QDP_VALUE_SCALER;
        return qdp_py_scaler(object, (void *)&out->handle);
    }
    PyObject *type_name = PyObject_GetAttrString((PyObject *)Py_TYPE(object), "__name__");
    return convert_text(type_name, QDP_VALUE_OTHER, out, arena);
}

bool qdp_py_read_options(PyObject *dict, const qdp_option_table *table, void *options,
                         qdp_arena *arena) {
    qdp_value given = {0};
    qdp_error err;
    return convert(dict, 0, &given, arena) &&
           QDP_PY_CALL(qdp_options_read(table, &given, &PYTHON_DIALECT, options, arena, &err));
}

static PyObject *describe_options(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *name;
    if (!PyArg_ParseTuple(args, "s", &name)) return NULL;
    const qdp_option_table *table = qdp_find_option_table(name);
    if (!table) return PyErr_Format(PyExc_KeyError, "%s", name);
    char *json = qdp_options_describe(table);
    return json ? qdp_py_take_text(json) : PyErr_NoMemory();
}

PyMethodDef qdp_py_options_functions[] = {QDP_PY_FUNCTION(describe_options), QDP_PY_END};
