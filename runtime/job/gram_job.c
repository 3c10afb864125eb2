/* Gram jobs: reading and scaling the rows, and writing the matrix to a file as its rows are
 * finished, with shards and checkpoints. */
#include <jansson.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/options.h"
#include "base/seed.h"
#include "core/device.h"
#include "engine/gram/tiles.h"
#include "engine/weights.h"
#include "io/column_names.h"
#include "job/metadata.h"
#include "job/outputs.h"
#include "job/scaler.h"
#include "qdp/gram_job.h"
#include "qdp/trace.h"

static const double CHECKPOINT_SECONDS = 30;

static qdp_status refuse_overwriting(const qdp_source *source, const qdp_gram_job *job,
                                     qdp_error *err) {
    const bool follows = job->follow_launcher && !job->shard.count;
    qdp_outputs out = {job->output, .shard = follows ? qdp_find_launcher().shard : job->shard};
    const qdp_status status = qdp_outputs_name(&out, source, job->scaler, err);
    qdp_outputs_close(&out);
    return status;
}

qdp_status qdp_gram_read(qdp_source *source, const qdp_gram_job *job, qdp_buffer **rows,
                         qdp_error *err) {
    QDP_TRY(refuse_overwriting(source, job, err));
    QDP_TRY(qdp_source_seek(source, 0, err));
    qdp_buffer *all = NULL;
    QDP_TRY(qdp_source_load(source, -1, NULL, &all, err));
    const char *names = qdp_source_describe(source)->column_names;
    const qdp_status status = names ? qdp_buffer_name_columns(all, names, err) : QDP_OK;
    if (status == QDP_OK) *rows = all;
    else qdp_buffer_release(all);
    return status;
}

/* Replaces *rows with their scaled copy. Only a scaler from elsewhere may want another order. */
static qdp_status scale_set(qdp_scaler *scaler, bool from_elsewhere, const char *name,
                            qdp_buffer **rows, qdp_error *err) {
    int64_t *order = NULL;
    if (from_elsewhere)
        QDP_TRY(qdp_match_buffer_columns(*rows, name, qdp_scaler_columns(scaler), &order, err));
    qdp_buffer *unscaled = *rows;
    const qdp_status status = qdp_scaler_apply_in_order(scaler, unscaled, order, NULL, rows, err);
    if (status == QDP_OK) qdp_buffer_release(unscaled);
    free(order);
    return status;
}

/* Gives new references to the rows of x and y, with their columns in one order and scaled as the
 * job says, on failure too. The second is NULL where the matrix is of x against itself. *hash
 * identifies the scaler, if there is one. */
static qdp_status scale_rows(const qdp_gram_job *job, qdp_buffer *x, qdp_buffer *y,
                             qdp_buffer *out[2], uint64_t *hash, qdp_error *err) {
    const char *const names[2] = {job->x_name ? job->x_name : "x", job->y_name ? job->y_name : "y"};
    out[1] = y && y != x ? qdp_buffer_retain(y) : NULL;
    if (out[1]) QDP_TRY(qdp_buffer_ordered_like(x, names[0], y, names[1], &out[0], err));
    else out[0] = qdp_buffer_retain(x);
    qdp_scaler *scaler = job->scaler ? qdp_scaler_retain(job->scaler) : NULL;
    if (!scaler && job->scale) QDP_TRY(qdp_scaler_fit_buffer(y ? y : x, job->scale, &scaler, err));
    if (!scaler) return QDP_OK;
    if (hash) *hash = qdp_scaler_hash(scaler);
    qdp_status status = QDP_OK;
    for (int i = 0; i < 2 && out[i] && status == QDP_OK; i++)
        status = scale_set(scaler, job->scaler != NULL, names[i], &out[i], err);
    qdp_scaler_release(scaler);
    return status;
}

static bool draws_anew(const qdp_gram_job *job) {
    return job->matrix.shots && !job->seeded && !job->matrix.seed;
}

