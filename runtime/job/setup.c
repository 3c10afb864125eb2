#include "job/setup.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/options.h"
#include "base/printable.h"
#include "base/threads.h"
#include "core/staging.h"
#include "engine/method.h"
#include "engine/weights.h"
#include "io/column_names.h"
#include "io/source.h"
#include "job/scaler.h"
#include "qdp/trace.h"

enum { MOST_CHOSEN_ROWS = 1 << 20 };

/* A chosen batch is large enough to hide the cost of its calls, and small enough that filling and
 * draining the pipeline takes little time. */
typedef struct {
    double input_bytes, state_bytes;
} batch_limits;
static const batch_limits CPU_LIMITS = {16 << 20, 16 << 20}, GPU_LIMITS = {16 << 20, 256 << 20};
/* These apply to a source that is faster with large batches, because each thread then reads a block
 * of its own or because the rows go straight to a GPU. */
static const batch_limits LONG_LIMITS = {128 << 20, 256 << 20};
/* A disk sets the pace of a job that writes its states, so smaller batches do as well. */
static const double WRITING_SHARE = 0.25;
/* The part of the free memory that batches under way may take. The rest is for the job's map. */
static const double MEMORY_SHARE = 0.25;
/* docs/pipelines.md states these, and a seed's order depends on them. */
enum { WINDOW_BYTES = 256 << 20, MOST_WINDOW_ROWS = 1 << 20 };

static qdp_status check_job(const qdp_job *job, qdp_error *err) {
    if (!job->source && !job->data && !job->hooks.produce)
        return qdp_fail(err, QDP_EINVAL, "a job needs a source");
    if (!job->hooks.encoder) return qdp_fail(err, QDP_EINVAL, "a job needs an encoder");
    QDP_TRY(qdp_options_check(&qdp_run_option_table, job, err));
    if (job->measure && job->hooks.map)
        return qdp_fail(err, QDP_EINVAL,
                        "give `measure` or `map`, not both: a map can measure too");
    if (job->measure &&
        (job->measure->shots || job->measure->indices || job->measure->kind == QDP_SAMPLE))
        return qdp_fail(err, QDP_EINVAL, "a job's `measure` draws no shots: use a `map`");
    if (job->scale) {
        qdp_scale_options options = *job->scale;
        QDP_TRY(qdp_scale_options_settle(&options, err));
        if (!job->source && !job->data)
            return qdp_fail(err, QDP_EINVAL,
                            "a source function runs only once, and fitting a scaler would use it "
                            "up: give a fitted scaler");
    }
    return qdp_shard_check(job->shard, err);
}

static qdp_status open_source(qdp_setup *setup, const qdp_job *job, qdp_error *err) {
    if (job->source && !qdp_source_describe(job->source)->repeatable) {
        setup->source = job->source;
    } else {
        if (job->source) QDP_TRY(qdp_source_reopen(job->source, &setup->source, err));
        else QDP_TRY(qdp_source_of_buffer(job->data, &setup->source, err));
        setup->owns_source = true;
    }
    const char *notes = qdp_source_describe(setup->source)->notes;
    setup->known_notes = notes ? strlen(notes) : 0;
    if (job->kind != QDP_BASIS) QDP_TRY(qdp_source_as_one_row(setup->source, err));
    const qdp_source_info *info = qdp_source_describe(setup->source);
    setup->origin = job->source ? info->name : NULL;
    setup->dtype = info->dtype;
    setup->width = info->width;
    setup->labelled = info->labelled;
    setup->total = setup->rows = info->shape.dims[0];
    if (setup->width == 0) return qdp_fail(err, QDP_EDATA, "%s: its rows are empty", info->name);
    return QDP_OK;
}

static qdp_status open_callback(qdp_setup *setup, const qdp_job *job, qdp_error *err) {
    QDP_TRY(qdp_callback_source_open(&setup->callback, job, err));
    setup->dtype = setup->callback.dtype;
    setup->width = setup->callback.width;
    setup->labelled = setup->callback.labelled;
    setup->total = setup->rows = setup->width ? -1 : 0;
    return QDP_OK;
}

