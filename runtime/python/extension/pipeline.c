/* Jobs: batch by batch, whole, or as a script. */
#include "glue.h"

#include <stdio.h>

/* What the hooks of a job work with. */
typedef struct {
    qdp_job job;
    qdp_recipe *recipe;
    qdp_device *device;
    qdp_batches *batches;
    qdp_py_hold *inputs; /* keeps the options, the source and the recipe alive between batches */
    /* These may refer to the pipeline, and the garbage collector cannot see into a handle. So they
     * are only borrowed, and each call passes them again. */
    PyObject *produce, *map;
    PyObject *raised; /* a list of one: the latest exception of those two functions, or None */
} job_context;

/* ---- Hooks ---- */

static qdp_status lend_encoder(void *context, int64_t width, qdp_encoder **out, qdp_error *err) {
    const job_context *job = context;
    return qdp_recipe_encoder(job->recipe, job->device, width, out, err);
}

/* An integer past 64 bits becomes text, as it does in a file. */
static qdp_status add_integer_label(qdp_labels *labels, PyObject *integer) {
    int overflow;
    const long long value = PyLong_AsLongLongAndOverflow(integer, &overflow);
    if (!overflow) return qdp_labels_add_integer(labels, value, NULL);
    PyObject *digits = PyObject_Str(integer);
    Py_ssize_t size;
    const char *text = digits ? PyUnicode_AsUTF8AndSize(digits, &size) : NULL;
    const qdp_status status = text ? qdp_labels_add_text(labels, text, (size_t)size, NULL) : QDP_OK;
    Py_XDECREF(digits);
    return status;
}

static bool add_label(qdp_labels *labels, PyObject *label) {
    qdp_status status;
    PyObject *integer = PyUnicode_Check(label) ? NULL : PyNumber_Index(label); /* NumPy's too */
    if (PyUnicode_Check(label)) {
        Py_ssize_t size;
        const char *text = PyUnicode_AsUTF8AndSize(label, &size);
        if (!text) return false;
        status = qdp_labels_add_text(labels, text, (size_t)size, NULL);
    } else if (integer) {
        status = add_integer_label(labels, integer);
        Py_DECREF(integer);
    } else {
        PyErr_Clear();
        status = qdp_labels_add_real(labels, PyFloat_AsDouble(label), NULL);
    }
    if (status != QDP_OK) PyErr_NoMemory();
    return !PyErr_Occurred();
}

static void keep_exception(job_context *job) {
    qdp_py_exception kept;
    qdp_py_set_aside(&kept);
    PyErr_NormalizeException(&kept.type, &kept.value, &kept.traceback);
    if (kept.traceback) PyException_SetTraceback(kept.value, kept.traceback);
    PyList_SetItem(job->raised, 0, kept.value);
    Py_DECREF(kept.type);
    Py_XDECREF(kept.traceback);
}

/* Ends a hook that called Python, and gives up `result` and the GIL. */
static qdp_status end_hook(job_context *job, PyObject *result, qdp_buffer *buffer, qdp_buffer **out,
                           PyGILState_STATE gil, qdp_error *err) {
    qdp_status status = QDP_OK;
    if (PyErr_Occurred()) {
        status = PyErr_ExceptionMatches(PyExc_KeyboardInterrupt) ? QDP_EINTERRUPT : QDP_EINVAL;
        qdp_fail(err, status, "a Python function raised an exception");
        if (err) err->cause = QDP_CAUSE_HOOK;
        keep_exception(job);
    } else {
        *out = buffer ? qdp_buffer_retain(buffer) : NULL;
    }
    Py_XDECREF(result);
    PyGILState_Release(gil);
    return status;
}

/* The function gives (a buffer or None, a list of labels). */
static qdp_status produce(void *context, qdp_buffer **rows, qdp_labels *labels, qdp_error *err) {
    job_context *job = context;
    const PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result = PyObject_CallNoArgs(job->produce), *list;
    qdp_buffer *buffer = NULL;
    if (result &&
        PyArg_ParseTuple(result, "O&O!", qdp_py_maybe_buffer, &buffer, &PyList_Type, &list)) {
        for (Py_ssize_t i = 0; labels && i < PyList_Size(list); i++)
            if (!add_label(labels, PyList_GetItem(list, i))) break;
    }
    return end_hook(job, result, buffer, rows, gil, err);
}