static qdp_gram_options matrix_options(const qdp_gram_job *job) {
    qdp_gram_options options = job->matrix;
    if (draws_anew(job)) options.seed = qdp_fresh_seed();
    return options;
}

qdp_status qdp_gram_to_buffer(qdp_encoder *encoder, qdp_buffer *x, qdp_buffer *y,
                              const qdp_gram_job *job, const qdp_call *call, qdp_buffer **out,
                              qdp_error *err) {
    qdp_buffer *rows[2] = {0};
    qdp_status status = scale_rows(job, x, y, rows, NULL, err);
    const qdp_gram_options options = matrix_options(job);
    if (status == QDP_OK)
        status = qdp_gram_with(encoder, rows[0], rows[1], &options, call, out, err);
    qdp_buffer_release(rows[0]);
    qdp_buffer_release(rows[1]);
    return status;
}

/* ---- To a file. A strip is one row of tiles. ---- */

typedef struct {
    const qdp_gram_job *job;
    qdp_tiles tiles;
    int64_t first; /* the shard's first row */
    qdp_outputs out;
    qdp_buffer *held; /* one strip, or all that are left, so that symmetry saves half the work */
} gram_file;

static qdp_status fingerprint(qdp_buffer *data, uint64_t *hash, qdp_error *err) {
    qdp_source *source = NULL;
    uint64_t own = 0;
    QDP_TRY(qdp_source_of_buffer(data, &source, err));
    const qdp_status status = qdp_source_fingerprint(source, &own, err);
    qdp_source_close(source);
    *hash = qdp_hash_number(*hash, own);
    /* The metadata holds the columns' names, which decide their order. */
    if (qdp_buffer_meta(data)) *hash = qdp_hash_text(*hash, qdp_buffer_meta(data));
    return status;
}

static qdp_status identify(qdp_identity *identity, const qdp_encoder *encoder, qdp_buffer *x,
                           qdp_buffer *y, qdp_error *err) {
    uint64_t *traits = identity->traits;
    QDP_TRY(fingerprint(x, &traits[QDP_TRAIT_INPUT], err));
    if (y) QDP_TRY(fingerprint(y, &traits[QDP_TRAIT_INPUT], err));
    traits[QDP_TRAIT_MAP] = qdp_hash_text(0, "gram");
    qdp_identify_encoder(encoder, identity);
    return QDP_OK;
}

static void identify_options(qdp_identity *identity, const qdp_tiles *tiles) {
    const qdp_gram_options *options = &tiles->options;
    uint64_t *hash = &identity->traits[QDP_TRAIT_KERNEL];
    if (tiles->by_chain) *hash = qdp_hash_text(*hash, "chain");
    if (options->kernel == QDP_PROJECTED_KERNEL)
        *hash = qdp_hash_bytes(*hash, &options->gamma, sizeof options->gamma);
    if (options->tolerance != 0)
        *hash =
            qdp_hash_bytes(qdp_hash_text(*hash, "tolerance"), &options->tolerance, sizeof(double));
    if (options->shots)
        *hash = qdp_hash_number(qdp_hash_number(*hash, (uint64_t)options->shots), options->seed);
}

/* Only what has an effect on the matrix is in it, so the object is empty for exact overlaps. */
static json_t *describe_options(const qdp_gram_options *options) {
    const bool projected = options->kernel == QDP_PROJECTED_KERNEL, noisy = options->shots > 0;
    return json_pack("{ss* so* so* so* so*}", "kernel", projected ? "projected" : NULL, "gamma",
                     projected ? json_real(options->gamma) : NULL, "tolerance",
                     options->tolerance != 0 ? json_real(options->tolerance) : NULL, "shots",
                     noisy ? json_integer(options->shots) : NULL, "seed",
                     noisy ? json_integer((json_int_t)options->seed) : NULL);
}

