/* qdp_run: takes the batches one by one, maps them, and hands them to the job's files. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/buffer.h"
#include "core/staging.h"
#include "io/metadata.h"
#include "io/sink.h"
#include "job/batches.h"
#include "job/metadata.h"
#include "qdp/trace.h"

/* If states are this many times larger than their rows, another pass over the input is cheap. */
static const double CHEAP_PASS_RATIO = 16;
/* A generous guess at how many values one byte of a compressed file can hold. */
static const double MOST_VALUES_A_BYTE = 32;

typedef struct {
    const qdp_job *job;
    qdp_setup setup;
    qdp_outputs outputs;
    qdp_stage_timer *timer;
} run;

static double source_file_bytes(const qdp_source_info *info) {
    double bytes = 0;
    for (int64_t i = 0; i < info->file_count; i++) {
        struct stat file;
        bytes += stat(info->files[i], &file) == 0 ? (double)file.st_size : INFINITY;
    }
    return bytes;
}

/* Refusing a job that is too large, and showing the time left, both need the number of rows. A text
 * file must be read once to count them, which is skipped if it slows a job that surely fits. */
static bool worth_counting(const run *r) {
    const qdp_setup *setup = &r->setup;
    if (setup->rows >= 0 || !setup->owns_source || !r->outputs.path) return false;
    if (qdp_setup_state_bytes(setup) >= CHEAP_PASS_RATIO * (double)setup->row_bytes) return true;
    const double most_rows = MOST_VALUES_A_BYTE *
                             source_file_bytes(qdp_source_describe(setup->source)) /
                             (double)setup->width;
    return most_rows * qdp_setup_result_bytes(setup) > qdp_outputs_free_bytes(&r->outputs);
}

static qdp_status begin_measurements(run *r, qdp_error *err) {
    qdp_checkpoint *done = &r->outputs.done;
    done->dtype = r->setup.question.dtype;
    done->shape = r->setup.question.shape;
    QDP_TRY(qdp_job_metadata(&r->setup, &done->identity, NULL, &done->meta, err));
    return qdp_outputs_begin(&r->outputs, err);
}

/* Begins the files once, with rows like `sample`, or like the batches' own if that is NULL. */
static qdp_status begin_outputs(run *r, const qdp_buffer *sample, qdp_error *err) {
    if (r->outputs.begun) return QDP_OK;
    if (!r->outputs.sink) return qdp_outputs_begin(&r->outputs, err);
    if (r->setup.measures) return begin_measurements(r, err);
    const qdp_encoder_config *config = qdp_encoder_get_config(r->setup.encoder);
    if (!sample && config->qubits > QDP_MAX_ENTANGLED_QUBITS)
        return qdp_fail(err, QDP_ENOMEM, "one state of %d qubits would take %s", config->qubits,
                        qdp_format_size(qdp_setup_state_bytes(&r->setup)).text);
    qdp_checkpoint *done = &r->outputs.done;
    done->dtype = sample ? qdp_buffer_layout(sample)->dtype : config->dtype;
    done->shape = sample ? qdp_buffer_layout(sample)->shape
                         : (qdp_shape){2, {0, (int64_t)1 << config->qubits}};
    QDP_TRY(qdp_job_metadata(&r->setup, &done->identity,
                             sample ? qdp_buffer_meta(sample) : config->meta, &done->meta, err));
    const char *mapped_meta = sample ? qdp_buffer_meta(sample) : NULL;
    done->mapped_meta = mapped_meta ? strdup(mapped_meta) : NULL;
    if (mapped_meta && !done->mapped_meta) return qdp_no_host_memory(err);
    return qdp_outputs_begin(&r->outputs, err);
}

static qdp_status check_mapped(const run *r, const qdp_batch *batch, const qdp_buffer *mapped,
                               qdp_error *err) {
    if (!r->outputs.path) return QDP_OK;
    if (!mapped)
        return qdp_fail(err, QDP_EINVAL, "`map` gave nothing to write to %s", r->outputs.path);
    const qdp_shape shape = qdp_buffer_layout(mapped)->shape;
    if (shape.dims[0] == batch->rows) return QDP_OK;
    return qdp_fail(err, QDP_EINVAL,
                    "`map` must give a row for each of the batch's %" PRId64 ", and gave %s",
                    batch->rows, qdp_format_shape(shape).text);
}

/* Whoever else holds the result may write to it as soon as the map runs again, in ways that qdp
 * cannot order. So unless the job holds the only reference, it waits until it has its copy. */
static qdp_status add_mapped(run *r, const qdp_batch *batch, qdp_buffer *mapped, qdp_error *err) {
    qdp_checkpoint *done = &r->outputs.done;
    if (r->outputs.sink)
        QDP_TRY(qdp_meta_keep_shared(&done->mapped_meta, qdp_buffer_meta(mapped), &done->mixed_meta,
                                     err));
    const bool borrowed = r->outputs.sink && !qdp_buffer_is_exclusive(mapped);
    const qdp_async_sink_options options = {batch->stream, .constant = !borrowed};
    QDP_TRY(qdp_outputs_add(&r->outputs, batch, mapped, options, err));
    return borrowed ? qdp_buffer_await_idle(mapped, err) : QDP_OK;
}