static PyObject *from_batch(const qdp_batch *batch) {
    PyObject *indices = batch->indices ? PyByteArray_FromStringAndSize((const char *)batch->indices,
                                                                       batch->rows * 8)
                                       : Py_NewRef(Py_None);
    return Py_BuildValue("NNLNNN", qdp_py_from_buffer(qdp_buffer_retain(batch->states)),
                         qdp_py_from_stream(qdp_stream_retain(batch->stream)),
                         (long long)batch->first, indices, qdp_py_from_labels(batch->labels),
                         qdp_py_from_integers(batch->bad_rows, batch->bad_row_count));
}

static qdp_status map(void *context, const qdp_batch *batch, qdp_buffer **out, qdp_error *err) {
    job_context *job = context;
    const PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result = PyObject_CallFunction(job->map, "(N)", from_batch(batch));
    qdp_buffer *buffer = NULL;
    if (result) qdp_py_maybe_buffer(result, (void *)&buffer);
    return end_hook(job, result, buffer, out, gil, err);
}

static void collect_garbage(void *Py_UNUSED(context)) {
    const PyGILState_STATE gil = PyGILState_Ensure();
    PyGC_Collect();
    PyGILState_Release(gil);
}

/* Where a hook caused the failure, its own exception is raised instead. One that was raised while
 * reading ahead is dropped if an earlier batch has failed. */
static bool finish_job_call(job_context *job, qdp_status status, const qdp_error *err) {
    if (qdp_py_finish_call(status, err)) return true;
    PyObject *own = PyList_GetItem(job->raised, 0);
    if (own && own != Py_None && err->cause == QDP_CAUSE_HOOK)
        PyErr_Restore(PyObject_Type(own), Py_NewRef(own), PyException_GetTraceback(own));
    PyList_SetItem(job->raised, 0, Py_NewRef(Py_None));
    return false;
}
/* QDP_PY_CALL for a call that runs the job's hooks. */
#define JOB_CALL(job, call) QDP_PY_WITHOUT_GIL(finish_job_call((job), (call), &err))

/* ---- Jobs ---- */

/* `inputs` is (options, source or None, buffer or None, recipe, device). */
static bool read_job(PyObject *inputs, job_context *to) {
    const qdp_job *options;
    qdp_source *source;
    qdp_buffer *data;
    if (!PyArg_ParseTuple(inputs, "O&O&O&O&O&", qdp_py_options, &options, qdp_py_maybe_source,
                          &source, qdp_py_maybe_buffer, &data, qdp_py_recipe, &to->recipe,
                          qdp_py_device, &to->device))
        return false;
    qdp_job *job = &to->job;
    *job = *options;
    job->source = source;
    job->data = data;
    job->kind = qdp_recipe_kind(to->recipe);
    job->hooks = (qdp_job_hooks){.context = to,
                                 .encoder = lend_encoder,
                                 .produce = to->produce == Py_None ? NULL : produce,
                                 .map = to->map == Py_None ? NULL : map,
                                 .collect = collect_garbage};
    return true;
}

static void release(void *context) {
    job_context *job = context;
    qdp_batches_close(job->batches);
    if (job->inputs) qdp_py_let_go(job->inputs);
    free(job);
}
static const qdp_py_kind kind = {"qdp.Batches", release};

static int to_job(PyObject *object, void *out) { return qdp_py_unwrap(&kind, object, false, out); }

QDP_PY_FUNCTION(batches_open) {
    job_context *job = calloc(1, sizeof *job);
    if (!job) return PyErr_NoMemory();
    PyObject *handle = qdp_py_handle(&kind, job), *inputs;
    if (!handle) return NULL;
    job->map = Py_None;
    if (PyArg_ParseTuple(args, "O!OO!", &PyTuple_Type, &inputs, &job->produce, &PyList_Type,
                         &job->raised))
        job->inputs = qdp_py_hold_object(inputs);
    if (job->inputs && read_job(inputs, job) &&
        JOB_CALL(job, qdp_batches_open(&job->job, &job->batches, &err)))
        return handle;
    Py_DECREF(handle);
    return NULL;
}

