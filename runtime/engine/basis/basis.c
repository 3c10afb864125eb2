/* The basis engine: a state is the index of its one amplitude that is not zero. */
#include "kernels/basis.h"

#include "engine/engine.h"

static qdp_summary summary(const qdp_encoder_config *config) {
    (void)config;
    return (qdp_summary){QDP_FROM_INDICES, QDP_INDEX_SUMMARY_LENGTH, NULL};
}

const qdp_engine qdp_basis_engine = {
    .name = "basis",
    .check_width = qdp_check_exact_width,
    .encode = QDP_KERNEL(basis, qdp_encode_args),
    .summary = summary,
    .plan_overlaps = qdp_plan_by_summaries,
};
