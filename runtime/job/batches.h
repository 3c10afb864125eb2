/* What qdp_run needs of the batches beyond their public calls. */
#ifndef QDP_JOB_BATCHES_H
#define QDP_JOB_BATCHES_H

#include "job/setup.h"

/* Starts at `position`. The setup and the meter are borrowed, and the setup's source and batch size
 * are the batches' alone until they are closed. */
qdp_status qdp_batches_start(qdp_setup *setup, int64_t position, qdp_meter *meter,
                             qdp_batches **out, qdp_error *err);

/* Sets what frees the caller's own memory when the device's has run out. */
void qdp_batches_on_exhaustion(qdp_batches *batches, void (*make_room)(void *), void *context);

/* Waits for what the caller put on the batches' streams, and raises a bad row behind it. */
qdp_status qdp_batches_synchronize(qdp_batches *batches, qdp_error *err);

#endif
