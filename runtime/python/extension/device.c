/* Devices. */
#include "glue.h"

static const qdp_py_kind kind = {"qdp.Device", NULL};

int qdp_py_device(PyObject *object, void *out) { return qdp_py_unwrap(&kind, object, false, out); }

QDP_PY_FUNCTION(gpu_count) {
    qdp_py_release_gil();
    const int count = qdp_gpu_count(NULL);
    qdp_py_acquire_gil();
    return PyLong_FromLong(count);
}

QDP_PY_FUNCTION(device_open) {
    const char *name;
    qdp_device *device;
    if (!PyArg_ParseTuple(args, "z", &name) || !QDP_PY_CALL(qdp_device_open(name, &device, &err)))
        return NULL;
    return Py_BuildValue("Nssi", qdp_py_handle(&kind, device), qdp_device_name(device),
                         qdp_device_model(device), qdp_device_gpu_index(device));
}

QDP_PY_FUNCTION(device_stats) {
    qdp_device *device;
    if (!PyArg_ParseTuple(args, "O&", qdp_py_device, &device)) return NULL;
    qdp_py_release_gil();
    const qdp_device_stats stats = qdp_device_get_stats(device);
    qdp_py_acquire_gil();
#define FIELD(name) #name, (unsigned long long)stats.name
    return Py_BuildValue("{sKsKsKsKsKsKsKsKsK}", FIELD(live_bytes), FIELD(peak_bytes),
                         FIELD(pinned_bytes), FIELD(limit_bytes), FIELD(free_bytes),
                         FIELD(total_bytes), FIELD(live_streams), FIELD(events_created),
                         FIELD(scratch_overflows));
#undef FIELD
}

QDP_PY_FUNCTION(device_synchronize) {
    qdp_device *device;
    return qdp_py_none_if(PyArg_ParseTuple(args, "O&", qdp_py_device, &device) &&
                          QDP_PY_CALL(qdp_device_synchronize(device, &err)));
}

QDP_PY_FUNCTION(device_trim) {
    qdp_device *device;
    return qdp_py_none_if(PyArg_ParseTuple(args, "O&", qdp_py_device, &device) &&
                          QDP_PY_CALL(qdp_device_trim(device, &err)));
}

QDP_PY_FUNCTION(device_set_memory_limit) {
    qdp_device *device;
    long long bytes;
    if (!PyArg_ParseTuple(args, "O&L", qdp_py_device, &device, &bytes)) return NULL;
    if (bytes < 0) return PyErr_Format(PyExc_ValueError, "a memory limit cannot be negative");
    qdp_py_release_gil();
    qdp_device_set_memory_limit(device, (uint64_t)bytes);
    qdp_py_acquire_gil();
    Py_RETURN_NONE;
}
