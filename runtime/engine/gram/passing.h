/* Chooses the tiles in which a large set passes by a few rows, in complex128 on a GPU. Memory
 * bounds those products, so a short tile or one more reading of the few rows shows in the time. */
#pragma once

#include "engine/gram/inner_products.h"

/* Once tiles take this many bytes, larger ones seldom gain enough to repay their memory. */
#define QDP_AMPLE_TILE_BYTES (8.0 * (1 << 30))
enum { QDP_LONGEST_TILE = 1 << 20 };

/* The choice depends on the shapes alone, and holds where memory is ample. */
qdp_passing qdp_plan_passing(const qdp_states_shape *shape, const qdp_whole_matrix *whole,
                             const qdp_traits *traits);
