/* What qdp_run needs of the batches beyond their public calls. */
#ifndef QDP_JOB_BATCHES_H
#define QDP_JOB_BATCHES_H

#include "job/setup.h"

/* Starts at `position`, and borrows the setup and the timer. Until the batches are closed, nothing
 * else may use the setup's source or its batch size. */
qdp_status qdp_batches_start(qdp_setup *setup, int64_t position, qdp_stage_timer *timer,
                             qdp_batches **out, qdp_error *err);

/* Sets a function that frees some of the caller's buffers, for when the device's memory runs out.
 */
void qdp_batches_on_exhaustion(qdp_batches *batches, void (*make_room)(void *), void *context);

/* Waits for what the caller put on the batches' streams, and raises its row errors. */
qdp_status qdp_batches_synchronize(qdp_batches *batches, qdp_error *err);

#endif
