/* A large set of states passes by a few on a GPU. Memory bounds their products, and instructions
 * the encode, so one tile is multiplied on a part of the card while the rest encodes the next. The
 * tiles alternate between the caller's stream and a borrowed one. */
#include "engine/gram/tiles.h"

/* The last tile runs on the caller's stream. Products have the whole card unless enough rows follow
 * to keep the rest of it busy. */
static qdp_status fill_in_turns(qdp_tiles *tiles, qdp_stream *const streams[2], qdp_buffer *matrix,
                                qdp_error *err) {
    const int large = qdp_tiles_larger_set(tiles);
    const int64_t count = qdp_most(tiles->rows, tiles->columns);
    qdp_buffer *operands[2];
    QDP_TRY(qdp_tiles_hold(tiles, !large, 0, &operands[!large], err));
    QDP_TRY(qdp_stream_wait_stream(streams[1], streams[0], err));
    for (int64_t first = 0; first < count; first += tiles->tile) {
        const int64_t later = (count - 1 - first) / tiles->tile;
        const qdp_operand free_again = tiles->spare;
        tiles->spare = tiles->held[large];
        tiles->held[large] = free_again;
        tiles->stream = streams[later % 2];
        tiles->shares_card = count - first - tiles->tile >= tiles->tile / 3;
        QDP_TRY(qdp_tiles_hold(tiles, large, first, &operands[large], err));
        /* An encode that started before these products would leave them no room until its end. */
        if (later) QDP_TRY(qdp_stream_wait_stream(streams[1 - later % 2], tiles->stream, err));
        QDP_TRY(qdp_tiles_multiply(tiles, operands, large ? 0 : first, large ? first : 0, matrix, 0,
                                   err));
    }
    return QDP_OK;
}

/* Both tiles are allocated on the caller's stream, which can then reuse its last call's memory. */
static qdp_status allocate_tiles(qdp_tiles *tiles, qdp_error *err) {
    const qdp_states_shape *states = &tiles->overlaps.states;
    qdp_operand *const both[] = {&tiles->held[qdp_tiles_larger_set(tiles)], &tiles->spare};
    for (int i = 0; i < 2; i++)
        QDP_TRY(qdp_buffer_empty(tiles->device, states->dtype,
                                 (qdp_shape){2, {tiles->tile, states->width}}, false, tiles->stream,
                                 &both[i]->memory, err));
    return QDP_OK;
}

/* Orders the caller's stream after the other. It takes on the matrix's bad rows, and becomes the
 * last user of the states' memory. */
static qdp_status join(qdp_work *work, const qdp_tiles *tiles, qdp_buffer *matrix, qdp_error *err) {
    qdp_buffer *const states[] = {tiles->held[0].memory, tiles->held[1].memory,
                                  tiles->spare.memory};
    for (int i = 0; i < 3; i++) QDP_TRY(qdp_work_write(work, states[i], err));
    return qdp_work_read(work, matrix, err);
}

qdp_status qdp_tiles_fill_on_two_streams(qdp_tiles *tiles, qdp_buffer *matrix, qdp_error *err) {
    qdp_stream *streams[2] = {tiles->stream};
    QDP_TRY(allocate_tiles(tiles, err));
    QDP_TRY(qdp_stream_borrow(tiles->device, &streams[1], err));
    const qdp_status status = fill_in_turns(tiles, streams, matrix, err);
    tiles->stream = streams[0];
    if (status != QDP_OK) qdp_stream_wait_stream(streams[0], streams[1], NULL);
    qdp_stream_give_back(streams[1]);
    QDP_TRY(status);
    qdp_work work;
    QDP_TRY(qdp_work_begin(&work, tiles->device, tiles->stream, err));
    return qdp_work_end(&work, join(&work, tiles, matrix, err), err);
}
