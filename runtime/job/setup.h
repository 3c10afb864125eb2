/* What is decided before a job starts: its source, its encoder, its shard's rows and its batch
 * size. */
#pragma once

#include "core/device.h"
#include "engine/measure/measure.h"
#include "job/callback_source.h"
#include "job/stage_timer.h"

enum { QDP_DEFAULT_STREAMS = 3 };

typedef struct {
    qdp_job_hooks hooks;
    qdp_source *source; /* NULL if the rows come from `callback` */
    bool owns_source;
    size_t known_notes; /* the length of its notes when it was opened */
    qdp_buffer *data;   /* the source's rows, where the device reads them in place; else NULL */
    qdp_callback_source callback;
    const char *origin; /* the source's name in messages, or NULL */
    qdp_dtype dtype;
    int64_t width, encoded_width; /* before the scaler and after it */
    size_t row_bytes;
    bool labelled;

    qdp_encoder *encoder;
    qdp_device *device;
    bool measures; /* the batches hold the answers to `question`, and no states */
    qdp_question question;
    qdp_scaler *scaler; /* NULL until it is fitted */
    bool scaled;
    int64_t *column_order; /* for each column of the scaler, the source's; NULL if none moves */

    /* Positions count the rows in the order they are given out, which a shuffle changes. */
    qdp_shard shard;
    int64_t total;       /* the whole source's rows, or -1 while unknown */
    int64_t first, rows; /* the shard's positions; `rows` is -1 while unknown */
    bool shuffle;
    uint64_t seed;

    int64_t batch;
    bool batch_chosen; /* qdp chose the size, so a batch need not be full */
    bool may_shrink;   /* if memory runs out */
    bool drop_last;
    int streams;
    bool direct; /* the source is read straight to the GPU, with no chunk in host memory */
} qdp_setup;

/* End with qdp_setup_close, on failure too. */
qdp_status qdp_setup_open(qdp_setup *setup, const qdp_job *job, qdp_error *err);
/* Also prints the source's notes on what it guessed while it was read. */
void qdp_setup_close(qdp_setup *setup);
/* Counts the rows, if the source can be read again. This may take a pass over the data. */
qdp_status qdp_setup_count_rows(qdp_setup *setup, qdp_error *err);
/* Fits the job's scaler if it has one to fit, which takes a pass. */
qdp_status qdp_setup_fit(qdp_setup *setup, const qdp_job *job, qdp_error *err);

/* The rows that the job will give, after drop_last. -1 while unknown. */
int64_t qdp_setup_rows(const qdp_setup *setup);
/* How many rows a shuffle mixes at once. 0 where that is all of them, or there is no shuffle. */
int64_t qdp_setup_window(const qdp_setup *setup);
/* The device memory that a batch of `rows` holds from its upload until it is given out. */
double qdp_setup_batch_bytes(const qdp_setup *setup, int64_t rows);
double qdp_setup_state_bytes(const qdp_setup *setup);  /* of one row */
double qdp_setup_result_bytes(const qdp_setup *setup); /* of a row as the batches give it */
