#include "io/metadata.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/printable.h"
#include "io/file_limits.h"

qdp_status qdp_meta_parse(const char *text, size_t size, json_t **out, qdp_error *err) {
    /* A parsed value takes a hundred times the memory of its text, so they are counted first. */
    size_t values = 0;
    for (size_t i = 0; i < size; i++) values += text[i] == ',' || text[i] == '[' || text[i] == '{';
    if (values > QDP_MOST_JSON_VALUES)
        return qdp_fail(err, QDP_EDATA, "the metadata has more than the limit of %d values",
                        QDP_MOST_JSON_VALUES);
    json_error_t fault;
    json_t *value = json_loadb(text, size, JSON_REJECT_DUPLICATES, &fault);
    if (json_is_object(value)) {
        if (out) *out = value;
        else json_decref(value);
        return QDP_OK;
    }
    if (!value && json_error_code(&fault) == json_error_out_of_memory)
        return qdp_no_host_memory(err);
    qdp_fail(err, QDP_EDATA, "the metadata is not a JSON object%s%s", value ? "" : ": ",
             value ? "" : qdp_printable(fault.text, strlen(fault.text)).text);
    json_decref(value);
    return QDP_EDATA;
}

qdp_status qdp_meta_stamp(const char *meta, char **out, qdp_error *err) {
    if (!meta) meta = "{}";
    json_t *object;
    QDP_TRY(qdp_meta_parse(meta, strlen(meta), &object, err));
    const bool set = json_object_set_new(object, QDP_VERSION_KEY, json_string(qdp_version())) == 0;
    *out = set ? json_dumps(object, JSON_COMPACT | JSON_SORT_KEYS) : NULL;
    json_decref(object);
    return *out ? QDP_OK : qdp_no_host_memory(err);
}

qdp_status qdp_meta_without(const char *meta, const char *key, char **out, qdp_error *err) {
    *out = NULL;
    if (!meta) return QDP_OK;
    json_t *object;
    QDP_TRY(qdp_meta_parse(meta, strlen(meta), &object, err));
    json_object_del(object, key);
    const bool empty = json_object_size(object) == 0;
    if (!empty) *out = json_dumps(object, JSON_COMPACT | JSON_SORT_KEYS);
    json_decref(object);
    return empty || *out ? QDP_OK : qdp_no_host_memory(err);
}

/* Copies a key on which both objects agree, and returns false when out of memory. */
static bool copy_if_shared(json_t *into, const json_t *a, const json_t *b, const char *key) {
    json_t *value = json_object_get(a, key);
    return !json_equal(value, json_object_get(b, key)) || json_object_set(into, key, value) == 0;
}

static qdp_status shared_order(const json_t *a, const json_t *b, char **out, qdp_error *err) {
    if (!json_equal(json_object_get(a, "order"), json_object_get(b, "order"))) return QDP_OK;
    json_t *shared = json_object();
    if (shared && copy_if_shared(shared, a, b, "order") && copy_if_shared(shared, a, b, "qubits"))
        *out = json_dumps(shared, JSON_COMPACT | JSON_SORT_KEYS);
    json_decref(shared);
    return *out ? QDP_OK : qdp_no_host_memory(err);
}

qdp_status qdp_meta_keep_shared(char **meta, const char *other, bool *changed, qdp_error *err) {
    if (!*meta || (other && strcmp(*meta, other) == 0)) return QDP_OK;
    json_t *a = NULL, *b = NULL;
    char *shared = NULL;
    qdp_status status = qdp_meta_parse(*meta, strlen(*meta), &a, err);
    if (status == QDP_OK && other) status = qdp_meta_parse(other, strlen(other), &b, err);
    const bool differ = !json_equal(a, b);
    if (status == QDP_OK && differ) status = shared_order(a, b, &shared, err);
    json_decref(a);
    json_decref(b);
    if (status != QDP_OK || !differ) return status;
    free(*meta);
    *meta = shared;
    if (changed) *changed = true;
    return QDP_OK;
}

json_t *qdp_json_append(json_t *list, json_t *item) {
    if (json_array_append_new(list, item) == 0) return list;
    json_decref(list);
    return NULL;
}

static json_t *shard_field(const json_t *meta, const char *name) {
    return json_object_get(json_object_get(meta, "shard"), name);
}

static int64_t shard_number(const json_t *meta, const char *name) {
    const json_t *field = shard_field(meta, name);
    return json_is_integer(field) ? json_integer_value(field) : -1;
}

static bool same_job(const json_t *a, const json_t *b) {
    return json_equal(shard_field(a, "job"), shard_field(b, "job")) &&
           shard_number(a, "count") == shard_number(b, "count");
}

static qdp_status missing_shard(const qdp_shard_survey *check, qdp_error *err) {
    return qdp_fail(err, QDP_EDATA, "shard %05" PRId64 "-of-%05" PRId64 " is missing", check->files,
                    shard_number(check->first, "count"));
}

static qdp_status check_next(const qdp_shard_survey *check, const char *path, const json_t *meta,
                             qdp_error *err) {
    if (!check->first && !meta) return QDP_OK;
    if (!check->first || !meta)
        return qdp_fail(err, QDP_EDATA, "%s is a shard, but %s is not",
                        meta ? path : check->first_path, meta ? check->first_path : path);
    if (!same_job(check->first, meta))
        return qdp_fail(err, QDP_EDATA, "%s is a foreign shard: it is from another job than %s",
                        path, check->first_path);
    const int64_t index = shard_number(meta, "index"), first = shard_number(meta, "first_row");
    if (index > check->files) return missing_shard(check, err);
    if (index < check->files)
        return qdp_fail(err, QDP_EDATA, "%s holds shard %" PRId64 ", a second time or out of order",
                        path, index);
    if (first >= 0 && first != check->rows) /* with drop_last, a shard has no first_row */
        return qdp_fail(err, QDP_EDATA,
                        "%s starts after row %" PRId64 ", but the shards before it hold %" PRId64,
                        path, first, check->rows);
    return QDP_OK;
}

qdp_status qdp_shard_survey_add(qdp_shard_survey *check, const char *path, const char *meta,
                                int64_t rows, qdp_error *err) {
    json_t *object = NULL;
    if (meta) QDP_TRY(qdp_meta_parse(meta, strlen(meta), &object, err));
    json_t *shard = shard_number(object, "count") > 0 ? object : NULL;
    if (check->files == 0) {
        check->first = json_incref(shard);
        check->first_path = path;
    }
    const qdp_status status = check_next(check, path, shard, err);
    json_decref(object);
    check->files++;
    check->rows += rows;
    return status;
}

qdp_status qdp_shard_survey_end(const qdp_shard_survey *check, qdp_error *err) {
    return check->files < shard_number(check->first, "count") ? missing_shard(check, err) : QDP_OK;
}
