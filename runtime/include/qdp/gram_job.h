/* A Gram matrix as a job: written to a file, in shards and with checkpoints. */
#ifndef QDP_GRAM_JOB_H
#define QDP_GRAM_JOB_H

#include "qdp/measure.h"
#include "qdp/shard.h"

QDP_BEGIN_API

typedef struct {
    const char *output;
    qdp_shard shard;      /* a share of the matrix's rows, written under the shard's name */
    bool follow_launcher; /* with no `shard`, take this rank's under mpirun or srun, and say so */
    bool resume;          /* from OUTPUT.checkpoint, if there is one */
    double
        checkpoint_seconds; /* between checkpoints; 0: chosen; negative: after every row of tiles */
    const char *x_name, *y_name; /* for messages, or NULL */
} qdp_gram_job;

typedef struct {
    char *output; /* the path with the shard in it; the caller frees it */
    int64_t first, rows, columns, resumed_rows;
    int64_t tile; /* rows in a tile */
    double seconds;
} qdp_gram_report;

/* Writes the matrix to a file as its rows are finished, so it need not fit any memory. */
qdp_status qdp_gram_to_file(qdp_encoder *encoder, qdp_buffer *x, qdp_buffer *y,
                            const qdp_gram_job *job, qdp_gram_report *report, qdp_error *err);

QDP_END_API
#endif
