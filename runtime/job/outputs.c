#include "job/outputs.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>

#include "base/errors.h"
#include "base/format.h"
#include "base/paths.h"
#include "base/printable.h"
#include "io/same_file.h"
#include "job/collisions.h"
#include "qdp/trace.h"

/* Checkpoints are a second apart, or further if syncing would take over a tenth of the time. */
static const double LEAST_INTERVAL = 1, MOST_INTERVAL = 60, INTERVALS_A_SYNC = 10;

static qdp_status name_file(qdp_shard shard, const char *given, char **out, qdp_error *err) {
    if (!given) return QDP_OK;
    *out = qdp_shard_path(shard, given);
    return *out ? QDP_OK : qdp_no_host_memory(err);
}

/* The file that the checkpoint is named after. */
static const char *main_path(const qdp_outputs *outputs) {
    return outputs->output ? outputs->output : outputs->labels;
}

qdp_status qdp_outputs_name(qdp_outputs *outputs, const qdp_source *source,
                            const qdp_scaler *scaler, qdp_error *err) {
    if (!main_path(outputs)) return QDP_OK;
    QDP_TRY(name_file(outputs->shard, outputs->output, &outputs->path, err));
    QDP_TRY(name_file(outputs->shard, outputs->labels, &outputs->label_path, err));
    outputs->checkpoint_path = qdp_checkpoint_path(outputs->shard, main_path(outputs));
    if (!outputs->checkpoint_path) return qdp_no_host_memory(err);
    return qdp_refuse_collisions(outputs, source, scaler, err);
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
    qdp_outfile_close(outputs->bad_row_file);
    outputs->bad_row_file = NULL;
    outputs->async_sink = NULL;
    outputs->sink = NULL;
    outputs->label_sink = NULL;
}

double qdp_outputs_row_bytes(const qdp_outputs *outputs) {
    double bytes = (double)qdp_dtype_size(outputs->done.dtype);
    for (int axis = 1; axis < outputs->done.shape.ndim; axis++)
        bytes *= (double)outputs->done.shape.dims[axis];
    return bytes;
}

double qdp_outputs_free_bytes(const qdp_outputs *outputs) {
    char *path = qdp_resolve_path(outputs->path), folder[PATH_MAX] = "";
    if (path) snprintf(folder, sizeof folder, "%.*s", (int)(qdp_base_name(path) - path), path);
    free(path);
    struct statvfs disk;
    if (statvfs(folder, &disk) != 0 || disk.f_blocks == 0) return INFINITY;
    return (double)disk.f_bavail * (double)disk.f_frsize;
}

/* The first shard warns if its disk cannot hold all shards. This is no error, since the others may
 * write to disks of their own. */
static void warn_of_shared_disk(const qdp_outputs *outputs) {
    if (outputs->shard.count < 2 || outputs->shard.index != 0 || qdp_is_quiet()) return;
    const double bytes = (double)outputs->total * qdp_outputs_row_bytes(outputs);
    const double room = qdp_outputs_free_bytes(outputs);
    if (bytes <= room) return;
    qdp_notice("the %" PRId64 " shards need %s in all, and the disk of %s has %s free: "
               "if they share it, it will fill up",
               outputs->shard.count, qdp_format_size(bytes).text, outputs->path,
               qdp_format_size(room).text);
}

static void plan_next_save(qdp_outputs *outputs, double sync_seconds) {
    const double chosen =
        fmin(fmax(LEAST_INTERVAL, INTERVALS_A_SYNC * sync_seconds), MOST_INTERVAL);
    const double given = outputs->checkpoint_seconds;
    outputs->next_save = qdp_now() + (given != 0 ? given : chosen);
}

qdp_status qdp_outputs_begin(qdp_outputs *outputs, qdp_error *err) {
    const qdp_checkpoint *done = &outputs->done;
    if (outputs->sink) {
        qdp_sink_layout layout = {done->dtype, done->shape, done->meta};
        layout.shape.dims[0] = outputs->rows;
        QDP_TRY(qdp_sink_begin(outputs->sink, &layout, done->rows ? &done->output : NULL, err));
        if (!done->rows) warn_of_shared_disk(outputs);
    }
    if (outputs->label_sink)
        QDP_TRY(qdp_label_sink_begin(outputs->label_sink, outputs->label_name,
                                     done->rows ? &done->labels : NULL, err));
    if (!done->rows && outputs->checkpoint_path) qdp_checkpoint_remove(outputs->checkpoint_path);
    outputs->begun = true;
    outputs->saved_rows = done->rows;
    plan_next_save(outputs, 0);
    return QDP_OK;
}

