/* The names of columns. */
#include "glue.h"

QDP_PY_FUNCTION(buffer_name_columns) {
    qdp_buffer *buffer;
    const char *names;
    if (!PyArg_ParseTuple(args, "O&s", qdp_py_buffer, &buffer, &names)) return NULL;
    return qdp_py_none_if(QDP_PY_CALL(qdp_buffer_name_columns(buffer, names, &err)));
}

/* Each side is (names, width, origin). Gives the order, or None where no column moves. */
QDP_PY_FUNCTION(match_columns) {
    qdp_columns given, wanted;
    long long given_width, wanted_width;
    if (!PyArg_ParseTuple(args, "(sLs)(sLs)", &given.names, &given_width, &given.origin,
                          &wanted.names, &wanted_width, &wanted.origin))
        return NULL;
    given.width = given_width;
    wanted.width = wanted_width;
    int64_t *order;
    if (!QDP_PY_CALL(qdp_match_columns(given, wanted, &order, &err))) return NULL;
    PyObject *result = order ? qdp_py_from_integers(order, wanted.width) : Py_NewRef(Py_None);
    free(order);
    return result;
}
