/* Measurements, and matrices of overlaps. */
#include "glue.h"

#define CALL_FORMAT "O&O&"
#define CALL_ARGUMENTS(call) qdp_py_maybe_stream, &(call).stream, qdp_py_maybe_buffer, &(call).out

static PyObject *expectation(PyObject *Py_UNUSED(module), PyObject *args) {
    qdp_buffer *states, *result = NULL;
    PyObject *tuple;
    qdp_measure_options options;
    qdp_error err;
    if (!PyArg_ParseTuple(args, "O&O!i" CALL_FORMAT, qdp_py_buffer, &states, &PyTuple_Type, &tuple,
                          &options.order, CALL_ARGUMENTS(options.call)))
        return NULL;
    const int count = (int)PyTuple_Size(tuple);
    const char **words = (const char **)PyMem_Calloc((size_t)count + 1, sizeof *words);
    if (!words) return PyErr_NoMemory();
    bool fine = true;
    for (int i = 0; i < count && fine; i++)
        fine = PyArg_Parse(PyTuple_GetItem(tuple, i), "s", &words[i]);
    fine = fine && QDP_PY_CALL(qdp_expectation(states, words, count, &options, &result, &err));
    PyMem_Free((void *)words);
    return fine ? qdp_py_from_buffer(result) : NULL;
}

static PyObject *bloch(PyObject *Py_UNUSED(module), PyObject *args) {
    qdp_buffer *states, *result;
    qdp_measure_options options;
    qdp_error err;
    if (!PyArg_ParseTuple(args, "O&i" CALL_FORMAT, qdp_py_buffer, &states, &options.order,
                          CALL_ARGUMENTS(options.call)) ||
        !QDP_PY_CALL(qdp_bloch(states, &options, &result, &err)))
        return NULL;
    return qdp_py_from_buffer(result);
}

static PyObject *probabilities(PyObject *Py_UNUSED(module), PyObject *args) {
    qdp_buffer *states, *result;
    PyObject *tuple;
    qdp_measure_options options;
    qdp_error err;
    if (!PyArg_ParseTuple(args, "O&Oi" CALL_FORMAT, qdp_py_buffer, &states, &tuple, &options.order,
                          CALL_ARGUMENTS(options.call)))
        return NULL;
    int qubits[64]; /* more than any state has, so the core finds the fault in a longer list */
    const int *listed = tuple == Py_None ? NULL : qubits;
    int count = 0;
    for (; listed && count < PyTuple_Size(tuple) && count < 64; count++)
        if (!PyArg_Parse(PyTuple_GetItem(tuple, count), "i", &qubits[count])) return NULL;
    if (!QDP_PY_CALL(qdp_probabilities(states, listed, count, &options, &result, &err)))
        return NULL;
    return qdp_py_from_buffer(result);
}

static PyObject *sample(PyObject *Py_UNUSED(module), PyObject *args) {
    qdp_buffer *states, *result;
    long long shots, first;
    unsigned long long seed;
    qdp_measure_options options = {0};
    qdp_error err;
    if (!PyArg_ParseTuple(args, "O&LKL" CALL_FORMAT, qdp_py_buffer, &states, &shots, &seed, &first,
                          CALL_ARGUMENTS(options.call)) ||
        !QDP_PY_CALL(qdp_sample(states, shots, seed, first, &options, &result, &err)))
        return NULL;
    return qdp_py_from_buffer(result);
}

static PyObject *fidelity(PyObject *Py_UNUSED(module), PyObject *args) {
    qdp_buffer *a, *b, *result;
    qdp_call call;
    qdp_error err;
    if (!PyArg_ParseTuple(args, "O&O&" CALL_FORMAT, qdp_py_buffer, &a, qdp_py_maybe_buffer, &b,
                          CALL_ARGUMENTS(call)) ||
        !QDP_PY_CALL(qdp_fidelity(a, b, &call, &result, &err)))
        return NULL;
    return qdp_py_from_buffer(result);
}

