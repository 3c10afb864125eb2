/* DLPack import and export, with no copy. Include qdp/dlpack.h to look inside the tensors. */
#ifndef QDP_EXCHANGE_H
#define QDP_EXCHANGE_H

#include "qdp/buffer.h"

QDP_BEGIN_API

struct DLManagedTensor;
struct DLManagedTensorVersioned;

/* Who takes an export. A NULL pointer means a consumer with no stream: the call waits until the
 * values are ready. An export never raises a bad row. */
typedef struct {
    qdp_stream *stream; /* waits on the device; the memory is not reused before its work ends */
    bool unordered;     /* neither wait nor order: DLPack's stream -1 */
} qdp_consumer;

/* The consumer calls the tensor's deleter once, from any thread; it never waits. GPU memory with no
 * known consumer stream is reused after the next device synchronize, trim or exhaustion. */
qdp_status qdp_buffer_export(qdp_buffer *buffer, const qdp_consumer *consumer,
                             struct DLManagedTensorVersioned **out, qdp_error *err);
/* Refuses a read-only buffer, since the legacy struct cannot say so. */
qdp_status qdp_buffer_export_legacy(qdp_buffer *buffer, const qdp_consumer *consumer,
                                    struct DLManagedTensor **out, qdp_error *err);

/* The tensor must be ready on `stream` (NULL: ready now). qdp owns it from here on and calls its
 * deleter exactly once, on failure too, under the rules of qdp_buffer_wrap. */
qdp_status qdp_buffer_import(struct DLManagedTensorVersioned *tensor, qdp_stream *stream,
                             qdp_buffer **out, qdp_error *err);
qdp_status qdp_buffer_import_legacy(struct DLManagedTensor *tensor, qdp_stream *stream,
                                    qdp_buffer **out, qdp_error *err);

/* Runs the deleters of imports whose work has ended. Most calls do this before they return. */
void qdp_collect(void);

QDP_END_API
#endif
