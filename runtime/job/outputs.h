/* A job's files: the output, the labels, and the checkpoint that says how far both have come. */
#pragma once

#include "job/async_sink.h"
#include "job/checkpoint.h"
#include "qdp/label_sink.h"

/* When zeroed it has no files, and accepts batches without writing them. */
typedef struct {
    char *path, *label_path; /* with the shard's number; either may be NULL */
    qdp_checkpoint done;     /* up to the last whole batch */
    /* The rest is private. */
    const qdp_job *job;
    const qdp_setup *setup;
    qdp_stage_timer *timer;
    qdp_sink *sink;
    qdp_async_sink *async_sink; /* NULL until the sink has begun */
    qdp_label_sink *label_sink;
    bool begun;
    char *checkpoint_path;
    bool resumable;
    bool torn;          /* the files hold a part of a batch */
    int64_t saved_rows; /* in the checkpoint on disk */
    double next_save;
} qdp_outputs;

/* Names the files and refuses what cannot work, without touching them. The job and the setup are
 * borrowed. End with qdp_outputs_close, on failure too. */
qdp_status qdp_outputs_name(qdp_outputs *outputs, const qdp_job *job, const qdp_setup *setup,
                            qdp_error *err);
/* Locks the files against other jobs, and leaves their contents as they are. */
qdp_status qdp_outputs_lock(qdp_outputs *outputs, qdp_error *err);
/* Sets `done`, from the checkpoint if the job resumes. The scaler must have been fitted. */
qdp_status qdp_outputs_start(qdp_outputs *outputs, qdp_stage_timer *timer, qdp_error *err);

/* `rows` is what to write for the batch, or NULL where there is no output. */
qdp_status qdp_outputs_add(qdp_outputs *outputs, const qdp_batch *batch, qdp_buffer *rows,
                           qdp_error *err);
qdp_status qdp_outputs_flush(qdp_outputs *outputs, qdp_error *err);
qdp_status qdp_outputs_commit(qdp_outputs *outputs, qdp_error *err);
/* For a job that stopped with `cause`: saves a checkpoint if it can, and tells the user. */
void qdp_outputs_suspend(qdp_outputs *outputs, qdp_status cause);
void qdp_outputs_close(qdp_outputs *outputs);

/* The size of one row of the output, or -1 while a map has not given any. */
double qdp_outputs_row_bytes(const qdp_outputs *outputs);
