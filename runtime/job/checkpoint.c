/* Computes a job's identity, and saves, loads and compares checkpoints. */
#include "job/checkpoint.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/errors.h"
#include "base/hash.h"
#include "base/options.h"
#include "base/paths.h"
#include "base/printable.h"
#include "base/simd.h"
#include "engine/method.h"
#include "io/metadata.h"
#include "io/outfile.h"
#include "io/shard_names.h"
#include "job/scaler.h"

static const struct {
    const char *key, *phrase;
} traits[QDP_TRAIT_COUNT] = {
    [QDP_TRAIT_INPUT] = {"input", "the input (its files, or how they are read)"},
    [QDP_TRAIT_ENCODER] = {"plan", "the encoder"},
    [QDP_TRAIT_SCALER] = {"scaler", "the scaler"},
    [QDP_TRAIT_MAP] = {"map", "the source of `map`"},
    [QDP_TRAIT_KERNEL] = {"kernel", "`kernel`, `gamma`, `tolerance`, `method`, `shots` or `seed`"},
    [QDP_TRAIT_BATCH] = {"batch", "`batch`, which decides the rows that `drop_last` leaves out,"},
    [QDP_TRAIT_VERSION] = {"version", "the version of qdp"},
    [QDP_TRAIT_DEVICE] = {"device", "the kind of device"},
    [QDP_TRAIT_LABELS] = {"labels", "the `labels` file"},
};

/* A trait's name in the file. It is NULL for an option that is no part of the identity. */
static const char *key_of(qdp_trait trait) {
    const qdp_option *options = qdp_run_option_table.rows;
    for (unsigned i = 0; options[i].name; i++)
        if (options[i].identity && trait == QDP_TRAIT_OPTIONS + i) return options[i].name;
    return traits[trait].key;
}

static uint64_t hash_encoder(const qdp_encoder_config *config) {
    uint64_t pad = 0;
    memcpy(&pad, &config->pad, sizeof pad);
    const uint64_t numbers[] = {config->kind,  (uint64_t)config->qubits,
                                config->dtype, config->keep_bad_rows,
                                pad,           config->plan ? qdp_plan_hash(config->plan) : 0};
    uint64_t hash = qdp_hash_text(0, config->meta);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        hash = qdp_hash_number(hash, numbers[i]);
    return hash;
}

void qdp_identify_encoder(const qdp_encoder *encoder, qdp_identity *out) {
    const qdp_encoder_config *config = &encoder->config;
    uint64_t *hash = &out->traits[QDP_TRAIT_ENCODER];
    *hash = hash_encoder(config);
    if (qdp_prefers_chain(
            encoder)) { /* a wide circuit's plan does not say which qubits gates join */
        const qdp_buffer *program = qdp_chain_of(encoder)->program;
        *hash = qdp_hash_bytes(*hash, program->layout.data, qdp_buffer_nbytes(program));
    }
    out->traits[QDP_TRAIT_VERSION] = qdp_hash_text(0, qdp_version());
    /* Models of GPU and levels of SIMD take different kernels, whose last bits may differ. */
    out->traits[QDP_TRAIT_DEVICE] = qdp_is_gpu(config->device)
                                        ? qdp_hash_text(0, qdp_device_model(config->device))
                                        : qdp_simd_level();
}

