/* A pipeline takes batches through the stages read, upload, scale, encode, map, download and write.
 * The stages run at the same time, on different batches. Memory depends on the size of a batch,
 * and never on that of the data. */
#ifndef QDP_PIPELINE_H
#define QDP_PIPELINE_H

#include "qdp/encoder.h"
#include "qdp/io.h"
#include "qdp/measure.h"
#include "qdp/scaler.h"
#include "qdp/shard.h"

QDP_BEGIN_API

/* ---- Jobs ---- */

/* Borrowed until the next batch is asked for: retain the states or the stream to keep them. */
typedef struct {
    qdp_buffer *states; /* [rows, 2^qubits], encoded and checked; or what the job measures */
    qdp_stream *stream; /* later batches put no work on it before the next is asked for */
    int64_t rows;
    int64_t first;            /* the number of its first row in the whole source */
    const int64_t *indices;   /* each row's number; NULL if they are consecutive from `first` */
    const qdp_labels *labels; /* NULL where the source has none */
    const int64_t *bad_rows;  /* with bad_rows = "nan": the source's rows that became NaN */
    int64_t bad_row_count;
} qdp_batch;

/* What a job asks of its caller. Each runs on the thread that called qdp, with no lock held. */
typedef struct {
    void *context;
    /* Lends the encoder for rows of `width` values. The width is 0 if `produce` gave no rows. */
    qdp_status (*encoder)(void *context, int64_t width, qdp_encoder **out, qdp_error *err);
    /* A source that is a function: gives a new reference to the next rows, or NULL at the end, and
     * may add a label for each row. The rows are copied before it is called again. */
    qdp_status (*produce)(void *context, qdp_buffer **rows, qdp_labels *labels, qdp_error *err);
    /* Optional, for qdp_run: gives a new reference to a buffer with a row for each of the batch's,
     * on any device. It may give NULL where the job has no output. The values are taken before any
     * hook runs again, so one buffer can be reused. */
    qdp_status (*map)(void *context, const qdp_batch *batch, qdp_buffer **out, qdp_error *err);
    /* Optional: frees buffers that nobody refers to. Called when memory has run out. */
    void (*collect)(void *context);
} qdp_job_hooks;

/* Zero is the default of every field. A pipeline copies or retains what it needs. The exceptions
 * are hooks.context and a source that is not repeatable, which must outlive the pipeline. */
typedef struct {
    /* The rows come from the first that is set of `source`, `data` and hooks.produce. */
    qdp_source *source; /* if it is repeatable, it is reopened before any hook runs */
    qdp_buffer *data;   /* on any device */
    qdp_job_hooks hooks;
    qdp_encoder_kind kind; /* of the encoder, since it decides how a shape is read */

    qdp_scaler *scaler;             /* a fitted scaler, or else */
    const qdp_scale_options *scale; /* one to fit on the whole source first */

    int64_t batch; /* rows; 0: chosen, and made smaller if memory runs out */
    int streams;   /* batches under way at once; 0: three */
    bool drop_last;
    bool shuffle; /* all rows where the source has random access, else windows of them */
    uint64_t seed;

    qdp_shard shard;
    bool follow_launcher; /* with no `shard`, take this rank's under any launcher, and say so */

    /* The rest is for qdp_run and qdp_dry_run alone. */
    const char *output;
    const char *labels;     /* where to write the labels */
    const char *map_source; /* the text of hooks.map, so that `resume` can tell a change */
    bool resume;
    double checkpoint_seconds; /* between checkpoints; 0: chosen; negative: after every batch */
    /* The variables that hooks.map depends on, so that `resume` can name one that has changed: a
     * JSON object of any values, or NULL. A variable whose value is null is not compared. */
    const char *map_variables;

    /* For batches too. The job gives this measurement in place of the states, which it then never
     * holds for a whole batch. It has no shots, and the job no hooks.map. */
    const qdp_measurement *measure;
} qdp_job;
extern const qdp_option_table qdp_batches_option_table, qdp_run_option_table;
/* The table named "source", "scale", "batches", "run", "gram" or "words"; NULL for any other name.
 */
