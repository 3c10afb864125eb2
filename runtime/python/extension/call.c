/* Crossing from Python into libqdp and back: the GIL, Ctrl-C, exceptions and held objects. */
#include "glue.h"

#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

static PyObject *data_error, *device_error;

/* ---- Held objects ---- */

struct qdp_py_hold {
    PyObject *object;
    qdp_py_hold *next;
};

static qdp_py_hold *_Atomic given_up;

qdp_py_hold *qdp_py_hold_object(PyObject *object) {
    qdp_py_hold *hold = malloc(sizeof *hold);
    if (hold) hold->object = Py_NewRef(object);
    else PyErr_NoMemory();
    return hold;
}

void qdp_py_let_go(void *hold) {
    qdp_py_hold *node = hold;
    node->next = atomic_load(&given_up);
    while (!atomic_compare_exchange_weak(&given_up, &node->next, node)) {
    }
}

static void drop_given_up(void) {
    if (!atomic_load_explicit(&given_up, memory_order_relaxed)) return;
    for (qdp_py_hold *hold = atomic_exchange(&given_up, NULL), *next; hold; hold = next) {
        next = hold->next;
        Py_DECREF(hold->object);
        free(hold);
    }
}

/* ---- The GIL and signals ---- */

/* One slot is enough: a nested call, from a callback or a deleter, saves the same thread state. */
static _Thread_local PyThreadState *thread_state;
/* What a signal's handler raised during the call that is under way. */
static _Thread_local qdp_py_exception interruption;

void qdp_py_set_aside(qdp_py_exception *exception) {
    PyErr_Fetch(&exception->type, &exception->value, &exception->traceback);
}

bool qdp_py_raise(qdp_py_exception *exception) {
    const qdp_py_exception raised = *exception;
    *exception = (qdp_py_exception){0};
    if (raised.type) PyErr_Restore(raised.type, raised.value, raised.traceback);
    return raised.type != NULL;
}

void qdp_py_release_gil(void) { thread_state = PyEval_SaveThread(); }

static void take_gil(void) {
    PyEval_RestoreThread(thread_state);
    drop_given_up();
    qdp_py_issue_warnings();
}

void qdp_py_acquire_gil(void) {
    take_gil();
    if (!qdp_py_raise(&interruption)) return;
    /* A signal's handler raised, but the call still ran to its end. Ctrl-C is delivered again, so
     * that it is not lost. */
    if (PyErr_ExceptionMatches(PyExc_KeyboardInterrupt)) {
        PyErr_Clear();
        PyErr_SetInterrupt();
    } else {
        PyErr_WriteUnraisable(NULL);
    }
}

/* glibc has gettid only from 2.30 on. */
bool qdp_py_on_main_thread(void) { return syscall(SYS_gettid) == getpid(); }

/* Runs Python's signal handlers during a wait, and issues the warnings that the call has given. */
static bool should_stop(void) {
    /* Taking the GIL from a busy thread costs milliseconds, so long loops do not ask each time. */
    static const double interval = 0.02;
    static _Thread_local double last_asked;
    if (interruption.type) return true;
    const double now = qdp_now();
    if (now - last_asked < interval) return false;
    last_asked = now;
    if (!qdp_py_on_main_thread() || !Py_IsInitialized()) return false;
    const PyGILState_STATE gil = PyGILState_Ensure();
    if (!PyErr_Occurred() && PyErr_CheckSignals() < 0) qdp_py_set_aside(&interruption);
    if (!PyErr_Occurred()) qdp_py_issue_warnings();
    PyGILState_Release(gil);
    return interruption.type != NULL;
}

/* ---- Exceptions ---- */

static PyObject *type_for(qdp_status status, const qdp_error *err) {
    switch (status) {
    case QDP_EDATA: return data_error;
    case QDP_ENOMEM: return PyExc_MemoryError;
    case QDP_EDEVICE: return device_error;
    case QDP_EINTERRUPT: return PyExc_KeyboardInterrupt;
    case QDP_EIO: return PyExc_OSError;
    default: return err->cause == QDP_CAUSE_WRONG_TYPE ? PyExc_TypeError : PyExc_ValueError;
    }
}

/* Adds the advice that holds for Python alone. */
static PyObject *message_for(const qdp_error *err) {
    if (err->cause == QDP_CAUSE_NO_ORDER)
        return PyUnicode_FromFormat("%s. Write order=encoder.order, as in "
                                    "qdp.bloch(encoder(x), order=encoder.order), or measure the "
                                    "data with the encoder's own method, as in encoder.bloch(x)",
                                    err->text);
    if (err->cause != QDP_CAUSE_TEXT_COLUMN || err->column < 0 || !strstr(err->text, "`label`"))
        return qdp_py_from_text(err->text);
    return PyUnicode_FromFormat("%s (label=%lld, since Python counts columns from 0)", err->text,
                                (long long)err->column);
}

/* Leaves the class's None where the error has no such place. */
static bool set_place(PyObject *exception, const char *name, int64_t place) {
    if (place < 0) return true;
    PyObject *number = PyLong_FromLongLong(place);
    const bool done = number && PyObject_SetAttrString(exception, name, number) == 0;
    Py_XDECREF(number);
    return done;
}

static void raise_error(qdp_status status, const qdp_error *err) {
    PyObject *type = type_for(status, err);
    /* Given an errno, OSError makes an instance of the subclass that belongs to it. */
    PyObject *exception =
        type == PyExc_OSError && err->system_error
            ? PyObject_CallFunction(type, "iN", err->system_error, message_for(err))
            : PyObject_CallFunction(type, "N", message_for(err));
    if (exception && set_place(exception, "row", err->row) &&
        set_place(exception, "column", err->column))
        PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    Py_XDECREF(exception);
}

bool qdp_py_finish_call(qdp_status status, const qdp_error *err) {
    if (status == QDP_OK) {
        qdp_py_acquire_gil();
        return true;
    }
    take_gil();
    if (!qdp_py_raise(&interruption)) raise_error(status, err);
    return false;
}

bool qdp_py_init_calls(PyObject *module) {
    PyObject *places = Py_BuildValue("{sOsO}", "row", Py_None, "column", Py_None);
    if (!places) return false;
    data_error = PyErr_NewExceptionWithDoc("qdp.DataError",
                                           "A bad row, or a file that is not what it claims to be. "
                                           "`row` and `column` count from 0, or are None.",
                                           PyExc_ValueError, places);
    Py_DECREF(places);
    if (PyModule_AddObjectRef(module, "DataError", data_error) < 0) return false;
    device_error = PyErr_NewExceptionWithDoc(
        "qdp.DeviceError", "A device is missing or has failed.", PyExc_RuntimeError, NULL);
    if (PyModule_AddObjectRef(module, "DeviceError", device_error) < 0) return false;
    qdp_set_interrupt_hook(should_stop);
    qdp_set_warning_hook(qdp_py_keep_warning);
    return true;
}
