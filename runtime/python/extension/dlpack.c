/* Importing and exporting DLPack capsules, both legacy and versioned. */
#include "glue.h"

#include "qdp/dlpack.h"

static const char legacy_name[] = "dltensor", used_legacy_name[] = "used_dltensor";
static const char versioned_name[] = "dltensor_versioned",
                  used_versioned_name[] = "used_dltensor_versioned";

typedef struct DLManagedTensorVersioned versioned;

/* ---- Import ---- */

QDP_PY_FUNCTION(dlpack_import) {
    PyObject *capsule;
    qdp_stream *stream;
    if (!PyArg_ParseTuple(args, "OO&", &capsule, qdp_py_maybe_stream, &stream)) return NULL;
    if (PyCapsule_IsValid(capsule, used_versioned_name) ||
        PyCapsule_IsValid(capsule, used_legacy_name))
        return PyErr_Format(PyExc_ValueError, "this DLPack capsule has been consumed already");
    const bool legacy = PyCapsule_IsValid(capsule, legacy_name);
    if (!legacy && !PyCapsule_IsValid(capsule, versioned_name))
        return PyErr_Format(PyExc_TypeError, "expected a DLPack capsule, got %R", capsule);
    void *tensor = PyCapsule_GetPointer(capsule, legacy ? legacy_name : versioned_name);
    /* From here on qdp calls the deleter, on failure too. */
    if (PyCapsule_SetName(capsule, legacy ? used_legacy_name : used_versioned_name) < 0)
        return NULL;
    qdp_buffer *buffer;
    if (!QDP_PY_CALL(legacy ? qdp_buffer_import_legacy(tensor, stream, &buffer, &err)
                            : qdp_buffer_import(tensor, stream, &buffer, &err)))
        return NULL;
    return qdp_py_from_buffer(buffer);
}

/* ---- Export ---- */

/* An export's deleter records an event on the consumer's stream, so the object that owns that
 * stream has to live until then. This takes the place of the tensor's context and deleter. */
typedef struct {
    void *context;
    union {
        void (*legacy)(DLManagedTensor *);
        void (*versioned)(versioned *);
    } deleter;
    qdp_py_hold *stream_owner;
} keeper;

static void end_keeper(keeper *kept) {
    qdp_py_let_go(kept->stream_owner);
    free(kept);
}

static void delete_kept_legacy(DLManagedTensor *tensor) {
    keeper *kept = tensor->manager_ctx;
    tensor->manager_ctx = kept->context;
    kept->deleter.legacy(tensor);
    end_keeper(kept);
}

static void delete_kept_versioned(versioned *tensor) {
    keeper *kept = tensor->manager_ctx;
    tensor->manager_ctx = kept->context;
    kept->deleter.versioned(tensor);
    end_keeper(kept);
}

static bool keep_until_deleted(void *tensor, bool legacy, PyObject *stream_owner) {
    keeper *kept = malloc(sizeof *kept);
    qdp_py_hold *hold = kept ? qdp_py_hold_object(stream_owner) : NULL;
    if (!hold) {
        free(kept);
        PyErr_NoMemory();
        return false;
    }
    if (legacy) {
        DLManagedTensor *managed = tensor;
        *kept = (keeper){managed->manager_ctx, {.legacy = managed->deleter}, hold};
        managed->manager_ctx = kept;
        managed->deleter = delete_kept_legacy;
    } else {
        versioned *managed = tensor;
        *kept = (keeper){managed->manager_ctx, {.versioned = managed->deleter}, hold};
        managed->manager_ctx = kept;
        managed->deleter = delete_kept_versioned;
    }
    return true;
}

static void delete_legacy(void *tensor) { ((DLManagedTensor *)tensor)->deleter(tensor); }
static void delete_versioned(void *tensor) { ((versioned *)tensor)->deleter(tensor); }

/* A consumer that takes the tensor renames the capsule, and must call the deleter itself. */
static void destroy_capsule(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, legacy_name))
        qdp_py_release(delete_legacy, PyCapsule_GetPointer(capsule, legacy_name));
    else if (PyCapsule_IsValid(capsule, versioned_name))
        qdp_py_release(delete_versioned, PyCapsule_GetPointer(capsule, versioned_name));
}

QDP_PY_FUNCTION(dlpack_export) {
    qdp_buffer *buffer;
    qdp_consumer consumer;
    int unordered, legacy, copied;
    PyObject *stream_owner;
    if (!PyArg_ParseTuple(args, "O&O&pppO", qdp_py_buffer, &buffer, qdp_py_maybe_stream,
                          &consumer.stream, &unordered, &legacy, &copied, &stream_owner))
        return NULL;
    consumer.unordered = unordered;
    const qdp_consumer *to = consumer.stream || unordered ? &consumer : NULL;
    DLManagedTensor *old_tensor = NULL;
    versioned *new_tensor = NULL;
    if (!QDP_PY_CALL(legacy ? qdp_buffer_export_legacy(buffer, to, &old_tensor, &err)
                            : qdp_buffer_export(buffer, to, &new_tensor, &err)))
        return NULL;
    void *tensor = legacy ? (void *)old_tensor : (void *)new_tensor;
    if (copied && !legacy) ((versioned *)tensor)->flags |= DLPACK_FLAG_BITMASK_IS_COPIED;
    PyObject *capsule = NULL;
    if (stream_owner == Py_None || keep_until_deleted(tensor, legacy, stream_owner))
        capsule = PyCapsule_New(tensor, legacy ? legacy_name : versioned_name, destroy_capsule);
    if (!capsule) qdp_py_release(legacy ? delete_legacy : delete_versioned, tensor);
    return capsule;
}
