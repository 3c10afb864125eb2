/* Encoding. Python's Encoder holds a recipe, which lends an encoder for each width and device. */
#include "glue.h"

static void release(void *recipe) { qdp_recipe_release(recipe); }
static const qdp_py_kind kind = {"qdp.Encoder", release};

int qdp_py_recipe(PyObject *object, void *out) { return qdp_py_unwrap(&kind, object, false, out); }

QDP_PY_FUNCTION(encodings) {
    char *json;
    return QDP_PY_CALL(qdp_encodings(&json, &err)) ? qdp_py_take_text(json) : NULL;
}

QDP_PY_FUNCTION(recipe_create) {
    const char *spec, *source;
    qdp_recipe *recipe;
    if (!PyArg_ParseTuple(args, "sz", &spec, &source) ||
        !QDP_PY_CALL(qdp_recipe_create(spec, source, &recipe, &err)))
        return NULL;
    return Py_BuildValue("Ns", qdp_py_handle(&kind, recipe),
                         qdp_dtype_name(qdp_recipe_dtype(recipe)));
}

QDP_PY_FUNCTION(recipe_qubits) {
    qdp_recipe *recipe;
    if (!PyArg_ParseTuple(args, "O&", qdp_py_recipe, &recipe)) return NULL;
    return PyLong_FromLong(qdp_recipe_qubits(recipe));
}

QDP_PY_FUNCTION(recipe_spec) {
    qdp_recipe *recipe;
    char *json;
    if (!PyArg_ParseTuple(args, "O&", qdp_py_recipe, &recipe) ||
        !QDP_PY_CALL(qdp_recipe_spec(recipe, &json, &err)))
        return NULL;
    return qdp_py_take_text(json);
}

QDP_PY_FUNCTION(recipe_weights) {
    qdp_recipe *recipe;
    char *json;
    if (!PyArg_ParseTuple(args, "O&", qdp_py_recipe, &recipe) ||
        !QDP_PY_CALL(qdp_recipe_weights(recipe, &json, &err)))
        return NULL;
    return qdp_py_take_text(json);
}

QDP_PY_FUNCTION(recipe_explain) {
    qdp_recipe *recipe;
    qdp_device *device;
    long long width;
    char *text;
    if (!PyArg_ParseTuple(args, "O&O&L", qdp_py_recipe, &recipe, qdp_py_device, &device, &width) ||
        !QDP_PY_CALL(qdp_recipe_explain(recipe, device, width, &text, &err)))
        return NULL;
    return qdp_py_take_text(text);
}

QDP_PY_FUNCTION(recipe_draw) {
    qdp_recipe *recipe;
    long long width;
    char *text;
    if (!PyArg_ParseTuple(args, "O&L", qdp_py_recipe, &recipe, &width) ||
        !QDP_PY_CALL(qdp_recipe_draw(recipe, width, &text, &err)))
        return NULL;
    return qdp_py_take_text(text);
}

qdp_status qdp_py_encoder_for(qdp_recipe *recipe, qdp_device *device, qdp_shape shape,
                              qdp_encoder **out, qdp_error *err) {
    int64_t rows, width;
    qdp_rows_of(qdp_recipe_kind(recipe), shape, &rows, &width);
    return qdp_recipe_encoder(recipe, device, width, out, err);
}

qdp_status qdp_py_weighted_encoder(qdp_recipe *recipe, qdp_device *device, const qdp_buffer *data,
                                   qdp_buffer *weights, qdp_encoder **out, qdp_error *err) {
    qdp_encoder *shared;
    QDP_TRY(qdp_py_encoder_for(recipe, device, qdp_buffer_layout(data)->shape, &shared, err));
    return qdp_encoder_with_weights(shared, weights, out, err);
}

static int64_t widest_row(const qdp_encoder_config *config) {
    if (config->kind == QDP_CIRCUIT)
        return config->plan->amplitudes ? config->plan->amplitudes : config->plan->width;
    if (config->kind == QDP_BASIS) return 1;
    return config->qubits < 63 ? INT64_C(1) << config->qubits : INT64_MAX;
}

QDP_PY_FUNCTION(check_states) {
    qdp_recipe *recipe;
    qdp_device *device;
    qdp_shape shape;
    qdp_encoder *encoder;
    long long rows;
    return qdp_py_none_if(PyArg_ParseTuple(args, "O&O&O&L", qdp_py_recipe, &recipe, qdp_py_device,
                                           &device, qdp_py_shape, &shape, &rows) &&
                          QDP_PY_CALL(qdp_py_encoder_for(recipe, device, shape, &encoder, &err)) &&
                          QDP_PY_CALL(qdp_encoder_check_states(encoder, rows, &err)));
}

/* The rows that data of this shape has, the qubits, and the bytes of input, output and scratch. */
QDP_PY_FUNCTION(recipe_estimate) {
    qdp_recipe *recipe;
    qdp_device *device;
    qdp_shape shape;
    qdp_dtype dtype;
    qdp_encoder *encoder;
    if (!PyArg_ParseTuple(args, "O&O&O&O&", qdp_py_recipe, &recipe, qdp_py_device, &device,
                          qdp_py_shape, &shape, qdp_py_dtype, &dtype) ||
        !QDP_PY_CALL(qdp_py_encoder_for(recipe, device, shape, &encoder, &err)))
        return NULL;
    const qdp_encoder_config *config = qdp_encoder_get_config(encoder);
    int64_t rows, width;
    qdp_rows_of(config->kind, shape, &rows, &width);
    if (width == 0) width = widest_row(config);
    const qdp_estimate bytes = qdp_encoder_estimate(encoder, rows, width, dtype);
    return Py_BuildValue("Liddd", (long long)rows, config->qubits, bytes.input_bytes,
                         bytes.output_bytes, bytes.scratch_bytes);
}