/* The encoder's spec goes under a key of its own. At the top of the metadata it would make the
 * matrix pass for states. */
static qdp_status describe(gram_file *file, const qdp_encoder_config *config, qdp_error *err) {
    const qdp_shard shard = file->out.shard;
    json_t *meta = json_pack("{sb so?}", "gram", true, "encoder",
                             config->meta ? json_loads(config->meta, 0, NULL) : NULL);
    const bool fine =
        meta && json_object_update_new(meta, describe_options(&file->tiles.options)) == 0 &&
        (!shard.count ||
         json_object_set_new(meta, "shard",
                             qdp_shard_json(shard, file->first, &file->out.done.identity)) == 0);
    file->out.done.meta = fine ? json_dumps(meta, JSON_COMPACT | JSON_SORT_KEYS) : NULL;
    json_decref(meta);
    file->out.done.dtype = file->tiles.dtype;
    file->out.done.shape = (qdp_shape){2, {file->out.rows, file->tiles.columns}};
    return file->out.done.meta ? QDP_OK : qdp_no_host_memory(err);
}

static qdp_status begin(gram_file *file, const qdp_encoder_config *config, qdp_error *err) {
    QDP_TRY(qdp_outputs_name(&file->out, NULL, file->job->scaler, err));
    QDP_TRY(qdp_outputs_lock(&file->out, err));
    if (file->job->resume) QDP_TRY(qdp_outputs_resume(&file->out, err));
    if (file->out.done.rows < file->out.rows) file->tiles.rows_done = file->out.done.rows;
    qdp_tiles_fit(&file->tiles, 1);
    file->out.done.batch = file->tiles.tile;
    if (file->out.begun) return QDP_OK;
    QDP_TRY(describe(file, config, err));
    return qdp_outputs_begin(&file->out, err);
}

static qdp_status allocate_rows(gram_file *file, qdp_error *err) {
    const qdp_tiles *tiles = &file->tiles;
    qdp_shape shape = {2, {file->out.rows - file->out.done.rows, tiles->columns}};
    const double bytes =
        (double)shape.dims[0] * (double)shape.dims[1] * (double)qdp_dtype_size(tiles->dtype);
    const double spare =
        (double)qdp_device_get_stats(tiles->device).free_bytes - qdp_tiles_bytes(tiles);
    if (shape.dims[0] > tiles->tile && !(tiles->symmetric && bytes < spare / 2))
        shape.dims[0] = tiles->tile;
    return qdp_buffer_empty(tiles->device, tiles->dtype, shape, false, NULL, &file->held, err);
}

/* `start` is the shard's first row that this run computes. */
static qdp_status write_strip(gram_file *file, int64_t start, qdp_error *err) {
    const int64_t first = file->out.done.rows, left = file->out.rows - first;
    const int64_t count = qdp_least(left, file->tiles.tile);
    const bool whole = qdp_buffer_layout(file->held)->shape.dims[0] == file->out.rows - start;
    qdp_buffer *strip = NULL;
    QDP_TRY(qdp_buffer_rows(file->held, whole ? first - start : 0, count, &strip, err));
    qdp_status status =
        qdp_tiles_fill(&file->tiles, file->first + first, whole ? file->held : strip,
                       file->first + (whole ? start : first), err);
    if (status == QDP_OK) status = qdp_sink_append_buffer(file->out.sink, strip, err);
    qdp_buffer_release(strip);
    return status == QDP_OK ? qdp_outputs_advance(&file->out, count, err) : status;
}

