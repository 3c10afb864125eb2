/* Turns libqdp's warnings into RuntimeWarnings. They arrive while the GIL is released, so each
 * thread keeps its own until its call returns. The main thread also issues them while it waits. */
#include "glue.h"

typedef struct warning {
    struct warning *next;
    char text[];
} warning;

static _Thread_local warning *pending;

void qdp_py_keep_warning(const char *text) {
    const size_t size = strlen(text) + 1;
    warning **last = &pending;
    while (*last) last = &(*last)->next;
    *last = calloc(1, sizeof **last + size);
    if (*last) memcpy((*last)->text, text, size);
}

/* A filter may turn a warning into an exception. The call has succeeded by then and must still hand
 * over its result, so the interpreter raises the exception just after it has returned. */
static int raise_later(void *exception) {
    qdp_py_raise(exception);
    free(exception);
    return -1;
}

static void defer_exception(void) {
    qdp_py_exception *exception = qdp_py_on_main_thread() ? malloc(sizeof *exception) : NULL;
    if (exception && Py_AddPendingCall(raise_later, exception) == 0) {
        qdp_py_set_aside(exception);
    } else {
        free(exception);
        PyErr_WriteUnraisable(NULL);
    }
}

void qdp_py_issue_warnings(void) {
    while (pending) {
        warning *first = pending;
        pending = first->next;
        PyObject *common = PyImport_ImportModule("qdp._common");
        PyObject *done =
            common ? PyObject_CallMethod(common, "warn", "N", qdp_py_from_text(first->text)) : NULL;
        if (!done) defer_exception();
        Py_XDECREF(done);
        Py_XDECREF(common);
        free(first);
    }
}