/* Uses the buffer itself if the device can reach it. Other rows reach a GPU sooner if the reader
 * thread copies them to pinned memory, as it does with a file. */
static qdp_status read_in_place(qdp_setup *setup, qdp_buffer *data, qdp_error *err) {
    const qdp_layout *layout = qdp_buffer_layout(data);
    if (layout->device != setup->device && !layout->pinned) return QDP_OK;
    if (layout->shape.ndim == 1)
        return qdp_buffer_reshape(data, (qdp_shape){2, {setup->total, setup->width}}, &setup->data,
                                  err);
    setup->data = qdp_buffer_retain(data);
    return QDP_OK;
}

qdp_status qdp_setup_count_rows(qdp_setup *setup, qdp_error *err) {
    if (setup->total < 0 && setup->owns_source)
        QDP_TRY(qdp_source_count_rows(setup->source, &setup->total, err));
    if (setup->total >= 0) qdp_shard_range(setup->shard, setup->total, &setup->first, &setup->rows);
    return QDP_OK;
}

static qdp_status take_shard(qdp_setup *setup, const qdp_job *job, qdp_error *err) {
    const qdp_launcher launcher =
        job->follow_launcher && !job->shard.count ? qdp_find_launcher() : (qdp_launcher){0};
    setup->shard = launcher.name ? launcher.shard : job->shard;
    if (!setup->shard.count) return QDP_OK;
    QDP_TRY(qdp_shard_check(setup->shard, err));
    if (!setup->owns_source)
        return qdp_fail(err, QDP_EINVAL,
                        "%s can be read only once, so its rows cannot be shared out between "
                        "%" PRId64 " shards%s",
                        setup->source ? setup->origin : "a source function", setup->shard.count,
                        launcher.name ? "; shard = false has each rank take all it is given" : "");
    QDP_TRY(qdp_setup_count_rows(setup, err));
    qdp_announce_shard(launcher, setup->rows, setup->total, qdp_device_name(setup->device));
    return QDP_OK;
}

double qdp_setup_state_bytes(const qdp_setup *setup) {
    const qdp_encoder_config *config = qdp_encoder_get_config(setup->encoder);
    return ldexp((double)qdp_dtype_size(config->dtype), config->qubits);
}

double qdp_setup_result_bytes(const qdp_setup *setup) {
    const qdp_question *question = &setup->question;
    if (!setup->measures) return qdp_setup_state_bytes(setup);
    return (double)question->columns * (double)qdp_dtype_size(question->dtype);
}

double qdp_setup_batch_bytes(const qdp_setup *setup, int64_t rows) {
    const qdp_estimate estimate = qdp_encoder_estimate(setup->encoder, rows, setup->encoded_width,
                                                       setup->scaled ? QDP_FLOAT64 : setup->dtype);
    const double unscaled = setup->scaled ? (double)rows * (double)setup->row_bytes : 0;
    const double scratch = setup->measures
                               ? qdp_answer_scratch(&setup->question, setup->encoder, rows)
                               : estimate.scratch_bytes;
    return unscaled + estimate.input_bytes + (double)rows * qdp_setup_result_bytes(setup) + scratch;
}

static double rows_within(const qdp_setup *setup, batch_limits limits) {
    const double scratch =
        setup->measures ? qdp_answer_row_scratch(&setup->question, setup->encoder) : 0;
    return fmin(limits.input_bytes / (double)setup->row_bytes,
                limits.state_bytes / (qdp_setup_result_bytes(setup) + scratch));
}

/* The rows of one block for each thread, or of as many blocks as fit. 0 if that is under two. */
static double rows_of_blocks(const qdp_setup *setup) {
    const double block = setup->source ? (double)qdp_source_describe(setup->source)->block_rows : 0;
    if (block == 0) return 0;
    const double blocks = fmin(qdp_thread_count(), floor(rows_within(setup, LONG_LIMITS) / block));
    return blocks > 1 ? blocks * block : 0;
}