qdp_status qdp_identify(const qdp_setup *setup, const qdp_job *job, qdp_identity *out,
                        qdp_error *err) {
    uint64_t *hashes = out->traits;
    const char *variables = job->map_variables;
    if (variables && qdp_meta_parse(variables, strlen(variables), NULL, err) == QDP_EDATA)
        return qdp_fail_within(err, QDP_EINVAL, "`map_variables`");
    QDP_TRY(qdp_source_fingerprint(setup->source, &hashes[QDP_TRAIT_INPUT], err));
    qdp_identify_encoder(setup->encoder, out);
    hashes[QDP_TRAIT_SCALER] = setup->scaler ? qdp_scaler_hash(setup->scaler) : 0;
    hashes[QDP_TRAIT_MAP] = job->hooks.map ? qdp_hash_text(1, job->map_source) : 0;
    const qdp_option *options = qdp_run_option_table.rows;
    for (int i = 0; options[i].name; i++)
        hashes[QDP_TRAIT_OPTIONS + i] = qdp_option_hash(&options[i], job, 0);
    hashes[QDP_TRAIT_BATCH] = job->drop_last ? (uint64_t)job->batch : 0;
    hashes[QDP_TRAIT_LABELS] = job->labels ? qdp_hash_text(0, qdp_base_name(job->labels)) : 0;
    return QDP_OK;
}

void qdp_checkpoint_free(qdp_checkpoint *checkpoint) {
    free(checkpoint->meta);
    free(checkpoint->mapped_meta);
    free(checkpoint->bad_rows);
}

/* ---- The file, which holds one JSON object ---- */

static json_t *pack_integers(const int64_t *values, int64_t count) {
    json_t *list = json_array();
    for (int64_t i = 0; i < count; i++) list = qdp_json_append(list, json_integer(values[i]));
    return list;
}

static bool unpack_integers(const json_t *list, int64_t *values) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (!json_is_integer(json_array_get(list, i))) return false;
        values[i] = json_integer_value(json_array_get(list, i));
    }
    return json_is_array(list);
}

static json_t *pack_mark(qdp_sink_mark mark) {
    return pack_integers((int64_t[]){mark.rows, (int64_t)mark.bytes, mark.crc}, 3);
}

static bool unpack_mark(json_t *list, qdp_sink_mark *mark) {
    json_int_t rows = 0, bytes = 0, crc = 0;
    if (json_unpack(list, "[III!]", &rows, &bytes, &crc) != 0) return false;
    *mark = (qdp_sink_mark){rows, (uint64_t)bytes, (uint32_t)crc};
    return true;
}

static json_t *pack_identity(const qdp_identity *identity) {
    json_t *object = json_object();
    for (qdp_trait trait = 0; trait < QDP_TRAIT_COUNT; trait++) {
        const char *key = key_of(trait);
        if (!key) continue;
        json_t *hash = json_sprintf("%016" PRIx64, identity->traits[trait]);
        if (json_object_set_new(object, key, hash) == 0) continue;
        json_decref(object);
        return NULL;
    }
    return object;
}

static json_t *parse_variables(const qdp_checkpoint *c) {
    return c->map_variables ? json_loads(c->map_variables, 0, NULL) : json_object();
}

qdp_status qdp_checkpoint_save(const qdp_checkpoint *checkpoint, const char *path, qdp_error *err) {
    const qdp_checkpoint *c = checkpoint;
    /* json_pack fails if it is given NULL, so one check finds any failure. */
    json_t *object = json_pack(
        "{so so sI sI ss so ss ss? sb so so so}", "job", pack_identity(&c->identity),
        "map_variables", parse_variables(c), "rows", (json_int_t)c->rows, "batch",
        (json_int_t)c->batch, "dtype", qdp_dtype_name(c->dtype), "shape",
        pack_integers(c->shape.dims, c->shape.ndim), "meta", c->meta ? c->meta : "", "mapped_meta",
        c->mapped_meta, "mixed_meta", c->mixed_meta, "output", pack_mark(c->output), "labels",
        pack_mark(c->labels), "bad_row_file", pack_mark(c->bad_row_file));
    char *text = object ? json_dumps(object, JSON_COMPACT) : NULL;
    json_decref(object);
    if (!text) return qdp_fail(err, QDP_ENOMEM, "no host memory for a checkpoint");
    const qdp_status status = qdp_write_whole_file(path, text, strlen(text), err);
    free(text);
    return status;
}

