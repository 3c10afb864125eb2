#include "job/outputs.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/errors.h"
#include "job/disk.h"
#include "job/metadata.h"

/* Checkpoints are a second apart, or further if syncing would take over a tenth of the time. */
static const double LEAST_INTERVAL = 1, MOST_INTERVAL = 60, INTERVALS_A_SYNC = 10;

static qdp_status name_file(const qdp_setup *setup, const char *given, char **out, qdp_error *err) {
    if (!given) return QDP_OK;
    *out = qdp_shard_path(setup->shard, given);
    if (!*out) return qdp_no_host_memory(err);
    if (setup->source &&
        (qdp_source_reads(setup->source, given) || qdp_source_reads(setup->source, *out)))
        return qdp_fail(err, QDP_EINVAL, "%s is also the job's input: write to another file",
                        given);
    return QDP_OK;
}

/* The file that the checkpoint is named after. */
static const char *main_path(const qdp_job *job) { return job->output ? job->output : job->labels; }

qdp_status qdp_outputs_name(qdp_outputs *outputs, const qdp_job *job, const qdp_setup *setup,
                            qdp_error *err) {
    *outputs = (qdp_outputs){.job = job, .setup = setup};
    if (job->labels && !setup->labelled && setup->width > 0)
        return qdp_fail(err, QDP_EINVAL,
                        "there are no labels to write to %s: open the source with a `label`",
                        job->labels);
    if (job->labels && job->output && !strcmp(job->labels, job->output))
        return qdp_fail(err, QDP_EINVAL, "%s cannot take both the output and the labels",
                        job->output);
    if (job->resume && !main_path(job))
        return qdp_fail(err, QDP_EINVAL, "cannot resume a job that has no output");
    if (job->resume && !setup->owns_source)
        return qdp_fail(err, QDP_EINVAL, "cannot resume: %s cannot be read again",
                        setup->source ? setup->origin : "a source function");
    QDP_TRY(name_file(setup, job->output, &outputs->path, err));
    QDP_TRY(name_file(setup, job->labels, &outputs->label_path, err));
    if (!main_path(job)) return QDP_OK;

    /* Identifying a buffer means reading all its values, which is done only if the job asks. */
    outputs->resumable =
        setup->owns_source && (job->resume || qdp_source_describe(setup->source)->file_count > 0);
    outputs->checkpoint_path = qdp_checkpoint_path(setup->shard, main_path(job));
    return outputs->checkpoint_path ? QDP_OK : qdp_no_host_memory(err);
}

qdp_status qdp_outputs_lock(qdp_outputs *outputs, qdp_error *err) {
    if (outputs->path) QDP_TRY(qdp_sink_open(outputs->path, NULL, &outputs->sink, err));
    if (outputs->label_path)
        QDP_TRY(qdp_label_sink_open(outputs->label_path, &outputs->label_sink, err));
    return QDP_OK;
}

static void unlock(qdp_outputs *outputs) {
    qdp_async_sink_close(outputs->async_sink);
    qdp_sink_close(outputs->sink);
    qdp_label_sink_close(outputs->label_sink);
    outputs->async_sink = NULL;
    outputs->sink = NULL;
    outputs->label_sink = NULL;
}

/* Begins both files with the layout in `done`, after the rows that it has recorded. */
static qdp_status begin(qdp_outputs *outputs, qdp_error *err) {
    const qdp_checkpoint *done = &outputs->done;
    if (outputs->sink) {
        qdp_sink_layout layout = {done->dtype, done->shape, done->meta};
        layout.shape.dims[0] = qdp_setup_rows(outputs->setup);
        QDP_TRY(qdp_sink_begin(outputs->sink, &layout, done->rows ? &done->output : NULL, err));
        QDP_TRY(
            qdp_async_sink_open(outputs->sink, &layout, outputs->timer, &outputs->async_sink, err));
    }
    if (outputs->label_sink) {
        const qdp_source *source = outputs->setup->source;
        const char *name = source ? qdp_source_describe(source)->label_name : NULL;
        QDP_TRY(qdp_label_sink_begin(outputs->label_sink, name, done->rows ? &done->labels : NULL,
                                     err));
    }
    if (!done->rows && outputs->checkpoint_path) qdp_checkpoint_remove(outputs->checkpoint_path);
    outputs->begun = true;
    outputs->saved_rows = done->rows;
    return QDP_OK;
}