/* With `check`, and outside a capture, it waits for the states and raises their bad row. */
static qdp_status encode_checked(qdp_recipe *recipe, qdp_device *device, qdp_buffer *weights,
                                 qdp_buffer *data, qdp_encode_options options, bool check,
                                 qdp_buffer **out, qdp_error *err) {
    qdp_encoder *encoder;
    QDP_TRY(qdp_py_weighted_encoder(recipe, device, data, weights, &encoder, err));
    qdp_stream *stream = options.call.stream;
    options.unchecked = !check || (stream && qdp_stream_capturing(stream));
    options.awaited = stream && !options.unchecked;
    qdp_buffer *states = NULL;
    qdp_status status = qdp_encode(encoder, data, &options, &states, err);
    qdp_encoder_release(encoder);
    if (status == QDP_OK && options.awaited) status = qdp_buffer_wait(states, err);
    if (status == QDP_OK) *out = states;
    else qdp_buffer_release(states);
    return status;
}

QDP_PY_FUNCTION(encode) {
    qdp_recipe *recipe;
    qdp_device *device;
    qdp_buffer *weights, *data, *states = NULL;
    qdp_encode_options options = {0};
    int check;
    if (!PyArg_ParseTuple(args, "O&O&O&O&" CALL_FORMAT "p", qdp_py_recipe, &recipe, qdp_py_device,
                          &device, qdp_py_maybe_buffer, &weights, qdp_py_buffer, &data,
                          CALL_ARGUMENTS(options.call), &check) ||
        !QDP_PY_CALL(encode_checked(recipe, device, weights, data, options, check, &states, &err)))
        return NULL;
    return qdp_py_from_buffer(states);
}

/* An encode that lives wholly in another library's memory, on that library's stream. */
typedef struct {
    qdp_recipe *recipe;
    qdp_device *device;
    unsigned long long stream;
    qdp_layout data, states, scratch; /* no scratch where its address is 0 */
    qdp_py_hold *data_owner;          /* NULL if the library's allocator keeps the data */
    int check;
} borrowed_call;

static qdp_status run_borrowed(borrowed_call *call, qdp_error *err) {
    call->data.device = call->states.device = call->scratch.device = call->device;
    qdp_stream *stream = NULL;
    qdp_status status = qdp_stream_wrap(call->device, (uintptr_t)call->stream, &stream, err);
    if (call->data_owner && (status != QDP_OK || qdp_stream_capturing(stream))) {
        qdp_py_let_go(call->data_owner); /* a graph's owner keeps its inputs alive */
        call->data_owner = NULL;
    }
    QDP_TRY(status);

    /* The memory is ready on the one stream that uses it, so there is nothing to order. */
    qdp_buffer *data = NULL, *states = NULL;
    qdp_encode_options options = {.call.stream = stream};
    status = qdp_buffer_wrap(&call->data, call->data_owner ? qdp_py_let_go : NULL, call->data_owner,
                             NULL, &data, err);
    if (status == QDP_OK)
        status = qdp_buffer_wrap(&call->states, NULL, NULL, NULL, &options.call.out, err);
    if (status == QDP_OK && call->scratch.data)
        status = qdp_buffer_wrap(&call->scratch, NULL, NULL, NULL, &options.scratch, err);
    if (status == QDP_OK)
        status = encode_checked(call->recipe, call->device, NULL, data, options, call->check,
                                &states, err);
    qdp_buffer_release(states);
    qdp_buffer_release(options.scratch);
    qdp_buffer_release(options.call.out);
    qdp_buffer_release(data);
    qdp_stream_release(stream);
    return status;
}

/* It does everything in one call from Python, since a small encode takes only microseconds. */
QDP_PY_FUNCTION(encode_borrowed) {
    borrowed_call call = {0};
    PyObject *states, *scratch, *owner;
    long long rows, amplitudes, scratch_bytes;
    if (!PyArg_ParseTuple(args, "O&O&KO&O(LL)OLOp", qdp_py_recipe, &call.recipe, qdp_py_device,
                          &call.device, &call.stream, qdp_py_layout, &call.data, &states, &rows,
                          &amplitudes, &scratch, &scratch_bytes, &owner, &call.check))
        return NULL;
    call.states = (qdp_layout){.data = PyLong_AsVoidPtr(states),
                               .dtype = qdp_recipe_dtype(call.recipe),
                               .shape = {2, {rows, amplitudes}},
                               .strides = {amplitudes, 1}};
    call.scratch = (qdp_layout){.data = PyLong_AsVoidPtr(scratch),
                                .dtype = QDP_UINT8,
                                .shape = {1, {scratch_bytes}},
                                .strides = {1}};
    if (PyErr_Occurred()) return NULL;
    if (owner != Py_None) {
        call.data_owner = qdp_py_hold_object(owner);
        if (!call.data_owner) return NULL;
    }
    return qdp_py_none_if(QDP_PY_CALL(run_borrowed(&call, &err)));
}
