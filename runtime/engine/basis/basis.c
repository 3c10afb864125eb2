/* The basis engine: a state is the index of its one amplitude that is not zero. */
#include "kernels/basis.h"

#include "engine/engine.h"

/* Two basis states overlap if their indices are equal. */
static qdp_status plan_overlaps(qdp_overlaps *overlaps, qdp_error *err) {
    (void)err;
    overlaps->method = &qdp_by_summaries;
    overlaps->summary = (qdp_summary){QDP_FROM_INDICES, QDP_INDEX_SUMMARY_LENGTH, NULL};
    return QDP_OK;
}

const qdp_engine qdp_basis_engine = {
    .name = "basis",
    .check_width = qdp_check_exact_width,
    .encode = QDP_KERNEL(basis, qdp_encode_args),
    .plan_overlaps = plan_overlaps,
};
