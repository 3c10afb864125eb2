/* Runs tasks that can fail, and large copies, on the process's worker threads. */
#pragma once

#include "base/common.h"

/* Runs task(context, i, err) for each i in [0, count), and returns the failure of lowest i. */
typedef qdp_status qdp_task(void *context, int64_t index, qdp_error *err);
qdp_status qdp_parallel_try(int64_t count, qdp_task *task, void *context, qdp_error *err);

/* Copies in small pieces, which memcpy leaves in the cache, where an upload finds them. */
void qdp_parallel_copy(void *to, const void *from, size_t size);
