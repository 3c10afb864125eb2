/* Turns Python values into qdp_values, and reads them by an option table. */
#include "glue.h"

static const qdp_dialect PYTHON_DIALECT = {0, '\'', {"False", "True"}, true};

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
    /* A seed has 64 bits, which is more than a double holds. */
    const long double exact = out->number < 0 ? (long double)PyLong_AsLongLong(number)
                                              : PyLong_AsUnsignedLongLong(number);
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

/* An options struct, with the memory that it lies in. */
typedef struct {
    void *options;
    qdp_arena arena;
} held_options;

static void release(void *held) {
    qdp_arena_free(&((held_options *)held)->arena);
    free(held);
}
static const qdp_py_kind kind = {"qdp.Options", release};

int qdp_py_options(PyObject *object, void *out) {
    held_options *held;
    if (!qdp_py_unwrap(&kind, object, false, (void *)&held)) return 0;
    *(void **)out = held->options;
    return 1;
}

static int to_table(PyObject *name, void *out) {
    const char *text = PyUnicode_AsUTF8AndSize(name, NULL);
    const qdp_option_table *table = text ? qdp_find_option_table(text) : NULL;
    if (text && !table) PyErr_SetObject(PyExc_KeyError, name);
    *(const qdp_option_table **)out = table;
    return table != NULL;
}

QDP_PY_FUNCTION(options_read) {
    const qdp_option_table *table;
    PyObject *dict;
    if (!PyArg_ParseTuple(args, "O&O", to_table, &table, &dict)) return NULL;
    held_options *held = calloc(1, sizeof *held);
    PyObject *handle = held ? qdp_py_handle(&kind, held) : PyErr_NoMemory();
    qdp_value given = {0};
    if (handle && !(convert(dict, 0, &given, &held->arena) &&
                    QDP_PY_CALL(qdp_options_read(table, &given, &PYTHON_DIALECT, &held->arena,
                                                 &held->options, &err))))
        Py_CLEAR(handle);
    return handle;
}

QDP_PY_FUNCTION(options_describe) {
    const qdp_option_table *table;
    if (!PyArg_ParseTuple(args, "O&", to_table, &table)) return NULL;
    char *json = qdp_options_describe(table);
    return json ? qdp_py_take_text(json) : PyErr_NoMemory();
}