/* Begins with rows like `sample`, or with states where that is NULL. */
static qdp_status begin_afresh(qdp_outputs *outputs, const qdp_buffer *sample, qdp_error *err) {
    if (!outputs->sink) return begin(outputs, err);
    const qdp_encoder_config *config = qdp_encoder_get_config(outputs->setup->encoder);
    if (!sample && config->qubits > QDP_MAX_ENTANGLED_QUBITS)
        return qdp_fail(err, QDP_ENOMEM, "one state of %d qubits would take %s", config->qubits,
                        qdp_format_size(qdp_setup_state_bytes(outputs->setup)).text);
    qdp_checkpoint *done = &outputs->done;
    done->dtype = sample ? qdp_buffer_layout(sample)->dtype : config->dtype;
    done->shape = sample ? qdp_buffer_layout(sample)->shape
                         : (qdp_shape){2, {0, (int64_t)1 << config->qubits}};
    QDP_TRY(qdp_job_metadata(outputs->setup, &done->identity,
                             sample ? qdp_buffer_meta(sample) : config->meta, &done->meta, err));
    QDP_TRY(begin(outputs, err));
    qdp_warn_of_shared_disk(outputs->setup->shard, outputs->path,
                            (double)outputs->setup->total * qdp_outputs_row_bytes(outputs));
    return QDP_OK;
}

static qdp_status resume(qdp_outputs *outputs, qdp_error *err) {
    qdp_checkpoint *done = &outputs->done;
    QDP_TRY(qdp_checkpoint_load(done, outputs->checkpoint_path, err));
    if (done->rows == 0)
        return qdp_checkpoint_check_shards(outputs->setup->shard, main_path(outputs->job), err);

    qdp_error cause;
    cause.status = begin(outputs, &cause);
    if (cause.status == QDP_OK) return QDP_OK;
    if (cause.status != QDP_EDATA) return qdp_fail_again(err, &cause);
    qdp_checkpoint_abandon(done, &cause);
    unlock(outputs);
    return qdp_outputs_lock(outputs, err);
}

static void plan_next_save(qdp_outputs *outputs, double sync_seconds) {
    const double chosen =
        fmin(fmax(LEAST_INTERVAL, INTERVALS_A_SYNC * sync_seconds), MOST_INTERVAL);
    const double given = outputs->job->checkpoint_seconds;
    outputs->next_save = qdp_now() + (given != 0 ? given : chosen);
}

qdp_status qdp_outputs_start(qdp_outputs *outputs, qdp_stage_timer *timer, qdp_error *err) {
    outputs->timer = timer;
    if (outputs->resumable || (outputs->sink && outputs->setup->shard.count))
        QDP_TRY(qdp_identify(outputs->setup, outputs->job, &outputs->done.identity, err));
    if (outputs->job->resume) QDP_TRY(resume(outputs, err));
    if (!outputs->begun) {
        outputs->done.batch = outputs->setup->batch;
        if (!outputs->job->hooks.map) QDP_TRY(begin_afresh(outputs, NULL, err));
    }
    plan_next_save(outputs, 0);
    return QDP_OK;
}

qdp_status qdp_outputs_flush(qdp_outputs *outputs, qdp_error *err) {
    return outputs->async_sink ? qdp_async_sink_flush(outputs->async_sink, err) : QDP_OK;
}

static qdp_status sync_files(qdp_outputs *outputs, qdp_error *err) {
    if (outputs->sink) QDP_TRY(qdp_sink_sync(outputs->sink, &outputs->done.output, err));
    if (outputs->label_sink)
        QDP_TRY(qdp_label_sink_sync(outputs->label_sink, &outputs->done.labels, err));
    return qdp_checkpoint_save(&outputs->done, outputs->checkpoint_path, err);
}

/* The files are synced before the checkpoint, so it never counts rows that a crash could lose. */
static qdp_status save(qdp_outputs *outputs, qdp_error *err) {
    QDP_TRY(qdp_outputs_flush(outputs, err));
    const qdp_lap lap = qdp_lap_start(outputs->timer, QDP_STAGE_WRITE, NULL, 0, 0);
    const qdp_status status = sync_files(outputs, err);
    qdp_lap_stop(outputs->timer, &lap);
    if (status == QDP_OK) outputs->saved_rows = outputs->done.rows;
    plan_next_save(outputs, qdp_now() - lap.started);
    return status;
}