const qdp_option_table *qdp_find_option_table(const char *name);

/* ---- Batch by batch ---- */

typedef struct qdp_batches qdp_batches; /* serves one thread at a time */

qdp_status qdp_batches_open(const qdp_job *job, qdp_batches **out, qdp_error *err);
/* Waits for the next batch alone, and raises its lowest bad row. *batch is NULL at the end. */
qdp_status qdp_batches_next(qdp_batches *batches, const qdp_batch **batch, qdp_error *err);
/* At any point. It calls no hook, and what was prefetched is dropped with its errors. */
void qdp_batches_close(qdp_batches *batches);

/* ---- A whole job ---- */

typedef enum {
    QDP_STAGE_READ,
    QDP_STAGE_UPLOAD,
    QDP_STAGE_ENCODE, /* with the scaling */
    QDP_STAGE_MAP,
    QDP_STAGE_DOWNLOAD,
    QDP_STAGE_WRITE,
    QDP_STAGE_COUNT
} qdp_stage;
const char *qdp_stage_name(qdp_stage stage);

typedef struct {
    qdp_device *device;
    int qubits;
    qdp_shard shard;
    int64_t first;        /* where the shard starts in the whole job */
    int64_t rows;         /* of the shard, the resumed ones included */
    int64_t resumed_rows; /* kept from an earlier run */
    int64_t batch;        /* rows in a full batch */
    int streams;
    char *output, *labels;             /* the paths with the shard in them, or NULL */
    double input_bytes, state_bytes;   /* a job that measures gives no states */
    double output_bytes;               /* -1 in a dry run with a map */
    double device_memory, host_memory; /* the most that the job holds at once, its map aside */

    /* A dry run leaves the rest zero. */
    bool ran;
    double seconds;
    double stage_seconds[QDP_STAGE_COUNT]; /* how long each was busy */
    double overlap_seconds;                /* what the stages saved by running at once */
    qdp_stage bound;                       /* the busiest */
    int64_t *bad_rows;                     /* with bad_rows = "nan", in the order written */
    int64_t bad_row_count;
    qdp_scaler *scaler; /* the one that was applied, or NULL */
} qdp_report;

/* The output and the labels appear under their names only when whole. A job that stops early leaves
 * OUTPUT.partial and OUTPUT.checkpoint for `resume`. On success end with qdp_report_free. */
qdp_status qdp_run(const qdp_job *job, qdp_report *report, qdp_error *err);
/* Checks the job and sizes it. It encodes and writes nothing; `rows` is -1 if the source is a
 * function or a pipe. */
qdp_status qdp_dry_run(const qdp_job *job, qdp_report *report, qdp_error *err);
/* A few lines for people, which the caller frees. NULL when out of memory. */
char *qdp_report_text(const qdp_report *report);
void qdp_report_free(qdp_report *report);

/* ---- Writing by hand ---- */

typedef struct qdp_writer qdp_writer; /* serves one thread at a time */

/* A writer downloads and writes in the background. `meta` is a JSON object. With NULL the file gets
 * the metadata that all its buffers share. */
qdp_status qdp_writer_open(const char *path, const char *meta, qdp_writer **out, qdp_error *err);
/* Takes the buffer's values as of now, so it may be reused at once. Waits only when the disk is
 * behind. A bad row or a failed write is raised by a later call, and then by every call. */
qdp_status qdp_writer_append(qdp_writer *writer, qdp_buffer *buffer, qdp_stream *stream,
                             qdp_error *err);
/* Waits for the writes, and gives the file its name. */
qdp_status qdp_writer_commit(qdp_writer *writer, qdp_error *err);
/* Without a commit it leaves no file. */
void qdp_writer_close(qdp_writer *writer);

QDP_END_API
#endif
