/* Measurements, and matrices of overlaps. */
#include "glue.h"

QDP_PY_FUNCTION(expectation) {
    qdp_buffer *states, *result = NULL;
    PyObject *tuple;
    qdp_measure_options options;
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

QDP_PY_FUNCTION(bloch) {
    qdp_buffer *states, *result;
    qdp_measure_options options;
    if (!PyArg_ParseTuple(args, "O&i" CALL_FORMAT, qdp_py_buffer, &states, &options.order,
                          CALL_ARGUMENTS(options.call)) ||
        !QDP_PY_CALL(qdp_bloch(states, &options, &result, &err)))
        return NULL;
    return qdp_py_from_buffer(result);
}

QDP_PY_FUNCTION(probabilities) {
    qdp_buffer *states, *result;
    PyObject *tuple;
    qdp_measure_options options;
    if (!PyArg_ParseTuple(args, "O&Oi" CALL_FORMAT, qdp_py_buffer, &states, &tuple, &options.order,
                          CALL_ARGUMENTS(options.call)))
        return NULL;
    int qubits[64]; /* no state has so many, so a list that is cut short here is still refused */
    const int *listed = tuple == Py_None ? NULL : qubits;
    int count = 0;
    for (; listed && count < PyTuple_Size(tuple) && count < 64; count++)
        if (!PyArg_Parse(PyTuple_GetItem(tuple, count), "i", &qubits[count])) return NULL;
    if (!QDP_PY_CALL(qdp_probabilities(states, listed, count, &options, &result, &err)))
        return NULL;
    return qdp_py_from_buffer(result);
}

QDP_PY_FUNCTION(sample) {
    qdp_buffer *states, *result;
    long long shots, first;
    unsigned long long seed;
    qdp_measure_options options = {0};
    if (!PyArg_ParseTuple(args, "O&LKL" CALL_FORMAT, qdp_py_buffer, &states, &shots, &seed, &first,
                          CALL_ARGUMENTS(options.call)) ||
        !QDP_PY_CALL(qdp_sample(states, shots, seed, first, &options, &result, &err)))
        return NULL;
    return qdp_py_from_buffer(result);
}

/* The indices come as the bytes of 8-byte numbers. */
QDP_PY_FUNCTION(sample_indexed) {
    qdp_buffer *states, *result;
    long long shots;
    unsigned long long seed;
    const char *indices;
    Py_ssize_t size;
    qdp_measure_options options = {0};
    if (!PyArg_ParseTuple(args, "O&LKy#" CALL_FORMAT, qdp_py_buffer, &states, &shots, &seed,
                          &indices, &size, CALL_ARGUMENTS(options.call)) ||
        !QDP_PY_CALL(qdp_sample_indexed(states, shots, seed, (const int64_t *)indices, size / 8,
                                        &options, &result, &err)))
        return NULL;
    return qdp_py_from_buffer(result);
}

QDP_PY_FUNCTION(fidelity) {
    qdp_buffer *a, *b, *result;
    qdp_call call;
    if (!PyArg_ParseTuple(args, "O&O&" CALL_FORMAT, qdp_py_buffer, &a, qdp_py_maybe_buffer, &b,
                          CALL_ARGUMENTS(call)) ||
        !QDP_PY_CALL(qdp_fidelity(a, b, &call, &result, &err)))
        return NULL;
    return qdp_py_from_buffer(result);
}

QDP_PY_FUNCTION(gram_read) {
    qdp_source *source;
    const qdp_gram_job *job;
    qdp_buffer *rows;
    if (!PyArg_ParseTuple(args, "O&O&", qdp_py_source, &source, qdp_py_options, &job) ||
        !QDP_PY_CALL(qdp_gram_read(source, job, &rows, &err)))
        return NULL;
    return qdp_py_from_buffer(rows);
}

/* Gives the matrix, or the fields of the report where the job has an output. */
QDP_PY_FUNCTION(gram) {
    qdp_recipe *recipe;
    qdp_device *device;
    qdp_encoder *encoder;
    qdp_buffer *x, *y, *matrix;
    qdp_gram_job *job;
    const char *x_name, *y_name;
    Py_ssize_t name_bytes; /* with a size, the format takes a path's bytes as well as None */
    qdp_call call;
    if (!PyArg_ParseTuple(args, "O&O&O&O&z#z#O&" CALL_FORMAT, qdp_py_recipe, &recipe, qdp_py_device,
                          &device, qdp_py_buffer, &x, qdp_py_maybe_buffer, &y, &x_name, &name_bytes,
                          &y_name, &name_bytes, qdp_py_options, &job, CALL_ARGUMENTS(call)) ||
        !QDP_PY_CALL(
            qdp_py_encoder_for(recipe, device, qdp_buffer_layout(x)->shape, &encoder, &err)))
        return NULL;
    job->x_name = x_name;
    job->y_name = y_name;
    if (!job->output) {
        if (!QDP_PY_CALL(qdp_gram_to_buffer(encoder, x, y, job, &call, &matrix, &err))) return NULL;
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

/* The classes and the values are packed into bytes, or are None. */
QDP_PY_FUNCTION(alignment) {
    qdp_buffer *gram;
    qdp_alignment_options options = {0};
    Py_ssize_t class_bytes, value_bytes;
    int center, rescale;
    if (!PyArg_ParseTuple(args, "O&z#z#O&pp", qdp_py_buffer, &gram, &options.classes, &class_bytes,
                          &options.values, &value_bytes, qdp_py_maybe_buffer, &options.matrix,
                          &center, &rescale))
        return NULL;
    options.count = (options.classes ? class_bytes : value_bytes) / (Py_ssize_t)sizeof(double);
    options.center = center;
    options.rescale = rescale;
    double value;
    if (!QDP_PY_CALL(qdp_alignment_with(gram, &options, &value, &err))) return NULL;
    return PyFloat_FromDouble(value);
}
