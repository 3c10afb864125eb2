#include "job/metadata.h"

#include <inttypes.h>
#include <jansson.h>
#include <libgen.h>
#include <limits.h>

#include "base/hash.h"
#include "base/text.h"
#include "job/scaler.h"

static json_t *parse(const char *text) { return text ? json_loads(text, 0, NULL) : json_object(); }

/* The last part of the path, without the slashes that may follow a folder's name. */
static json_t *source_name(const char *path) {
    char copy[PATH_MAX]; /* basename may write to it */
    snprintf(copy, sizeof copy, "%s", path);
    return qdp_json_text(basename(copy));
}

json_t *qdp_shard_json(qdp_shard shard, int64_t first_row, const qdp_identity *identity) {
    uint64_t job = 0;
    for (qdp_trait trait = 0; trait < QDP_SHARED_TRAITS; trait++)
        job = qdp_hash_number(job, identity->traits[trait]);
    return json_pack("{sI sI sI so}", "index", (json_int_t)shard.index, "count",
                     (json_int_t)shard.count, "first_row", (json_int_t)first_row, "job",
                     json_sprintf("%016" PRIx64, job));
}

static json_t *shard_object(const qdp_setup *setup, const qdp_identity *identity) {
    json_t *shard = qdp_shard_json(setup->shard, setup->first, identity);
    /* Dropped rows leave gaps, which a reader would take for missing ones. */
    if (shard && setup->drop_last) json_object_del(shard, "first_row");
    return shard;
}

static bool put(json_t *object, const char *key, json_t *value) {
    return json_object_set_new(object, key, value) == 0;
}

qdp_status qdp_job_metadata(const qdp_setup *setup, const qdp_identity *identity,
                            const char *rows_meta, char **out, qdp_error *err) {
    json_t *meta = parse(rows_meta);
    /* Measurements take rows with an `order` at the top for states. So for mapped rows, the
     * encoder's metadata goes one level down. */
    const bool fine =
        meta &&
        (rows_meta || put(meta, "encoder", parse(qdp_encoder_get_config(setup->encoder)->meta))) &&
        (!setup->scaler || put(meta, "scaler", qdp_scaler_metadata(setup->scaler))) &&
        (!setup->origin || put(meta, "source", source_name(setup->origin))) &&
        (!setup->shuffle || put(meta, "shuffle", json_integer((json_int_t)setup->seed))) &&
        (!setup->shard.count || put(meta, "shard", shard_object(setup, identity)));
    *out = fine ? json_dumps(meta, JSON_COMPACT | JSON_SORT_KEYS) : NULL;
    json_decref(meta);
    return *out ? QDP_OK : qdp_no_host_memory(err);
}