void qdp_checkpoint_remove(const char *path) {
    static const char *const suffixes[] = {".partial", "", QDP_BAD_ROWS_SUFFIX ".partial"};
    for (size_t i = 0; i < sizeof suffixes / sizeof *suffixes; i++) {
        char name[2 * PATH_MAX];
        snprintf(name, sizeof name, "%s%s", path, suffixes[i]);
        unlink(name);
    }
}

static qdp_status damaged(qdp_error *err) {
    return qdp_fail(err, QDP_EDATA, "the checkpoint is damaged");
}

static qdp_status changed(qdp_trait trait, qdp_error *err) {
    if (!traits[trait].phrase)
        return qdp_fail(err, QDP_EINVAL, "`%s` has changed since the job began", key_of(trait));
    return qdp_fail(err, QDP_EINVAL, "%s has changed since the job began%s", traits[trait].phrase,
                    trait == QDP_TRAIT_VERSION ? ", and only that version can finish it" : "");
}

static qdp_status compare_identity(const qdp_identity *identity, const json_t *stored,
                                   qdp_error *err) {
    for (qdp_trait trait = 0; trait < QDP_TRAIT_COUNT; trait++) {
        const char *key = key_of(trait);
        if (!key) continue;
        const char *hash = json_string_value(json_object_get(stored, key));
        if (!hash) return damaged(err);
        if (strtoull(hash, NULL, 16) != identity->traits[trait]) return changed(trait, err);
    }
    return QDP_OK;
}

static qdp_status compare_variables(const qdp_checkpoint *c, const json_t *stored, qdp_error *err) {
    json_t *variables = parse_variables(c), *value = NULL;
    if (!variables) return qdp_no_host_memory(err);
    qdp_names differing = {0};
    qdp_status status = QDP_OK;
    const char *name = NULL;
    json_object_foreach(variables, name, value) {
        if (status == QDP_OK && !json_is_null(value) &&
            !json_equal(value, json_object_get(stored, name)))
            status = qdp_names_add(&differing, name, strlen(name), err);
    }
    json_decref(variables);
    if (status == QDP_OK && differing.count > 0)
        status = qdp_fail(err, QDP_EINVAL,
                          "`map` uses %s, which had another value when the job began. To go on, "
                          "list under `map_ignore` each name that has no effect on the results",
                          qdp_names_phrase(&differing).text);
    qdp_names_free(&differing);
    return status;
}

static qdp_status unpack(json_t *object, qdp_checkpoint *c, qdp_error *err) {
    QDP_TRY(compare_identity(&c->identity, json_object_get(object, "job"), err));
    QDP_TRY(compare_variables(c, json_object_get(object, "map_variables"), err));
    json_t *shape = NULL, *output = NULL, *labels = NULL, *bad_row_file = NULL;
    json_int_t rows = 0, batch = 0;
    const char *dtype = NULL, *meta = NULL;
    if (json_unpack(object, "{sI sI ss so ss so so so}", "rows", &rows, "batch", &batch, "dtype",
                    &dtype, "shape", &shape, "meta", &meta, "output", &output, "labels", &labels,
                    "bad_row_file", &bad_row_file) != 0)
        return damaged(err);

    const char *mapped_meta = json_string_value(json_object_get(object, "mapped_meta"));
    c->rows = rows;
    c->batch = batch;
    c->shape.ndim = (int)json_array_size(shape);
    c->meta = strdup(meta);
    c->mapped_meta = mapped_meta ? strdup(mapped_meta) : NULL;
    c->mixed_meta = json_is_true(json_object_get(object, "mixed_meta"));
    if (!c->meta || (mapped_meta && !c->mapped_meta))
        return qdp_fail(err, QDP_ENOMEM, "no host memory to read it");
    const bool whole = rows > 0 && batch > 0 && json_array_size(shape) <= QDP_MAX_DIMS &&
                       qdp_dtype_parse(dtype, &c->dtype, NULL) == QDP_OK &&
                       unpack_integers(shape, c->shape.dims) && unpack_mark(output, &c->output) &&
                       unpack_mark(labels, &c->labels) &&
                       unpack_mark(bad_row_file, &c->bad_row_file) &&
                       (c->shape.ndim ? c->output.rows : c->labels.rows) == rows;
    return whole ? QDP_OK : damaged(err);
}