static qdp_status write_rows(gram_file *file, qdp_error *err) {
    const int64_t start = file->out.done.rows;
    qdp_status status = qdp_tiles_project(&file->tiles, err);
    if (status == QDP_OK) status = qdp_tiles_warn_of_underflow(&file->tiles, NULL, err);
    if (status == QDP_OK) status = allocate_rows(file, err);
    qdp_progress progress = qdp_progress_begin("rows", start, file->out.rows);
    while (status == QDP_OK && file->out.done.rows < file->out.rows) {
        status = write_strip(file, start, err);
        qdp_progress_update(&progress, file->out.done.rows);
    }
    qdp_progress_end(&progress);
    if (status == QDP_OK) status = qdp_outputs_commit(&file->out, err);
    /* If a failure left part of a strip in the sink, the sync fails and no checkpoint is written.
     */
    if (status != QDP_OK) qdp_outputs_suspend(&file->out, status);
    return status;
}

static qdp_status take_shard(gram_file *file, qdp_error *err) {
    const qdp_gram_job *job = file->job;
    const qdp_launcher launcher =
        job->follow_launcher && !job->shard.count ? qdp_find_launcher() : (qdp_launcher){0};
    file->out.shard = launcher.name ? launcher.shard : job->shard;
    file->out.rows = file->out.total = file->tiles.rows;
    if (!file->out.shard.count) return QDP_OK;
    QDP_TRY(qdp_shard_check(file->out.shard, err));
    qdp_shard_range(file->out.shard, file->tiles.rows, &file->first, &file->out.rows);
    file->tiles.symmetric = false; /* most mirror images of its entries lie in other shards */
    qdp_announce_shard(launcher, file->out.rows, file->tiles.rows,
                       qdp_device_name(file->tiles.device));
    return QDP_OK;
}

static qdp_status run(gram_file *file, qdp_encoder *encoder, qdp_buffer *x, qdp_buffer *y,
                      qdp_gram_report *report, qdp_error *err) {
    const qdp_gram_job *job = file->job;
    const qdp_encoder_config *config = qdp_encoder_get_config(encoder);
    const double started = qdp_now();
    QDP_TRY(qdp_tiles_of_data(&file->tiles, encoder, (qdp_overlap_set){x, job->x_name},
                              (qdp_overlap_set){y, job->y_name}, err));
    QDP_TRY(take_shard(file, err));
    if (draws_anew(job) && (job->resume || file->out.shard.count))
        return qdp_with_option(err,
                               qdp_fail(err, QDP_EINVAL,
                                        "`shots` needs a `seed` with `resume` or shards, so that "
                                        "all parts of the matrix draw alike"),
                               "shots");
    identify_options(&file->out.done.identity, &file->tiles);
    QDP_TRY(begin(file, config, err));
    const int64_t resumed = file->out.done.rows;
    QDP_TRY(write_rows(file, err));
    *report =
        (qdp_gram_report){file->out.path, file->first,      file->out.rows,     file->tiles.columns,
                          resumed,        file->tiles.tile, qdp_now() - started};
    file->out.path = NULL;
    return QDP_OK;
}

qdp_status qdp_gram_to_file(qdp_encoder *encoder, qdp_buffer *x, qdp_buffer *y,
                            const qdp_gram_job *job, qdp_gram_report *report, qdp_error *err) {
    QDP_TRY(qdp_refuse_weights_of_call(encoder, err));
    const double interval =
        job->checkpoint_seconds != 0 ? job->checkpoint_seconds : CHECKPOINT_SECONDS;
    gram_file file = {job, .tiles.options = matrix_options(job),
                      .out = {job->output, .checkpoint_seconds = interval, .resumable = true}};
    qdp_buffer *rows[2] = {0};
    qdp_identity *identity = &file.out.done.identity;
    qdp_status status = scale_rows(job, x, y, rows, &identity->traits[QDP_TRAIT_SCALER], err);
    if (status == QDP_OK) status = identify(identity, encoder, x, y == x ? NULL : y, err);
    if (status == QDP_OK) status = run(&file, encoder, rows[0], rows[1], report, err);
    qdp_buffer_release(file.held);
    qdp_tiles_close(&file.tiles);
    qdp_buffer_release(rows[0]);
    qdp_buffer_release(rows[1]);
    qdp_outputs_close(&file.out);
    return status;
}