static double room_for_batches(const qdp_setup *setup) {
    return MEMORY_SHARE * (double)qdp_device_get_stats(setup->device).free_bytes;
}

/* Reading through the staging ring is faster, since the ring fits the host's shared cache and whole
 * pinned chunks do not. But it needs long uploads, and GPU memory for one more chunk. */
static bool reads_directly(const qdp_setup *setup, int64_t batch) {
    if (!qdp_is_gpu(setup->device) || !setup->source || !setup->source->verbatim || setup->data ||
        setup->shuffle)
        return false;
    const int64_t rows = qdp_least(batch, setup->rows);
    const int64_t file_rows = setup->total / qdp_most(1, setup->source->features.listing.count);
    return (double)qdp_least(rows, file_rows) * (double)setup->row_bytes >= QDP_LONG_UPLOAD &&
           (setup->streams + 1) * qdp_setup_batch_bytes(setup, rows) <= room_for_batches(setup);
}

static int64_t choose_batch(const qdp_setup *setup, bool writes_states) {
    if (setup->width == 0) return 1;
    const int64_t long_run = (int64_t)fmin(rows_within(setup, LONG_LIMITS), MOST_CHOSEN_ROWS);
    if (!writes_states && reads_directly(setup, long_run)) return long_run;
    const batch_limits limits = qdp_is_gpu(setup->device) ? GPU_LIMITS : CPU_LIMITS;
    const double fitting = fmax((writes_states ? WRITING_SHARE : 1) * rows_within(setup, limits),
                                rows_of_blocks(setup));
    int64_t rows = (int64_t)fmax(1, fmin(fitting, MOST_CHOSEN_ROWS));
    const double room = room_for_batches(setup);
    while (rows > 1 && setup->streams * qdp_setup_batch_bytes(setup, rows) > room) rows /= 2;
    return rows;
}

static qdp_status settle_batch(qdp_setup *setup, const qdp_job *job, qdp_error *err) {
    setup->streams = job->streams ? job->streams : QDP_DEFAULT_STREAMS;
    setup->drop_last = job->drop_last;
    setup->batch_chosen = job->batch == 0;
    setup->may_shrink = setup->batch_chosen && !job->hooks.map;
    setup->batch = job->batch
                       ? job->batch
                       : choose_batch(setup, job->output && !job->hooks.map && !job->measure);
    setup->direct = reads_directly(setup, setup->batch);
    /* A huge batch may be meant as "all rows", and then needs memory only for those there are. */
    if ((double)setup->batch * (double)setup->row_bytes > WINDOW_BYTES && setup->batch > 1)
        return qdp_setup_count_rows(setup, err);
    return QDP_OK;
}

static qdp_status match_scaler_columns(qdp_setup *setup, qdp_error *err) {
    const qdp_columns wanted = qdp_scaler_columns(setup->scaler);
    if (!setup->source)
        return qdp_match_buffer_columns(setup->callback.piece, "the first batch", wanted,
                                        &setup->column_order, err);
    const qdp_columns given = {qdp_source_describe(setup->source)->column_names, setup->width,
                               setup->origin ? setup->origin : "the data to scale"};
    return qdp_match_columns(given, wanted, &setup->column_order, err);
}

static qdp_status open_question(qdp_setup *setup, const qdp_measurement *measure, qdp_error *err) {
    const qdp_status status = qdp_question_for_encoder(&setup->question, measure, setup->encoder,
                                                       QDP_ORDER_OF_STATES, err);
    if (status == QDP_OK) return QDP_OK;
    return qdp_with_option(err, qdp_fail_within(err, status, "`measure`"), "measure");
}