static qdp_status map_and_add(run *r, const qdp_batch *batch, qdp_error *err) {
    const qdp_job_hooks *hooks = &r->job->hooks;
    const qdp_async_sink_options options = {batch->stream, .constant = true};
    if (!hooks->map) return qdp_outputs_add(&r->outputs, batch, batch->states, options, err);

    const int64_t position = r->setup.first + r->outputs.done.rows;
    qdp_buffer *mapped = NULL;
    const qdp_lap on_stream =
        qdp_lap_start(r->timer, QDP_STAGE_MAP, batch->stream, position, batch->rows);
    const qdp_lap on_host = qdp_lap_start(r->timer, QDP_STAGE_MAP, NULL, position, batch->rows);
    qdp_status status = hooks->map(hooks->context, batch, &mapped, err);
    qdp_lap_stop(r->timer, &on_host);
    qdp_lap_stop(r->timer, &on_stream);
    if (status == QDP_OK) status = check_mapped(r, batch, mapped, err);
    if (status == QDP_OK) status = begin_outputs(r, mapped, err);
    if (status == QDP_OK) status = add_mapped(r, batch, mapped, err);
    qdp_buffer_release(mapped);
    return status;
}

static qdp_status take_batches(run *r, qdp_error *err) {
    const int64_t *done = &r->outputs.done.rows;
    qdp_progress progress = qdp_progress_begin("rows", *done, qdp_setup_rows(&r->setup));
    qdp_batches *batches = NULL;
    QDP_TRY(
        qdp_batches_start(&r->setup, r->setup.first + *done, r->timer, &r->outputs, &batches, err));

    const qdp_batch *batch = NULL;
    qdp_status status = QDP_OK;
    while ((status = qdp_batches_next(batches, &batch, err)) == QDP_OK && batch) {
        status = map_and_add(r, batch, err);
        if (status != QDP_OK) break;
        qdp_progress_update(&progress, *done);
    }
    if (status == QDP_OK && r->job->hooks.map) status = qdp_batches_synchronize(batches, err);
    qdp_progress_end(&progress);
    qdp_batches_close(batches);
    return status;
}

static void estimate_memory(const run *r, qdp_report *report) {
    const qdp_setup *setup = &r->setup;
    if (setup->width == 0) return;
    const int64_t rows = report->rows < 0 ? INT64_MAX / 2 : report->rows;
    const int64_t batch = qdp_least(setup->batch, rows);
    if (batch == 0) return;
    const int64_t batch_count = (rows + batch - 1) / batch;
    const int64_t under_way = qdp_least(setup->streams, batch_count);
    const double result_bytes = qdp_setup_result_bytes(setup);

    report->device_memory = (double)under_way * qdp_setup_batch_bytes(setup, batch);
    report->host_memory = (double)(qdp_least(qdp_setup_window(setup), rows) +
                                   qdp_least(under_way + 1, batch_count) * batch) *
                          (double)setup->row_bytes;
    if (setup->direct) {
        if (batch_count > under_way)
            report->device_memory += (double)batch * (double)setup->row_bytes;
        report->host_memory = QDP_STAGING_BYTES;
    }
    if (r->outputs.path && qdp_is_gpu(setup->device)) {
        report->host_memory += fmin((double)rows * result_bytes,
                                    (double)QDP_ASYNC_SINK_PIECES * QDP_ASYNC_SINK_PIECE_BYTES);
    } else if (r->outputs.path) { /* the pieces are views, and keep their batches alive */
        report->device_memory += (double)qdp_least(QDP_ASYNC_SINK_PIECES, batch_count - under_way) *
                                 (double)batch * result_bytes;
    }
    if (!qdp_is_gpu(setup->device))
        report->host_memory = report->device_memory += report->host_memory;
}

/* Returns -1 while a map has not given any row. */
static double output_row_bytes(const run *r) {
    if (!r->outputs.path) return 0;
    if (r->outputs.begun) return qdp_outputs_row_bytes(&r->outputs);
    return r->job->hooks.map ? -1 : qdp_setup_result_bytes(&r->setup);
}

/* The report takes over the files' names. */
static qdp_report describe(run *r, int64_t rows) {
    const qdp_setup *setup = &r->setup;
    const double count = fmax(0, (double)rows), output_row = output_row_bytes(r);
    qdp_report report = {.device = setup->device,
                         .qubits = qdp_encoder_get_config(setup->encoder)->qubits,
                         .shard = setup->shard,
                         .first = setup->first,
                         .rows = rows,
                         .batch = setup->batch,
                         .streams = setup->streams,
                         .output = r->outputs.path,
                         .labels = r->outputs.label_path,
                         .input_bytes = count * (double)setup->row_bytes,
                         .state_bytes = setup->measures ? 0 : count * qdp_setup_state_bytes(setup),
                         .output_bytes = output_row < 0 ? -1 : count * output_row};
    estimate_memory(r, &report);
    r->outputs.path = r->outputs.label_path = NULL;
    return report;
}

