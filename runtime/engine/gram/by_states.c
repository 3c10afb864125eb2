/* Overlaps from the inner products of states, which the caller gave or an encoder makes. */
#include "core/device.h"
#include "engine/gram/overlaps.h"

/* A state that was given takes no memory, unless it must be copied or converted. */
static double given_row_bytes(const qdp_overlaps *overlaps, const qdp_buffer *set) {
    const qdp_states_shape *shape = &overlaps->states;
    if (qdp_states_in_place(set, overlaps->device, shape->dtype)) return 0;
    return (double)qdp_dtype_size(shape->dtype) * (double)shape->width;
}

static double encoded_row_bytes(const qdp_overlaps *overlaps, const qdp_buffer *set) {
    (void)set;
    const qdp_encoder_config *config = qdp_encoder_get_config(overlaps->encoder);
    return ldexp((double)qdp_dtype_size(config->dtype), config->qubits);
}

static double scratch_bytes(const qdp_overlaps *overlaps, int64_t rows, int64_t columns) {
    const qdp_states_shape *shape = &overlaps->states;
    if (!rows || !columns) return 0;
    if (qdp_is_gpu(overlaps->device) || overlaps->inner.method == QDP_INNER_UNWRITTEN)
        return qdp_inner_products_scratch(shape, &overlaps->inner, rows, columns);
    const qdp_state_pair states = {
        .dtype = shape->dtype, .length = shape->width, .order = overlaps->order};
    return (double)qdp_most_state_overlaps_scratch(
        &(qdp_square_args){.rows = rows, .columns = columns, .states = states});
}

static qdp_status take_states(const qdp_overlaps *overlaps, qdp_buffer *rows, int64_t tile,
                              qdp_encode_options options, qdp_operand *operand, qdp_error *err) {
    (void)overlaps, (void)tile, (void)options, (void)err;
    operand->view = qdp_buffer_retain(rows);
    return QDP_OK;
}

/* A large encode is several launches, and the card drains at the end of each. On several streams,
 * the parts of a tile fill those gaps for each other. */
enum { SPREAD_PARTS = 4 };
static const double LEAST_SPREAD_BYTES = 2.0 * (1 << 30);

static qdp_status encode_part(qdp_encoder *encoder, qdp_buffer *rows, int64_t first, int64_t count,
                              qdp_encode_options options, qdp_buffer *states, qdp_error *err) {
    qdp_buffer *part = NULL, *made = NULL;
    options.first_row += first;
    qdp_status status = qdp_buffer_rows(rows, first, count, &part, err);
    if (status == QDP_OK) status = qdp_buffer_rows(states, first, count, &options.call.out, err);
    if (status == QDP_OK) status = qdp_encode(encoder, part, &options, &made, err);
    qdp_buffer_release(made);
    qdp_buffer_release(options.call.out);
    qdp_buffer_release(part);
    return status;
}

static qdp_status encode_in_parts(const qdp_overlaps *overlaps, qdp_buffer *rows, int parts,
                                  qdp_encode_options options, qdp_buffer *states, qdp_error *err) {
    const int64_t count = qdp_buffer_layout(rows)->shape.dims[0];
    qdp_stream *streams[SPREAD_PARTS] = {options.call.stream};
    qdp_status status = QDP_OK;
    for (int i = 0; i < parts && status == QDP_OK; i++) {
        const int64_t first = i * count / parts, end = (i + 1) * count / parts;
        if (i) status = qdp_stream_borrow(overlaps->device, &streams[i], err);
        options.call.stream = streams[i];
        if (status == QDP_OK)
            status = encode_part(overlaps->encoder, rows, first, end - first, options, states, err);
    }
    for (int i = 1; i < parts && streams[i]; i++) qdp_stream_give_back(streams[i]);
    return status;
}

static qdp_status encode_states(const qdp_overlaps *overlaps, qdp_buffer *rows, int64_t tile,
                                qdp_encode_options options, qdp_operand *operand, qdp_error *err) {
    (void)tile;
    const qdp_encoder_config *config = qdp_encoder_get_config(overlaps->encoder);
    const int64_t count = qdp_buffer_layout(rows)->shape.dims[0];
    const bool spreads = overlaps->spreads_encodes && qdp_encoder_passes(overlaps->encoder) > 1 &&
                         count >= 2 * (int64_t)SPREAD_PARTS &&
                         (double)count * encoded_row_bytes(overlaps, rows) >= LEAST_SPREAD_BYTES;
    if (!operand->memory || qdp_buffer_layout(operand->memory)->shape.dims[0] < count) {
        qdp_buffer_release(operand->memory);
        operand->memory = NULL;
        if (!spreads) {
            QDP_TRY(qdp_encode(overlaps->encoder, rows, &options, &operand->memory, err));
            operand->view = qdp_buffer_retain(operand->memory);
            return QDP_OK;
        }
        const qdp_shape shape = {2, {count, (int64_t)1 << config->qubits}};
        QDP_TRY(qdp_buffer_empty(overlaps->device, config->dtype, shape, false, options.call.stream,
                                 &operand->memory, err));
    }
    QDP_TRY(
        encode_in_parts(overlaps, rows, spreads ? SPREAD_PARTS : 1, options, operand->memory, err));
    return qdp_buffer_rows(operand->memory, 0, count, &operand->view, err);
}

static qdp_status read_states(qdp_work *work, const qdp_overlaps *overlaps, qdp_buffer *a,
                              qdp_buffer *b, qdp_square_args *square, qdp_error *err) {
    if (overlaps->inner.method == QDP_INNER_UNWRITTEN) {
        qdp_buffer *parts = overlaps->inner.unwritten_set ? b : a;
        square->form = QDP_FROM_PARTS;
        square->states = (qdp_state_pair){.dtype = parts->layout.dtype,
                                          .length = overlaps->inner.parts,
                                          .scratch = parts->layout.data};
        return qdp_work_read(work, parts, err);
    }
    qdp_states states[2];
    for (int i = 0; i < (a == b ? 1 : 2); i++) {
        states[i] = (qdp_states){.buffer = i ? b : a, .dtype = overlaps->states.dtype};
        QDP_TRY(qdp_states_read(work, &states[i], err));
    }
    const qdp_states_shape *shape = &overlaps->states;
    square->form = QDP_FROM_STATES;
    square->states =
        (qdp_state_pair){states[0].data, states[a != b].data, shape->dtype, a->layout.shape.dims[1],
                         shape->width,   shape->real,         NULL,         overlaps->order};
    if (qdp_is_gpu(work->device)) return QDP_OK;
    return qdp_work_scratch(work, qdp_state_overlaps_scratch(square), &square->states.scratch, err);
}

const qdp_overlap_method qdp_by_given_states = {given_row_bytes, scratch_bytes, take_states,
                                                .read = read_states};
const qdp_overlap_method qdp_by_encoded_states = {encoded_row_bytes, scratch_bytes, encode_states,
                                                  .read = read_states};
