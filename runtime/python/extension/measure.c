/* Measurements, and matrices of overlaps. */
#include "glue.h"

int qdp_py_measurement(PyObject *tuple, void *out) {
    qdp_measurement *m = out;
    PyObject *words;
    Py_ssize_t qubit_bytes, index_bytes;
    if (!PyArg_ParseTuple(tuple, "iOz#LKLz#i", &m->kind, &words, &m->qubits, &qubit_bytes,
                          &m->shots, &m->seed, &m->first_row, &m->indices, &index_bytes,
                          &m->method))
        return 0;
    m->count = (int)(qubit_bytes / (Py_ssize_t)sizeof *m->qubits);
    m->index_count = index_bytes / (Py_ssize_t)sizeof *m->indices;
    if (words == Py_None) return 1;
    const qdp_measurement *read;
    if (!qdp_py_options(words, (void *)&read)) return 0;
    m->sums = read->sums;
    m->count = read->count;
    return 1;
}

QDP_PY_FUNCTION(measure_states) {
    qdp_buffer *states, *result;
    qdp_measurement m = {0};
    qdp_measure_options options;
    if (!PyArg_ParseTuple(args, "O&O&i" CALL_FORMAT, qdp_py_buffer, &states, qdp_py_measurement, &m,
                          &options.order, CALL_ARGUMENTS(options.call)) ||
        !QDP_PY_CALL(qdp_measure_states(states, &m, &options, &result, &err)))
        return NULL;
    return qdp_py_from_buffer(result);
}

/* Releases the encoder of a call, and returns the call's status. */
static qdp_status ended(qdp_encoder *encoder, qdp_status status) {
    qdp_encoder_release(encoder);
    return status;
}

QDP_PY_FUNCTION(measure_data) {
    qdp_recipe *recipe;
    qdp_device *device;
    qdp_encoder *encoder;
    qdp_buffer *weights, *data, *result;
    qdp_measurement m = {0};
    qdp_measure_options options = {0};
    if (!PyArg_ParseTuple(args, "O&O&O&O&O&" CALL_FORMAT, qdp_py_recipe, &recipe, qdp_py_device,
                          &device, qdp_py_maybe_buffer, &weights, qdp_py_buffer, &data,
                          qdp_py_measurement, &m, CALL_ARGUMENTS(options.call)) ||
        !QDP_PY_CALL(qdp_py_weighted_encoder(recipe, device, data, weights, &encoder, &err)) ||
        !QDP_PY_CALL(ended(encoder, qdp_measure_data(encoder, data, &m, &options, &result, &err))))
        return NULL;
    return qdp_py_from_buffer(result);
}

QDP_PY_FUNCTION(fidelity) {
    qdp_buffer *a, *b, *result;
    qdp_call call;
    double tolerance;
    if (!PyArg_ParseTuple(args, "O&O&d" CALL_FORMAT, qdp_py_buffer, &a, qdp_py_maybe_buffer, &b,
                          &tolerance, CALL_ARGUMENTS(call)) ||
        !QDP_PY_CALL(qdp_fidelity_within(a, b, tolerance, &call, &result, &err)))
        return NULL;
    return qdp_py_from_buffer(result);
}

static qdp_status run_fidelity(qdp_py_loan *loan, double tolerance, qdp_error *err) {
    QDP_TRY(qdp_py_loan_open(loan, err));
    qdp_buffer **lent = loan->buffers, *result;
    const qdp_call call = {loan->stream, lent[2]};
    QDP_TRY(qdp_fidelity_within(lent[0], lent[1], tolerance, &call, &result, err));
    qdp_buffer_release(result);
    return qdp_buffer_wait(call.out, err);
}

QDP_PY_FUNCTION(fidelity_borrowed) {
    qdp_py_loan loan = {0};
    double tolerance;
    return qdp_py_none_if(
        PyArg_ParseTuple(args, "O&d", qdp_py_to_loan, &loan, &tolerance) &&
        QDP_PY_CALL(qdp_py_loan_close(&loan, run_fidelity(&loan, tolerance, &err))));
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
/* The encoder is for the width that the rows have after the job's scaler. */
static qdp_status encoder_for_gram(qdp_recipe *recipe, qdp_device *device, const qdp_buffer *x,
                                   qdp_buffer *weights, const qdp_gram_job *job, qdp_encoder **out,
                                   qdp_error *err) {
    int64_t rows, width;
    qdp_encoder *shared;
    qdp_rows_of(qdp_recipe_kind(recipe), qdp_buffer_layout(x)->shape, &rows, &width);
    QDP_TRY(qdp_recipe_encoder(recipe, device, qdp_scaled_width(job->scaler, job->scale, width),
                               &shared, err));
    return qdp_encoder_with_weights(shared, weights, out, err);
}

QDP_PY_FUNCTION(gram) {
    qdp_recipe *recipe;
    qdp_device *device;
    qdp_encoder *encoder = NULL;
    qdp_buffer *weights, *x, *y, *matrix;
    const qdp_gram_job *options;
    const char *x_name, *y_name;
    Py_ssize_t name_bytes; /* with a size, the format takes a path's bytes as well as None */
    qdp_call call;
    if (!PyArg_ParseTuple(args, "O&O&O&O&O&z#z#O&" CALL_FORMAT, qdp_py_recipe, &recipe,
                          qdp_py_device, &device, qdp_py_maybe_buffer, &weights, qdp_py_buffer, &x,
                          qdp_py_maybe_buffer, &y, &x_name, &name_bytes, &y_name, &name_bytes,
                          qdp_py_options, &options, CALL_ARGUMENTS(call)) ||
        !QDP_PY_CALL(encoder_for_gram(recipe, device, x, weights, options, &encoder, &err)))
        return NULL;
    qdp_gram_job job = *options; /* which other threads may be using */
    job.x_name = x_name;
    job.y_name = y_name;
    if (!job.output) {
        if (!QDP_PY_CALL(
                ended(encoder, qdp_gram_to_buffer(encoder, x, y, &job, &call, &matrix, &err))))
            return NULL;
        return qdp_py_from_buffer(matrix);
    }
    qdp_gram_report r;
    if (!QDP_PY_CALL(ended(encoder, qdp_gram_to_file(encoder, x, y, &job, &r, &err)))) return NULL;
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