static qdp_status add_bad_rows(qdp_outputs *outputs, const qdp_batch *batch, qdp_error *err) {
    qdp_checkpoint *done = &outputs->done;
    const size_t needed = (size_t)(done->bad_row_count + batch->bad_row_count);
    int64_t *larger = reallocarray(done->bad_rows, needed, sizeof *larger);
    if (!larger) return qdp_no_host_memory(err);
    done->bad_rows = larger;
    for (int64_t i = 0; i < batch->bad_row_count; i++)
        done->bad_rows[done->bad_row_count++] = batch->bad_rows[i];
    return QDP_OK;
}

qdp_status qdp_outputs_add(qdp_outputs *outputs, const qdp_batch *batch, qdp_buffer *rows,
                           qdp_error *err) {
    outputs->torn = true;
    if (!outputs->begun) QDP_TRY(begin_afresh(outputs, rows, err));
    if (outputs->async_sink) {
        const qdp_async_sink_options options = {batch->stream,
                                                .constant = !outputs->job->hooks.map};
        const qdp_status status = qdp_async_sink_add(outputs->async_sink, rows, options, err);
        if (status == QDP_EINVAL) return qdp_fail_within(err, status, "%s", outputs->path);
        QDP_TRY(status);
    }
    if (outputs->label_sink)
        QDP_TRY(qdp_label_sink_append(outputs->label_sink, batch->labels, err));
    if (batch->bad_row_count) QDP_TRY(add_bad_rows(outputs, batch, err));
    outputs->done.rows += batch->rows;
    outputs->torn = false;
    return outputs->resumable && qdp_now() >= outputs->next_save ? save(outputs, err) : QDP_OK;
}

static qdp_status commit_files(qdp_outputs *outputs, qdp_error *err) {
    /* The output's last write may fail, and its sync takes longest. So both are done before the new
     * labels replace an earlier job's. */
    if (outputs->sink && outputs->label_sink) {
        QDP_TRY(qdp_sink_sync(outputs->sink, NULL, err));
        if (outputs->saved_rows == 0) qdp_sink_discard(outputs->sink); /* no checkpoint needs it */
    }
    if (outputs->label_sink) QDP_TRY(qdp_label_sink_commit(outputs->label_sink, err));
    if (outputs->sink) QDP_TRY(qdp_sink_commit(outputs->sink, err));
    if (outputs->checkpoint_path) qdp_checkpoint_remove(outputs->checkpoint_path);
    return QDP_OK;
}

qdp_status qdp_outputs_commit(qdp_outputs *outputs, qdp_error *err) {
    if (!outputs->begun) QDP_TRY(begin_afresh(outputs, NULL, err));
    QDP_TRY(qdp_outputs_flush(outputs, err));
    if (!main_path(outputs->job)) return QDP_OK;
    outputs->torn = true;
    const qdp_lap lap = qdp_lap_start(outputs->timer, QDP_STAGE_WRITE, NULL, 0, 0);
    const qdp_status status = commit_files(outputs, err);
    qdp_lap_stop(outputs->timer, &lap);
    return status;
}

void qdp_outputs_suspend(qdp_outputs *outputs, qdp_status cause) {
    /* The user has to change bad data, and a job whose data has changed cannot resume. */
    if (cause == QDP_EDATA) return;
    if (outputs->resumable && outputs->begun && !outputs->torn &&
        outputs->done.rows > outputs->saved_rows)
        (void)save(outputs, NULL);
    qdp_announce_kept(outputs->saved_rows, outputs->path ? outputs->path : outputs->label_path);
}

void qdp_outputs_close(qdp_outputs *outputs) {
    unlock(outputs);
    qdp_checkpoint_free(&outputs->done);
    free(outputs->checkpoint_path);
    free(outputs->label_path);
    free(outputs->path);
}

double qdp_outputs_row_bytes(const qdp_outputs *outputs) {
    if (!outputs->path) return 0;
    if (!outputs->begun)
        return outputs->job->hooks.map ? -1 : qdp_setup_state_bytes(outputs->setup);
    double bytes = (double)qdp_dtype_size(outputs->done.dtype);
    for (int axis = 1; axis < outputs->done.shape.ndim; axis++)
        bytes *= (double)outputs->done.shape.dims[axis];
    return bytes;
}
