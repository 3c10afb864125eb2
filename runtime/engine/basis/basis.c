/* The basis engine: a state is the index of its one amplitude that is not zero. */
#include "kernels/basis.h"

#include "engine/engine.h"

/* Two basis states overlap if their indices are equal. */
static qdp_status overlaps(qdp_encoder *encoder, const qdp_buffer *x, const qdp_buffer *y,
                           int64_t width, qdp_overlaps *out, qdp_error *err) {
    (void)x, (void)y, (void)width, (void)err;
    out->method = &qdp_by_summaries;
    out->encoder = qdp_encoder_retain(encoder);
    out->summary = (qdp_summary){QDP_FROM_INDICES, QDP_INDEX_SUMMARY_LENGTH, NULL};
    return QDP_OK;
}

const qdp_engine qdp_basis_engine = {
    .name = "basis",
    .check_width = qdp_check_exact_width,
    .encode = QDP_KERNEL(basis, qdp_encode_args),
    .overlaps = overlaps,
};