qdp_status qdp_setup_open(qdp_setup *setup, const qdp_job *job, qdp_error *err) {
    *setup = (qdp_setup){.hooks = job->hooks,
                         .scaled = job->scaler || job->scale,
                         .shuffle = job->shuffle,
                         .seed = job->seed};
    QDP_TRY(check_job(job, err));
    if (job->source || job->data) QDP_TRY(open_source(setup, job, err));
    else QDP_TRY(open_callback(setup, job, err));
    setup->row_bytes = (size_t)setup->width * qdp_dtype_size(setup->dtype);

    if (setup->scaled)
        QDP_TRY(qdp_check_scaler_fits(job->output, job->scaler, job->scale, setup->width, err));
    setup->encoded_width = qdp_scaled_width(job->scaler, job->scale, setup->width);

    qdp_encoder *encoder = NULL;
    QDP_TRY(job->hooks.encoder(job->hooks.context, setup->encoded_width, &encoder, err));
    QDP_TRY(qdp_refuse_weights_of_call(encoder, err));
    setup->encoder = qdp_encoder_retain(encoder);
    setup->device = qdp_encoder_get_config(encoder)->device;
    setup->measures = job->measure != NULL;
    if (job->measure) QDP_TRY(open_question(setup, job->measure, err));
    else if (qdp_chain_of(encoder)) QDP_TRY(qdp_check_state_fits(encoder, QDP_FOR_THEMSELVES, err));
    if (job->scaler) setup->scaler = qdp_scaler_retain(job->scaler);
    if (job->scaler && setup->width) QDP_TRY(match_scaler_columns(setup, err));
    if (job->scaler && setup->width && qdp_scaler_width(job->scaler) != setup->width)
        return qdp_fail(err, QDP_EDATA,
                        "the scaler was fitted on %" PRId64 " columns, and %s has %" PRId64,
                        qdp_scaler_width(job->scaler), setup->origin ? setup->origin : "the data",
                        setup->width);

    if (!job->source && job->data) QDP_TRY(read_in_place(setup, job->data, err));
    QDP_TRY(take_shard(setup, job, err));
    return settle_batch(setup, job, err);
}

qdp_status qdp_setup_fit(qdp_setup *setup, const qdp_job *job, qdp_error *err) {
    if (!job->scale || setup->scaler) return QDP_OK;
    return qdp_scaler_fit(setup->source, job->scale, &setup->scaler, err);
}

/* The job reads its own copy of the source, so the caller would not see these notes otherwise. */
static void show_new_notes(const qdp_setup *setup) {
    const qdp_source_info *info = qdp_source_describe(setup->source);
    if (!info->notes || strlen(info->notes) <= setup->known_notes || qdp_is_quiet()) return;
    for (const char *note = info->notes + setup->known_notes; *note;) {
        const int length = (int)strcspn(note, "\n");
        if (length > 0) qdp_notice("%s: %.*s", info->name, length, note);
        note += length + (note[length] == '\n');
    }
}

void qdp_setup_close(qdp_setup *setup) {
    if (setup->source) show_new_notes(setup);
    qdp_scaler_release(setup->scaler);
    free(setup->column_order);
    qdp_question_close(&setup->question);
    qdp_encoder_release(setup->encoder);
    qdp_buffer_release(setup->data);
    qdp_callback_source_close(&setup->callback);
    if (setup->owns_source) qdp_source_close(setup->source);
    *setup = (qdp_setup){0};
}

int64_t qdp_setup_rows(const qdp_setup *setup) {
    return setup->rows > 0 && setup->drop_last ? setup->rows - setup->rows % setup->batch
                                               : setup->rows;
}

int64_t qdp_setup_window(const qdp_setup *setup) {
    if (!setup->shuffle || setup->width == 0) return 0;
    if (setup->source && qdp_source_describe(setup->source)->random_access) return 0;
    if (setup->row_bytes >= WINDOW_BYTES) return 1;
    return qdp_least(WINDOW_BYTES / (int64_t)setup->row_bytes, MOST_WINDOW_ROWS);
}
