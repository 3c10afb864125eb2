/* What qdp_run needs of the batches beyond their public calls. */
#pragma once

#include "job/outputs.h"

/* Starts at `position`, and borrows the other arguments. Until the batches are closed, nothing else
 * may use the setup's source or batch size. The outputs are flushed when memory runs out. */
qdp_status qdp_batches_start(qdp_setup *setup, int64_t position, qdp_stage_timer *timer,
                             qdp_outputs *outputs, qdp_batches **out, qdp_error *err);

/* Waits for what the caller put on the batches' streams, and raises its row errors. */
qdp_status qdp_batches_synchronize(qdp_batches *batches, qdp_error *err);
