/* A Gram matrix as a job: from sources, scaled, and written to a file in shards and with
 * checkpoints. */
#ifndef QDP_GRAM_JOB_H
#define QDP_GRAM_JOB_H

#include "qdp/measure.h"
#include "qdp/scaler.h"
#include "qdp/shard.h"

QDP_BEGIN_API

typedef struct {
    const char *output;
    qdp_shard shard;      /* a share of the matrix's rows, written under the shard's name */
    bool follow_launcher; /* with no `shard`, take this rank's under any launcher, and say so */
    bool resume;          /* from OUTPUT.checkpoint, if there is one */
    /* The time between checkpoints. 0 means 30 s, and a negative number every row of tiles. */
    double checkpoint_seconds;
    const char *x_name, *y_name;    /* for messages, or NULL */
    qdp_scaler *scaler;             /* a fitted scaler for both sets of rows, or else */
    const qdp_scale_options *scale; /* one to fit on `y`, or on `x` where there is no `y` */
    qdp_gram_options matrix;
    /* Whether matrix.seed counts even if it is 0. Shots with no seed are drawn anew in each call.
     */
    bool seeded;
} qdp_gram_job;
extern const qdp_option_table qdp_gram_option_table;

typedef struct {
    char *output; /* the path with the shard in it; the caller frees it */
    int64_t first, rows, columns, resumed_rows;
    int64_t tile; /* rows in a tile */
    double seconds;
} qdp_gram_report;

/* Reads all of a source's rows for the job. It refuses a source that the job would overwrite.
 * The rows keep their columns' names (qdp/columns.h), by which the next two calls match x to y. */
qdp_status qdp_gram_read(qdp_source *source, const qdp_gram_job *job, qdp_buffer **rows,
                         qdp_error *err);
/* qdp_gram of the scaled rows, for a job with no output. */
qdp_status qdp_gram_to_buffer(qdp_encoder *encoder, qdp_buffer *x, qdp_buffer *y,
                              const qdp_gram_job *job, const qdp_call *call, qdp_buffer **out,
                              qdp_error *err);
/* Writes the matrix to a file as its rows are finished, so it need not fit any memory. */
qdp_status qdp_gram_to_file(qdp_encoder *encoder, qdp_buffer *x, qdp_buffer *y,
                            const qdp_gram_job *job, qdp_gram_report *report, qdp_error *err);

QDP_END_API
#endif