static qdp_status refuse(qdp_status status, const char *path, qdp_error *err) {
    if (!err) return status;
    return qdp_fail(err, status,
                    "cannot resume from %s: %s. To start afresh, remove the checkpoint", path,
                    err->text);
}

qdp_status qdp_checkpoint_load(qdp_checkpoint *checkpoint, const char *path, qdp_error *err) {
    FILE *file = fopen(path, "re");
    if (!file) return errno == ENOENT ? QDP_OK : qdp_fail_system(err, errno, "%s", path);
    json_t *object = json_loadf(file, 0, NULL);
    fclose(file);
    const qdp_status status = object ? unpack(object, checkpoint, err) : damaged(err);
    json_decref(object);
    return status == QDP_OK ? QDP_OK : refuse(status, path, err);
}

/* Where the output's name leaves no room for the checkpoint's suffixes, a hash replaces its end. */
static char *shortened(qdp_shard shard, const char *output) {
    const char *name = qdp_base_name(output);
    const size_t room = NAME_MAX - strlen(".checkpoint" QDP_BAD_ROWS_SUFFIX ".partial") -
                        (shard.count ? strlen("-00000-of-00000") : 0);
    if (strlen(name) <= room) return qdp_shard_path(shard, output);
    const char *end = name + room - strlen("~0123456789abcdef");
    while (end > name && (*end & 0xC0) == 0x80) end--; /* within a character of UTF-8 */
    char path[2 * PATH_MAX];
    (void)snprintf(path, sizeof path, "%.*s~%016" PRIx64, (int)(end - output), output,
                   qdp_hash_text(0, name));
    return qdp_shard_path(shard, path);
}

char *qdp_checkpoint_path(qdp_shard shard, const char *output) {
    char *own = shortened(shard, output), *path = NULL;
    if (own && asprintf(&path, "%s.checkpoint", own) < 0) path = NULL;
    free(own);
    return path;
}

static qdp_shard shard_in_name(const char *name) {
    qdp_shard_name shard;
    return qdp_parse_shard_name(name, &shard) ? (qdp_shard){shard.index, shard.count}
                                              : (qdp_shard){0};
}

static bool is_checkpoint_of(const char *name, qdp_shard shard, const char *output) {
    char *expected = qdp_checkpoint_path(shard, qdp_base_name(output));
    const bool same = expected && !strcmp(expected, name);
    free(expected);
    return same;
}

qdp_status qdp_checkpoint_check_shards(qdp_shard shard, const char *output, qdp_error *err) {
    const int folder_length = (int)(qdp_base_name(output) - output);
    char path[PATH_MAX + NAME_MAX];
    snprintf(path, sizeof path, "%.*s.", folder_length, output);
    DIR *folder = opendir(path);
    if (!folder) return QDP_OK;
    qdp_status status = QDP_OK;
    for (const struct dirent *entry; status == QDP_OK && (entry = readdir(folder));) {
        const bool unsharded = is_checkpoint_of(entry->d_name, (qdp_shard){0}, output);
        const qdp_shard other = unsharded ? (qdp_shard){0} : shard_in_name(entry->d_name);
        if (other.count == shard.count || !is_checkpoint_of(entry->d_name, other, output)) continue;
        qdp_fail(err, QDP_EINVAL, "the shard count has changed from %" PRId64 " to %" PRId64,
                 other.count ? other.count : 1, shard.count ? shard.count : 1);
        snprintf(path, sizeof path, "%.*s%s", folder_length, output, entry->d_name);
        status = refuse(QDP_EINVAL, path, err);
    }
    closedir(folder);
    return status;
}