qdp_status qdp_outputs_resume(qdp_outputs *outputs, qdp_error *err) {
    qdp_checkpoint *done = &outputs->done;
    QDP_TRY(qdp_checkpoint_load(done, outputs->checkpoint_path, err));
    if (done->rows == 0)
        return qdp_checkpoint_check_shards(outputs->shard, main_path(outputs), err);

    qdp_error cause;
    cause.status =
        qdp_bad_rows_load(&outputs->bad_row_file, outputs->checkpoint_path, done, &cause);
    if (cause.status == QDP_OK) cause.status = qdp_outputs_begin(outputs, &cause);
    if (cause.status == QDP_OK) return QDP_OK;
    if (cause.status != QDP_EDATA) return qdp_fail_again(err, &cause);

    /* The kept rows are gone, so the job goes back to row 0. */
    if (!qdp_is_quiet()) qdp_notice("%s; starting afresh", cause.text);
    qdp_checkpoint_free(done);
    *done = (qdp_checkpoint){.identity = done->identity, .map_variables = done->map_variables};
    unlock(outputs);
    return qdp_outputs_lock(outputs, err);
}

qdp_status qdp_outputs_flush(qdp_outputs *outputs, qdp_error *err) {
    return outputs->async_sink ? qdp_async_sink_flush(outputs->async_sink, err) : QDP_OK;
}

static qdp_status sync_files(qdp_outputs *outputs, qdp_error *err) {
    if (outputs->sink) QDP_TRY(qdp_sink_sync(outputs->sink, &outputs->done.output, err));
    if (outputs->label_sink)
        QDP_TRY(qdp_label_sink_sync(outputs->label_sink, &outputs->done.labels, err));
    QDP_TRY(
        qdp_bad_rows_save(&outputs->bad_row_file, outputs->checkpoint_path, &outputs->done, err));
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

qdp_status qdp_outputs_advance(qdp_outputs *outputs, int64_t rows, qdp_error *err) {
    outputs->done.rows += rows;
    return outputs->resumable && qdp_now() >= outputs->next_save ? save(outputs, err) : QDP_OK;
}

qdp_status qdp_outputs_add(qdp_outputs *outputs, const qdp_batch *batch, qdp_buffer *rows,
                           qdp_async_sink_options options, qdp_error *err) {
    const qdp_sink_layout layout = {outputs->done.dtype, outputs->done.shape, NULL};
    if (outputs->sink && !outputs->async_sink)
        QDP_TRY(
            qdp_async_sink_open(outputs->sink, &layout, outputs->timer, &outputs->async_sink, err));
    outputs->torn = true;
    if (outputs->sink) {
        const qdp_status status = qdp_async_sink_add(outputs->async_sink, rows, options, err);
        if (status == QDP_EINVAL) return qdp_fail_within(err, status, "%s", outputs->path);
        QDP_TRY(status);
    }
    if (outputs->label_sink)
        QDP_TRY(qdp_label_sink_append(outputs->label_sink, batch->labels, err));
    if (batch->bad_row_count) QDP_TRY(add_bad_rows(outputs, batch, err));
    outputs->torn = false;
    return qdp_outputs_advance(outputs, batch->rows, err);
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
    qdp_checkpoint_remove(outputs->checkpoint_path);
    return QDP_OK;
}

qdp_status qdp_outputs_commit(qdp_outputs *outputs, qdp_error *err) {
    QDP_TRY(qdp_outputs_flush(outputs, err));
    if (!main_path(outputs)) return QDP_OK;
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
    if (outputs->saved_rows > 0 && !qdp_is_quiet())
        qdp_notice("%s rows are kept in %s.partial; resume the job to go on",
                   qdp_format_count(outputs->saved_rows).text,
                   outputs->path ? outputs->path : outputs->label_path);
}

void qdp_outputs_close(qdp_outputs *outputs) {
    unlock(outputs);
    qdp_checkpoint_free(&outputs->done);
    free(outputs->checkpoint_path);
    free(outputs->label_path);
    free(outputs->path);
}
