/* A job's files: the output, the labels, and the checkpoint that says how far both have come. */
#pragma once

#include "job/async_sink.h"
#include "job/bad_row_file.h"
#include "qdp/label_sink.h"

/* When zeroed it has no files, and accepts batches without writing them. */
typedef struct {
    /* The owner sets these before it names the files. */
    const char *output, *labels; /* as the job gives them; either may be NULL */
    qdp_shard shard;
    double checkpoint_seconds; /* 0 lets the time of a sync decide */
    bool resumable;            /* it writes checkpoints */
    const char *label_name;
    qdp_stage_timer *timer;
    /* The owner sets these before the files begin. Each is -1 if unknown. */
    int64_t rows, total; /* of this shard, and of all shards */

    char *path, *label_path; /* with the shard's number; either may be NULL */
    qdp_checkpoint done;     /* up to the last whole batch */
    qdp_sink *sink;
    bool begun;
    /* The rest is private. */
    qdp_async_sink *async_sink; /* NULL until the first batch */
    qdp_label_sink *label_sink;
    char *checkpoint_path;
    qdp_outfile *bad_row_file;
    bool torn;          /* the files hold a part of a batch */
    int64_t saved_rows; /* in the checkpoint on disk */
    double next_save;
} qdp_outputs;

/* Names the files without touching them, and refuses any that the source or the scaler comes from.
 * Either may be NULL. End with qdp_outputs_close, on failure too. */
qdp_status qdp_outputs_name(qdp_outputs *outputs, const qdp_source *source,
                            const qdp_scaler *scaler, qdp_error *err);
/* Locks the files against other jobs, and leaves their contents as they are. */
qdp_status qdp_outputs_lock(qdp_outputs *outputs, qdp_error *err);
/* Begins the files after the checkpoint's rows, if it has any. `done.identity` must be set. */
qdp_status qdp_outputs_resume(qdp_outputs *outputs, qdp_error *err);
/* Begins the files with the layout in `done`, after the rows that it has recorded. */
qdp_status qdp_outputs_begin(qdp_outputs *outputs, qdp_error *err);

/* Writes a batch in the background. `rows` is what to write, or NULL where there is no output. */
qdp_status qdp_outputs_add(qdp_outputs *outputs, const qdp_batch *batch, qdp_buffer *rows,
                           qdp_async_sink_options options, qdp_error *err);
/* Counts rows that the owner has appended to `sink` itself, and saves a checkpoint if one is due.
 */
qdp_status qdp_outputs_advance(qdp_outputs *outputs, int64_t rows, qdp_error *err);
qdp_status qdp_outputs_flush(qdp_outputs *outputs, qdp_error *err);
qdp_status qdp_outputs_commit(qdp_outputs *outputs, qdp_error *err);
/* For a job that stopped with `cause`: saves a checkpoint if it can, and tells the user. */
void qdp_outputs_suspend(qdp_outputs *outputs, qdp_status cause);
void qdp_outputs_close(qdp_outputs *outputs);

/* The size of one row of the output, once it has begun. */
double qdp_outputs_row_bytes(const qdp_outputs *outputs);
/* The free bytes on the output's disk, or infinity if the system does not say. */
double qdp_outputs_free_bytes(const qdp_outputs *outputs);
