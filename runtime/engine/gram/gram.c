/* Gram and fidelity matrices in memory. */
#include "backend/cpu/cpu.h"
#include "engine/gram/tiles.h"

static qdp_status find_matrix(const qdp_tiles *tiles, const qdp_call *call, qdp_buffer **matrix,
                              qdp_error *err) {
    const qdp_shape shape = {2, {tiles->rows, tiles->columns}};
    if (!call || !call->out) {
        const qdp_status status =
            qdp_buffer_empty(tiles->device, tiles->dtype, shape, false, tiles->stream, matrix, err);
        if (status != QDP_ENOMEM || !tiles->overlaps.encoder) return status;
        return qdp_fail_within(err, status,
                               "the matrix %s does not fit; give an `output` to write it to a file",
                               qdp_format_shape(shape).text);
    }
    QDP_TRY(qdp_check_out(call->out, tiles->device, tiles->dtype, shape, err));
    const qdp_region written = qdp_region_of(&call->out->layout);
    for (int i = 0; i < 2; i++) {
        const qdp_region read = qdp_region_of(&tiles->sets[i].rows->layout);
        if (qdp_regions_overlap(&written, &read))
            return qdp_fail(err, QDP_EINVAL, "`out` overlaps the input");
    }
    *matrix = qdp_buffer_retain(call->out);
    return QDP_OK;
}

static qdp_status fill(qdp_tiles *tiles, qdp_buffer *matrix, qdp_error *err) {
    if (tiles->two_streams && tiles->stream && !qdp_stream_capturing(tiles->stream))
        return qdp_tiles_fill_on_two_streams(tiles, matrix, err);
    for (int64_t first = 0; first < tiles->rows; first += tiles->tile)
        QDP_TRY(qdp_tiles_fill(tiles, first, matrix, 0, err));
    return QDP_OK;
}

/* A few states take longer to make than their share of the card needs. The first set's are made on
 * another stream, so that the second's can start meanwhile. */
static qdp_status start_first_set(qdp_tiles *tiles, qdp_error *err) {
    if (!qdp_is_gpu(tiles->device) || tiles->same_set || tiles->two_streams ||
        tiles->overlaps.method != &qdp_by_encoded_states ||
        tiles->overlaps.inner.method == QDP_INNER_UNWRITTEN)
        return QDP_OK;
    qdp_stream *own = tiles->stream;
    QDP_TRY(qdp_stream_borrow(tiles->device, &tiles->stream, err));
    qdp_buffer *states;
    const qdp_status status = qdp_tiles_hold(tiles, 0, 0, &states, err);
    qdp_stream_give_back(tiles->stream);
    tiles->stream = own;
    return status;
}

/* Without a stream each step waits, so that Ctrl-C leaves little queued. For a matrix that is soon
 * done those waits would be much of the time, so its steps share a borrowed stream and one wait. */
static qdp_status fill_and_wait_once(qdp_tiles *tiles, qdp_buffer *matrix, qdp_error *err) {
    qdp_work work;
    QDP_TRY(qdp_work_begin(&work, tiles->device, NULL, err));
    tiles->stream = work.stream;
    tiles->awaited = true;
    /* Only the larger set is spread over streams, since more encodes at once were slower. */
    const bool spreads = qdp_is_gpu(tiles->device) && !tiles->two_streams;
    tiles->overlaps.spreads_encodes = spreads && tiles->rows > tiles->columns;
    qdp_status status = start_first_set(tiles, err);
    tiles->overlaps.spreads_encodes = spreads && tiles->rows <= tiles->columns;
    if (status == QDP_OK) status = fill(tiles, matrix, err);
    if (status == QDP_OK) status = qdp_work_read(&work, matrix, err); /* for its bad rows */
    tiles->stream = NULL;
    return qdp_work_end(&work, status, err);
}

static qdp_status fill_in_tiles(qdp_tiles *tiles, qdp_buffer *matrix, qdp_error *err) {
    qdp_tiles_fit(tiles, 0);
    qdp_tiles_warn_if_slow(tiles);
    if (tiles->stream) return fill(tiles, matrix, err);
    const bool before = qdp_run_kernels_on_caller(qdp_tiles_are_brief(tiles, matrix));
    qdp_status status = qdp_tiles_are_soon_done(tiles) ? fill_and_wait_once(tiles, matrix, err)
                                                       : fill(tiles, matrix, err);
    if (status == QDP_OK) status = qdp_tiles_warn_of_underflow(tiles, matrix, err);
    qdp_run_kernels_on_caller(before);
    return status;
}

/* `status` is that of opening the tiles. They are closed here, whatever it is. */
static qdp_status compute(qdp_tiles *tiles, qdp_status status, const qdp_call *call,
                          qdp_buffer **out, qdp_error *err) {
    qdp_buffer *matrix = NULL;
    tiles->stream = call ? call->stream : NULL;
    if (status == QDP_OK) status = find_matrix(tiles, call, &matrix, err);
    if (status == QDP_OK) status = qdp_tiles_project(tiles, err);
    if (status == QDP_OK && matrix) status = fill_in_tiles(tiles, matrix, err);
    qdp_tiles_close(tiles);
    if (status == QDP_OK) *out = matrix;
    else qdp_buffer_release(matrix);
    return status;
}

qdp_status qdp_fidelity_within(qdp_buffer *a, qdp_buffer *b, double tolerance, const qdp_call *call,
                               qdp_buffer **out, qdp_error *err) {
    qdp_tiles tiles = {.options.tolerance = tolerance};
    return compute(&tiles, qdp_tiles_of_states(&tiles, a, b == a ? NULL : b, err), call, out, err);
}

qdp_status qdp_fidelity(qdp_buffer *a, qdp_buffer *b, const qdp_call *call, qdp_buffer **out,
                        qdp_error *err) {
    return qdp_fidelity_within(a, b, 0, call, out, err);
}

qdp_status qdp_gram_checked_as(qdp_encoder *encoder, qdp_buffer *x, qdp_buffer *y,
                               const qdp_gram_options *options, const qdp_encode_options *how,
                               qdp_buffer **out, qdp_error *err) {
    qdp_tiles tiles = {.options = options ? *options : (qdp_gram_options){0},
                       .awaited = how->awaited,
                       .unchecked = how->unchecked};
    const qdp_overlap_set first = {x, NULL}, second = {y == x ? NULL : y, NULL};
    return compute(&tiles, qdp_tiles_of_data(&tiles, encoder, first, second, err), &how->call, out,
                   err);
}

qdp_status qdp_gram_with(qdp_encoder *encoder, qdp_buffer *x, qdp_buffer *y,
                         const qdp_gram_options *options, const qdp_call *call, qdp_buffer **out,
                         qdp_error *err) {
    const qdp_encode_options how = {.call = call ? *call : (qdp_call){0}};
    return qdp_gram_checked_as(encoder, x, y, options, &how, out, err);
}

qdp_status qdp_gram(qdp_encoder *encoder, qdp_buffer *x, qdp_buffer *y, const qdp_call *call,
                    qdp_buffer **out, qdp_error *err) {
    return qdp_gram_with(encoder, x, y, NULL, call, out, err);
}
