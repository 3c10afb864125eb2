/* The projected kernel needs only the Bloch vectors of the rows. They are measured once, and then
 * take the rows' place in the tiles. So each state is made once, however many tiles there are. */
#include "engine/encoder.h"
#include "engine/gram/tiles.h"
#include "engine/measure/measure.h"

static qdp_status project_set(const qdp_tiles *tiles, qdp_overlap_set *set, uint64_t seed,
                              qdp_error *err) {
    qdp_encoder *encoder = tiles->overlaps.encoder;
    const qdp_measurement bloch = {QDP_BLOCH, .shots = tiles->options.shots, .seed = seed,
                                   .method = tiles->options.method};
    const qdp_encode_options options = {.call.stream = tiles->stream,
                                        .origin = set->origin,
                                        .awaited = tiles->awaited,
                                        .unchecked = tiles->unchecked};
    /* A distance is the same in either order, so an encoder from C need not say its own. */
    const qdp_qubit_order order = encoder->order;
    qdp_question question;
    qdp_buffer *vectors = NULL, *rows = set->rows;
    qdp_status status =
        qdp_question_for_encoder(&question, &bloch, encoder, order ? order : QDP_ORDER_LITTLE, err);
    if (status == QDP_OK) status = qdp_answer(&question, encoder, rows, &options, &vectors, err);
    const qdp_shape shape = {2, {rows->layout.shape.dims[0], question.columns}};
    if (status == QDP_OK) status = qdp_buffer_reshape(vectors, shape, &set->rows, err);
    if (status == QDP_OK) qdp_buffer_release(rows);
    qdp_buffer_release(vectors);
    qdp_question_close(&question);
    return status;
}

/* The columns' set gets the shots that `bloch` gives with this seed. So a training set has the same
 * noise against a test set as against itself, and the test set has noise of its own. */
qdp_status qdp_tiles_project(qdp_tiles *tiles, qdp_error *err) {
    if (tiles->options.kernel != QDP_PROJECTED_KERNEL || !tiles->rows || !tiles->columns)
        return QDP_OK;
    const uint64_t seed = tiles->options.seed;
    tiles->projected = true;
    if (!tiles->same_set) QDP_TRY(project_set(tiles, &tiles->sets[0], qdp_subkey(seed, -1), err));
    QDP_TRY(project_set(tiles, &tiles->sets[1], seed, err));
    if (!tiles->same_set) return QDP_OK;
    qdp_buffer_release(tiles->sets[0].rows);
    tiles->sets[0].rows = qdp_buffer_retain(tiles->sets[1].rows);
    return QDP_OK;
}