/* Opens the job and refuses what cannot work, without touching its files. */
static qdp_status open_job(run *r, qdp_error *err) {
    const qdp_job *job = r->job;
    const qdp_setup *setup = &r->setup;
    QDP_TRY(qdp_setup_open(&r->setup, job, err));
    if (job->labels && !setup->labelled && setup->width > 0)
        return qdp_fail(err, QDP_EINVAL,
                        "there are no labels to write to %s: open the source with a `label`",
                        job->labels);
    const bool writes = job->output || job->labels;
    if (job->resume && !writes)
        return qdp_fail(err, QDP_EINVAL, "cannot resume a job that has no output");
    if (job->resume && !setup->owns_source)
        return qdp_fail(err, QDP_EINVAL, "cannot resume: %s cannot be read again",
                        setup->source ? setup->origin : "a source function");

    const qdp_source_info *info = setup->source ? qdp_source_describe(setup->source) : NULL;
    /* Identifying a buffer means reading all its values, which is done only if the job asks. */
    const bool resumable =
        writes && info && setup->owns_source && (job->resume || info->file_count > 0);
    r->outputs = (qdp_outputs){job->output,      job->labels,
                               setup->shard,     job->checkpoint_seconds,
                               resumable,        info ? info->label_name : NULL,
                               .timer = r->timer};
    return qdp_outputs_name(&r->outputs, setup->source, job->scaler, err);
}

static qdp_status prepare(run *r, qdp_error *err) {
    qdp_outputs *outputs = &r->outputs;
    QDP_TRY(open_job(r, err));
    QDP_TRY(qdp_outputs_lock(outputs, err));
    if (worth_counting(r)) QDP_TRY(qdp_setup_count_rows(&r->setup, err));
    QDP_TRY(qdp_setup_fit(&r->setup, r->job, err));
    outputs->rows = qdp_setup_rows(&r->setup);
    outputs->total = r->setup.total;
    if (outputs->resumable || (outputs->sink && outputs->shard.count))
        QDP_TRY(qdp_identify(&r->setup, r->job, &outputs->done.identity, err));
    outputs->done.map_variables = r->job->map_variables;
    if (r->job->resume) QDP_TRY(qdp_outputs_resume(outputs, err));
    if (!outputs->begun) outputs->done.batch = r->setup.batch;
    if (!r->job->hooks.map) return begin_outputs(r, NULL, err);
    /* A map may look at a batch as a whole, so a resumed job keeps the first run's batch size. */
    if (r->setup.batch_chosen) r->setup.batch = outputs->done.batch;
    return QDP_OK;
}

/* The output began with the metadata of the map's first result, and keeps what all of them share.
 */
static qdp_status settle_meta(run *r, qdp_error *err) {
    const qdp_checkpoint *done = &r->outputs.done;
    if (!done->mixed_meta || !r->outputs.sink) return QDP_OK;
    char *meta = NULL;
    QDP_TRY(qdp_outputs_flush(&r->outputs, err));
    QDP_TRY(qdp_job_metadata(&r->setup, &done->identity,
                             done->mapped_meta ? done->mapped_meta : "{}", &meta, err));
    const qdp_status status = qdp_sink_replace_meta(r->outputs.sink, meta, err);
    free(meta);
    return status;
}

static qdp_status execute(run *r, qdp_report *report, qdp_error *err) {
    const double started = qdp_now();
    QDP_TRY(prepare(r, err));
    qdp_checkpoint *done = &r->outputs.done;
    const int64_t resumed_rows = done->rows;
    qdp_status status = take_batches(r, err);
    if (status == QDP_OK) status = begin_outputs(r, NULL, err);
    if (status == QDP_OK) status = settle_meta(r, err);
    if (status == QDP_OK) status = qdp_outputs_commit(&r->outputs, err);
    if (status != QDP_OK) {
        qdp_outputs_suspend(&r->outputs, status);
        return status;
    }

    *report = describe(r, done->rows);
    report->ran = true;
    report->resumed_rows = resumed_rows;
    report->bad_rows = done->bad_rows;
    report->bad_row_count = done->bad_row_count;
    done->bad_rows = NULL;
    report->scaler = r->setup.scaler ? qdp_scaler_retain(r->setup.scaler) : NULL;
    qdp_stage_timer_report(r->timer, report);
    report->seconds = qdp_now() - started;
    return QDP_OK;
}

static qdp_status finish(run *r, qdp_status status) {
    qdp_outputs_close(&r->outputs);
    qdp_stage_timer_close(r->timer);
    qdp_setup_close(&r->setup);
    return status;
}

qdp_status qdp_run(const qdp_job *job, qdp_report *report, qdp_error *err) {
    run r = {.job = job, .timer = qdp_stage_timer_open()};
    return finish(&r, execute(&r, report, err));
}

qdp_status qdp_dry_run(const qdp_job *job, qdp_report *report, qdp_error *err) {
    run r = {.job = job};
    qdp_status status = open_job(&r, err);
    if (status == QDP_OK) status = qdp_setup_count_rows(&r.setup, err);
    if (status == QDP_OK) *report = describe(&r, qdp_setup_rows(&r.setup));
    return finish(&r, status);
}