static PyObject *gram_read(PyObject *Py_UNUSED(module), PyObject *args) {
    qdp_source *source;
    PyObject *given;
    if (!PyArg_ParseTuple(args, "O&O", qdp_py_source, &source, &given)) return NULL;
    qdp_gram_job job = {0};
    qdp_arena arena = {0};
    qdp_buffer *rows = NULL;
    qdp_error err;
    const bool ok = qdp_py_read_options(given, &qdp_gram_option_table, &job, &arena) &&
                    QDP_PY_CALL(qdp_gram_read(source, &job, &rows, &err));
    qdp_arena_free(&arena);
    return ok ? qdp_py_from_buffer(rows) : NULL;
}

/* Gives the matrix, or the fields of the report where the job has an output. */
static PyObject *run_gram(qdp_encoder *encoder, qdp_buffer *x, qdp_buffer *y,
                          const qdp_gram_job *job, const qdp_call *call) {
    qdp_error err;
    if (!job->output) {
        qdp_buffer *matrix;
        if (!QDP_PY_CALL(qdp_gram_to_buffer(encoder, x, y, job, call, &matrix, &err))) return NULL;
        return qdp_py_from_buffer(matrix);
    }
    qdp_gram_report r;
    if (!QDP_PY_CALL(qdp_gram_to_file(encoder, x, y, job, &r, &err))) return NULL;
    PyObject *report = Py_BuildValue("NLLLLd", PyUnicode_DecodeFSDefault(r.output),
                                     (long long)r.first, (long long)r.rows, (long long)r.columns,
                                     (long long)r.resumed_rows, r.seconds);
    free(r.output);
    return report;
}

static PyObject *gram(PyObject *Py_UNUSED(module), PyObject *args) {
    qdp_recipe *recipe;
    qdp_device *device;
    qdp_buffer *x, *y;
    PyObject *given;
    qdp_gram_job job = {0};
    qdp_call call;
    Py_ssize_t name_bytes; /* with a size, the format takes a path's bytes as well as None */
    if (!PyArg_ParseTuple(args, "O&O&O&O&z#z#O" CALL_FORMAT, qdp_py_recipe, &recipe, qdp_py_device,
                          &device, qdp_py_buffer, &x, qdp_py_maybe_buffer, &y, &job.x_name,
                          &name_bytes, &job.y_name, &name_bytes, &given, CALL_ARGUMENTS(call)))
        return NULL;
    qdp_arena arena = {0};
    qdp_encoder *encoder;
    qdp_error err;
    PyObject *result = NULL;
    if (qdp_py_read_options(given, &qdp_gram_option_table, &job, &arena) &&
        QDP_PY_CALL(
            qdp_py_encoder_for(recipe, device, qdp_buffer_layout(x)->shape, &encoder, &err)))
        result = run_gram(encoder, x, y, &job, &call);
    qdp_arena_free(&arena);
    return result;
}

static PyObject *alignment(PyObject *Py_UNUSED(module), PyObject *args) {
    qdp_buffer *matrix;
    const int64_t *labels;
    Py_ssize_t bytes;
    int center;
    double value;
    qdp_error err;
    if (!PyArg_ParseTuple(args, "O&y#p", qdp_py_buffer, &matrix, &labels, &bytes, &center) ||
        !QDP_PY_CALL(qdp_alignment(matrix, labels, bytes / (Py_ssize_t)sizeof *labels, center,
                                   &value, &err)))
        return NULL;
    return PyFloat_FromDouble(value);
}

PyMethodDef qdp_py_measure_functions[] = {
    QDP_PY_FUNCTION(expectation), QDP_PY_FUNCTION(bloch),     QDP_PY_FUNCTION(probabilities),
    QDP_PY_FUNCTION(sample),      QDP_PY_FUNCTION(fidelity),  QDP_PY_FUNCTION(gram),
    QDP_PY_FUNCTION(gram_read),   QDP_PY_FUNCTION(alignment), QDP_PY_END,
};
