/* Plans the products of long states with a few others in complex128, which memory bounds. Each
 * multiprocessor has a part of the states, or a few parts, and the parts take stripes in turn. The
 * reads then move through memory together, and there are few partial sums to write. */
#pragma once

#include "engine/gram/blocks.h"

/* Makes the plan `striped` where that is faster. The few states may be the rows or the columns.
 * `tile` is the rows that each tile of the larger set should have, or 0 if that is unknown. */
void qdp_plan_stripes(const qdp_products *p, int64_t tile, const qdp_traits *traits,
                      qdp_inner_plan *plan);
/* The block for a tile of such a plan, whose few states are its columns. */
qdp_block_shape qdp_block_for_stripes(int64_t rows, int64_t columns);