QDP_PY_FUNCTION(batches_next) {
    job_context *job;
    PyObject *function, *raised;
    if (!PyArg_ParseTuple(args, "O&OO!", to_job, &job, &function, &PyList_Type, &raised))
        return NULL;
    job->produce = function;
    job->raised = raised;
    const qdp_batch *batch;
    if (!JOB_CALL(job, qdp_batches_next(job->batches, &batch, &err))) return NULL;
    return batch ? from_batch(batch) : Py_NewRef(Py_None);
}

static PyObject *stage_seconds(const qdp_report *report) {
    PyObject *stages = PyTuple_New(QDP_STAGE_COUNT);
    for (int i = 0; stages && i < QDP_STAGE_COUNT; i++) {
        PyObject *pair =
            Py_BuildValue("sd", qdp_stage_name((qdp_stage)i), report->stage_seconds[i]);
        if (!pair || PyTuple_SetItem(stages, i, pair) < 0) Py_CLEAR(stages);
    }
    return stages;
}

static PyObject *from_path(const char *path) {
    return path ? PyUnicode_DecodeFSDefault(path) : Py_NewRef(Py_None);
}

static PyObject *from_report(const qdp_report *report) {
    PyObject *scaler =
        report->scaler ? qdp_py_from_scaler(qdp_scaler_retain(report->scaler)) : Py_NewRef(Py_None);
#define COUNT(name) #name, (long long)report->name
#define REAL(name) #name, report->name
    return Py_BuildValue("{sLsLsLsLsLsLsdsdsdsdsdsdsdsssNsNsNsNsNsN}", COUNT(rows), COUNT(first),
                         COUNT(resumed_rows), COUNT(qubits), COUNT(batch), COUNT(streams),
                         REAL(seconds), REAL(input_bytes), REAL(state_bytes), REAL(output_bytes),
                         REAL(device_memory), REAL(host_memory), "overlap", report->overlap_seconds,
                         "bound", qdp_stage_name(report->bound), "output",
                         from_path(report->output), "labels", from_path(report->labels), "stages",
                         stage_seconds(report), "bad_rows",
                         qdp_py_from_integers(report->bad_rows, report->bad_row_count), "scaler",
                         scaler, "text", qdp_py_take_text(qdp_report_text(report)));
#undef COUNT
#undef REAL
}

QDP_PY_FUNCTION(run_job) {
    PyObject *inputs;
    const char *map_source, *map_variables;
    int dry;
    job_context job = {0};
    if (!PyArg_ParseTuple(args, "O!OO!Ozzp", &PyTuple_Type, &inputs, &job.produce, &PyList_Type,
                          &job.raised, &job.map, &map_source, &map_variables, &dry) ||
        !read_job(inputs, &job))
        return NULL;
    job.job.map_source = map_source;
    job.job.map_variables = map_variables;
    qdp_report report;
    if (!JOB_CALL(&job, (dry ? qdp_dry_run : qdp_run)(&job.job, &report, &err))) return NULL;
    PyObject *result = from_report(&report);
    qdp_report_free(&report);
    return result;
}

/* ---- Scripts ---- */

static qdp_status run_and_flush(const char *path, int count, const char *const *arguments,
                                char **json, qdp_error *err) {
    const qdp_status status = qdp_run_script(path, count, arguments, json, err);
    fflush(stdout); /* so that what Lua printed comes before what Python prints next */
    return status;
}

QDP_PY_FUNCTION(run_script) {
    const char *path;
    PyObject *tuple;
    if (!PyArg_ParseTuple(args, "yO!", &path, &PyTuple_Type, &tuple)) return NULL;
    const int count = (int)PyTuple_Size(tuple);
    const char **arguments = (const char **)calloc((size_t)count + 1, sizeof(char *));
    if (!arguments) return PyErr_NoMemory();
    bool ok = true;
    for (int i = 0; ok && i < count; i++)
        ok = PyArg_Parse(PyTuple_GetItem(tuple, i), "y", &arguments[i]);
    char *json = NULL;
    ok = ok && QDP_PY_CALL(run_and_flush(path, count, arguments, &json, &err));
    free((void *)arguments);
    return ok ? qdp_py_take_text(json) : NULL;
}

/* Whether a job that says nothing of shards follows the launcher. */
QDP_PY_FUNCTION(shards_by_default) { return PyBool_FromLong(!qdp_find_launcher().on_request); }
