/* Cuts a job's rows into chunks, in order or shuffled, in memory that its device reads quickly. */
#pragma once

#include "job/setup.h"

/* Empty when zeroed. */
typedef struct {
    qdp_buffer *rows; /* of which the first `count` are filled */
    int64_t capacity, count;
    int64_t position; /* of the first row */
    int64_t *indices; /* each row's number in the source, under a shuffle; else NULL */
    qdp_labels labels;
} qdp_chunk;

void qdp_chunk_free(qdp_chunk *chunk);

/* The owner sets the first two fields and leaves the rest zero. */
typedef struct {
    qdp_setup *setup;
    int64_t position;    /* of the next row */
    bool placed;         /* the source has been moved to `position` */
    qdp_stream *uploads; /* for direct reads; chunks share it so that they share a staging ring */

    /* Rows [window_first, window_first + window_rows), for a shuffle without random access. */
    qdp_buffer *window;
    qdp_labels window_labels;
    int64_t window_first, window_rows;
} qdp_chunker;

void qdp_chunker_close(qdp_chunker *chunker);

/* Empties the chunk and gives it room for the next batch. After a failure it may be tried again. */
qdp_status qdp_chunker_reserve(qdp_chunker *chunker, qdp_chunk *chunk, qdp_error *err);
/* Fills a chunk that has room. It stays empty only at the end. A failure cannot be retried. */
qdp_status qdp_chunker_fill(qdp_chunker *chunker, qdp_chunk *chunk, qdp_error *err);
