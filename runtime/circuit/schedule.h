/* A plan as actions on the indices of the finished state, and their division into passes.
 *
 * No permutation is ever run. Each amplitude stays where it will end up, and the layers before a
 * permutation are restated in those indices. docs/dense-engine.md explains the method. */
#ifndef QDP_CIRCUIT_SCHEDULE_H
#define QDP_CIRCUIT_SCHEDULE_H

#include "kernels/span.h"
#include "qdp/plan.h"

QDP_BEGIN_C

/* With a fold, a butterfly: its matrix mixes amplitudes p and p ^ vector, and the one whose dot
 * product with `sign` is even takes the part of |0>. With none, a diagonal of `terms`. */
typedef struct {
    const qdp_fold *fold;
    uint64_t vector, sign;
    const qdp_term *terms;
    int term_count;
} qdp_action;

/* Some actions, in an order in which they may run. */
typedef struct {
    qdp_action *first;
    int count;
} qdp_actions;

typedef struct {
    const qdp_plan *plan;
    /* The first layer: amplitude p starts as the product, over the bits, of entry dot(p, sign) of
     * the fold's first column. A bit that the layer leaves alone has a fold of no gates. */
    qdp_action start[QDP_MAX_ENTANGLED_QUBITS];
    qdp_actions actions;
    qdp_term *terms; /* owns the diagonals' terms, with their masks restated */
} qdp_schedule;

/* False when out of memory. The caller ends `out` with qdp_schedule_free either way. */
bool qdp_schedule_make(const qdp_plan *plan, qdp_schedule *out);
void qdp_schedule_free(qdp_schedule *schedule);

/* Takes off the front of `rest` every action that can run next, given that butterflies must be
 * admitted. An action may overtake refused ones that it commutes with. */
typedef bool qdp_admit(void *context, const qdp_action *butterfly);
qdp_actions qdp_take_actions(qdp_actions *rest, qdp_admit *admit, void *context);

typedef struct {
    int bits;     /* a tile has 2^bits amplitudes, or the whole state if that is smaller */
    int low_bits; /* in runs of at least 2^low_bits neighbours; less than `bits` */
} qdp_tile_shape;

/* Takes one pass's actions, and gives the subspace that holds their vectors. Its cosets are the
 * pass's tiles. */
qdp_actions qdp_take_pass(qdp_actions *rest, int qubits, qdp_tile_shape shape, qdp_span *tile);

/* How many passes tiles of this shape need. 0 when out of memory. */
int qdp_count_passes(const qdp_schedule *schedule, qdp_tile_shape shape);

QDP_END_C
#endif
