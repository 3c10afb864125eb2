#include "engine/states.h"

#include <inttypes.h>
#include <jansson.h>
#include <string.h>

#include "base/errors.h"
#include "core/device.h"

static const char *name_of(qdp_qubit_order order) {
    return order == QDP_ORDER_BIG ? "big" : "little";
}

qdp_qubit_order qdp_order_in(const char *meta) {
    json_t *object = meta ? json_loads(meta, 0, NULL) : NULL;
    const char *name = json_string_value(json_object_get(object, "order"));
    qdp_qubit_order order = QDP_ORDER_OF_STATES;
    if (name && strcmp(name, "little") == 0) order = QDP_ORDER_LITTLE;
    if (name && strcmp(name, "big") == 0) order = QDP_ORDER_BIG;
    json_decref(object);
    return order;
}

qdp_status qdp_states_set_order(qdp_states *states, qdp_qubit_order own, qdp_qubit_order order,
                                qdp_error *err) {
    if (order && own && order != own)
        return qdp_fail(err, QDP_EINVAL,
                        "the option says order \"%s\", but the states were made in \"%s\"",
                        name_of(order), name_of(own));
    states->order = order ? order : own;
    return QDP_OK;
}

qdp_status qdp_states_describe(qdp_buffer *buffer, qdp_qubit_order order, qdp_states *out,
                               qdp_error *err) {
    const qdp_layout *layout = qdp_buffer_layout(buffer);
    const bool single = layout->dtype == QDP_COMPLEX64 || layout->dtype == QDP_FLOAT32;
    *out = (qdp_states){.buffer = buffer, .dtype = single ? QDP_COMPLEX64 : QDP_COMPLEX128};
    out->real_dtype = qdp_real_dtype(out->dtype);
    int64_t width;
    qdp_rows_of(QDP_AMPLITUDE, layout->shape, &out->rows, &width);
    if (layout->shape.ndim > 2 || width < 2 || (width & (width - 1)))
        return qdp_fail(err, QDP_EINVAL, "states have the shape [rows, 2^qubits], not %s",
                        qdp_format_shape(layout->shape).text);
    out->qubits = __builtin_ctzll((uint64_t)width);
    return qdp_states_set_order(out, qdp_order_in(qdp_buffer_meta(buffer)), order, err);
}

qdp_status qdp_states_bit(const qdp_states *states, int64_t qubit, int *bit, qdp_error *err) {
    if (!states->order) {
        qdp_fail(err, QDP_EINVAL,
                 "the states do not say their qubit order: give the option order, \"little\" "
                 "(Qiskit's) or \"big\" (PennyLane's)");
        return qdp_with_cause(err, QDP_EINVAL, QDP_CAUSE_NO_ORDER);
    }
    if (qubit < 0 || qubit >= states->qubits)
        return qdp_fail(err, QDP_EINVAL,
                        "there is no qubit %" PRId64 ": the states have qubits 0 to %d", qubit,
                        states->qubits - 1);
    *bit = states->order == QDP_ORDER_BIG ? states->qubits - 1 - (int)qubit : (int)qubit;
    return QDP_OK;
}

/* A GPU loads 16 bytes at a time. */
bool qdp_states_in_place(const qdp_buffer *buffer, const qdp_device *device, qdp_dtype dtype) {
    const qdp_layout *layout = qdp_buffer_layout(buffer);
    const size_t alignment = qdp_is_gpu(device) ? 16 : qdp_dtype_size(dtype);
    return layout->device == device && layout->dtype == dtype && qdp_buffer_is_compact(buffer) &&
           (uintptr_t)layout->data % alignment == 0;
}

qdp_status qdp_states_read(qdp_work *work, qdp_states *states, qdp_error *err) {
    states->data = qdp_buffer_layout(states->buffer)->data;
    if (qdp_states_in_place(states->buffer, work->device, states->dtype))
        return qdp_work_read(work, states->buffer, err);
    qdp_buffer *copy = NULL;
    QDP_TRY(qdp_buffer_to(states->buffer, work->device, states->dtype,
                          &(qdp_call){work->stream, NULL}, &copy, err));
    states->data = qdp_buffer_layout(copy)->data;
    const qdp_status status = qdp_work_read(work, copy, err);
    qdp_buffer_release(copy);
    return status;
}
