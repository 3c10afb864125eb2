/* A graph, and what the works on a captured stream record in it. */
#pragma once

#include "core/internal.h"

/* A recorded call of qdp_pass_meta. It retains its arguments. */
typedef struct qdp_meta_step {
    qdp_buffer *to, *source;
    qdp_meta *meta;
    struct qdp_meta_step *next;
} qdp_meta_step;

struct qdp_graph {
    qdp_stream *stream;
    uint64_t number; /* counts the process's captures from 1 */
    void *executable;
    qdp_use *claims;
    /* The checks that its kernels report to, newest first. A launch opens its own in this order,
     * which reverses the list, and so the oldest error is the one that it raises. */
    qdp_checked_result *checks;
    /* Each launch writes this empty allocation, whose deleter frees `checks` after the last. */
    qdp_allocation *checks_owner;
    qdp_meta_step *steps, **steps_end;
};

/* The number of the graph that qdp is capturing from a stream. It is 0 with no graph or stream. */
uint64_t qdp_capture_number(qdp_stream *stream);
/* Takes over a captured work's claims and checks. */
void qdp_graph_adopt(qdp_graph *graph, qdp_use *claims, qdp_checked_result *checks);
/* Sets the metadata of a buffer that is written on `stream`, which may be NULL. If the stream is
 * being captured, each launch sets it again: to what `source` has by then, or else to `meta`. */
qdp_status qdp_pass_meta(qdp_stream *stream, qdp_buffer *to, qdp_meta *meta, qdp_buffer *source,
                         qdp_error *err);
