/* A source that is a function of the caller's, whose rows are cut to whatever size is asked for.
 * Opening and reading call that function, so they belong on the thread that called qdp. */
#pragma once

#include "qdp/pipeline.h"

typedef struct {
    /* These describe the first buffer. The width is 0 if there was none. */
    qdp_device *device;
    qdp_dtype dtype;
    int64_t width;
    bool labelled;
    qdp_buffer *piece; /* what the function gave last; NULL at the end */
    /* The rest is private. */
    qdp_job_hooks hooks;
    qdp_encoder_kind kind;
    qdp_labels labels;
    int64_t pieces, rows, used;
    bool ended;
} qdp_callback_source;

/* Asks for the first buffer. End with qdp_callback_source_close, on failure too. */
qdp_status qdp_callback_source_open(qdp_callback_source *self, const qdp_job *job, qdp_error *err);
void qdp_callback_source_close(qdp_callback_source *self);

/* Copies rows into `into`, of shape [most, width], from its row `offset` on. It gives none only at
 * the end, and never more than the function gave at once. */
qdp_status qdp_callback_source_read(qdp_callback_source *self, qdp_buffer *into, int64_t offset,
                                    int64_t most, qdp_labels *labels, int64_t *count,
                                    qdp_error *err);
