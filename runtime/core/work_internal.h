/* What the files behind work.h share. */
#ifndef QDP_CORE_WORK_INTERNAL_H
#define QDP_CORE_WORK_INTERNAL_H

#include "core/buffer.h"
#include "core/stream.h"
#include "core/work.h"

/* Memory that a kernel writes in place of a result that it cannot, copied there as the work ends.
 */
typedef struct qdp_temporary_output {
    qdp_buffer *memory, *result;
    struct qdp_temporary_output *next;
} qdp_temporary_output;

/* Orders the work after conflicting uses of the region, and claims it. */
qdp_status qdp_work_claim(qdp_work *work, qdp_allocation *allocation, qdp_region region, bool write,
                          qdp_error *err);
/* Opens a check whose rows become those of the model taint, which is copied. */
qdp_status qdp_work_check(qdp_work *work, const qdp_check_subject *subject, const qdp_taint *model,
                          qdp_row_report *out, qdp_error *err);
/* Launches the copy between two declared views of one shape; with `rows`, a gather. */
qdp_status qdp_work_copy(qdp_work *work, const qdp_layout *to, const qdp_layout *from,
                         const int64_t *rows, qdp_error *err);
/* A copy of host bytes in memory that the work's device can reach, declared as read. */
qdp_status qdp_work_host_copy(qdp_work *work, const void *host, size_t bytes, void **out,
                              qdp_error *err);

#endif
