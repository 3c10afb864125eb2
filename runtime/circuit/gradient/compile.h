/* Compiles a plan into the two programs that its gradient takes. */
#pragma once

#include "circuit/compile.h"
#include "kernels/adjoint.h"
#include "kernels/chain_rule.h"

/* The passes that undo the circuit, in the format of kernels/adjoint.h. */
qdp_status qdp_compile_undo(const qdp_plan *plan, qdp_dtype dtype, const qdp_traits *traits,
                            qdp_program *out, qdp_error *err);
/* The way from sums to features and weights, in the format of kernels/chain_rule.h. */
qdp_status qdp_compile_chain_rule(const qdp_plan *plan, qdp_program *out, qdp_error *err);

static inline bool qdp_angle_varies(const qdp_angle *angle) {
    return angle->op_count || angle->weight[0] != 0 || angle->weight[1] != 0;
}
