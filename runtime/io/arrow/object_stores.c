/* Lists and reads objects in S3 and Google Cloud Storage, through the Arrow plug-in. */
#include "io/bytes/remote.h"

#include <fnmatch.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <jansson.h>

#include "io/arrow/plugin.h"

enum { SCHEME_BYTES = sizeof "s3://" - 1, LEAST_AHEAD_BYTES = 64 << 10, AHEAD_BYTES = 4 << 20 };

bool qdp_is_remote(const char *path) {
    return strncmp(path, "s3://", SCHEME_BYTES) == 0 || strncmp(path, "gs://", SCHEME_BYTES) == 0;
}

/* ---- Settings ---- */

typedef struct {
    const qdp_arrow_plugin *plugin;
    qdp_store_settings settings;
    json_t *json; /* that the settings point into; the caller releases it, on failure too */
} store;

static const char *from_environment(const char *first, const char *second) {
    const char *value = getenv(first);
    if (!value || !*value) value = getenv(second);
    return value ? value : "";
}

static qdp_status read_settings(store *out, const char *storage, qdp_error *err) {
    qdp_store_settings *s = &out->settings;
    int anonymous = 0;
    json_error_t problem;
    out->json = json_loads(storage, 0, &problem);
    if (!out->json) return qdp_fail(err, QDP_EINVAL, "`storage` is not JSON");
    if (json_is_array(out->json) && json_array_size(out->json) == 0) return QDP_OK; /* Lua's {} */
    if (json_unpack_ex(out->json, &problem, JSON_STRICT, "{s?s s?s s?s s?s s?s s?b s?i s?F}",
                       "endpoint", &s->endpoint, "region", &s->region, "access_key", &s->access_key,
                       "secret_key", &s->secret_key, "token", &s->token, "anonymous", &anonymous,
                       "retries", &s->retries, "timeout", &s->timeout) != 0)
        return qdp_fail(err, QDP_EINVAL,
                        "`storage` takes the texts endpoint, region, access_key, secret_key and "
                        "token, the boolean anonymous, and the numbers retries and timeout (%s)",
                        problem.text);
    s->anonymous = anonymous;
    if (!*s->access_key != !*s->secret_key)
        return qdp_fail(err, QDP_EINVAL, "`storage` needs both access_key and secret_key");
    if (s->google && *s->access_key)
        return qdp_fail(err, QDP_EINVAL, "for gs://, `storage` takes a token and no access_key");
    if (s->retries < 0 || s->retries > 10 || !(s->timeout > 0 && s->timeout <= 3600))
        return qdp_fail(err, QDP_EINVAL,
                        "in `storage`, retries is from 0 to 10, and timeout above 0 and at most "
                        "3600 seconds");
    return QDP_OK;
}

static qdp_status open_store(const char *uri, const char *storage, store *out, qdp_error *err) {
    const bool google = uri[0] == 'g';
    *out = (store){.settings = {google, "", "", "", "", "", .retries = 3, .timeout = 30}};
    if (!google) {
        out->settings.endpoint = from_environment("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL");
        out->settings.region = from_environment("AWS_REGION", "AWS_DEFAULT_REGION");
    }
    QDP_TRY(qdp_arrow_load(&out->plugin, err));
    if (storage) QDP_TRY(read_settings(out, storage, err));
    if (strcspn(uri + SCHEME_BYTES, "/*?[") == 0)
        return qdp_fail(err, QDP_EINVAL, "the address names no bucket");
    return QDP_OK;
}

/* ---- Listing ---- */

typedef struct {
    const char *uri;
    size_t folder_bytes; /* of the path that was listed */
    bool is_glob;
    qdp_listing *out;
} listing;

static qdp_status visit_object(void *context, const char *path, int64_t size, int64_t modified,
                               qdp_error *err) {
    const listing *list = context;
    const char *below = path + strnlen(path, list->folder_bytes);
    if (strstr(below, "/.") || strstr(below, "/_")) return QDP_OK;
    if (list->is_glob && fnmatch(list->uri + SCHEME_BYTES, path, FNM_PATHNAME) != 0) return QDP_OK;
    char *uri;
    if (asprintf(&uri, "%.*s%s", SCHEME_BYTES, list->uri, path) < 0) return qdp_no_host_memory(err);
    const qdp_status status = qdp_listing_add(list->out, uri, size, modified, err);
    free(uri);
    return status;
}

static qdp_status list_objects(const store *from, listing *list, qdp_error *err) {
    const char *const path = list->uri + SCHEME_BYTES;
    size_t size = strcspn(path, "*?[");
    list->is_glob = path[size] != '\0';
    const bool recursive = !list->is_glob || strchr(path + size, '/');
    while (list->is_glob && size > 0 && path[size - 1] != '/') size--;
    while (size > 0 && path[size - 1] == '/') size--;
    if (size == 0) return qdp_fail(err, QDP_EINVAL, "a bucket's name cannot be a glob");
    list->folder_bytes = size;
    char *folder = strndup(path, size);
    if (!folder) return qdp_no_host_memory(err);
    const qdp_status status =
        from->plugin->list_objects(&from->settings, folder, recursive, visit_object, list, err);
    free(folder);
    return status;
}

qdp_status qdp_remote_list(const char *uri, const char *storage, qdp_listing *out, qdp_error *err) {
    store from;
    listing list = {uri, .out = out};
    qdp_status status = open_store(uri, storage, &from, err);
    if (status == QDP_OK) status = list_objects(&from, &list, err);
    json_decref(from.json);
    return status;
}

/* ---- Reading ---- */

/* Every request costs a round trip, so small reads that follow each other share a large one. */
typedef struct {
    qdp_bytes base;
    const qdp_arrow_plugin *plugin;
    qdp_arrow_object *object;
    pthread_mutex_t lock; /* guards the fields below */
    int64_t next_offset;  /* where the last read ended */
    int64_t ahead_offset;
    size_t ahead_size;
    char ahead[];
} remote_bytes;

/* Serves a read from the read-ahead buffer. It leaves `*got` zero if a direct request is better. */
static qdp_status read_ahead(remote_bytes *remote, int64_t offset, void *into, size_t size,
                             size_t *got, qdp_error *err) {
    int64_t within = offset - remote->ahead_offset;
    if (within < 0 || within >= (int64_t)remote->ahead_size) {
        if (offset != remote->next_offset || size >= AHEAD_BYTES / 4) return QDP_OK;
        /* It starts small and doubles, since the caller may want only the start of the file. */
        const int64_t run = within == (int64_t)remote->ahead_size ? within : 0;
        const int64_t wanted = qdp_most(LEAST_AHEAD_BYTES, 2 * qdp_most(run, (int64_t)size));
        remote->ahead_offset = offset;
        remote->ahead_size = 0;
        within = 0;
        QDP_TRY(remote->plugin->read_object(remote->object, offset, remote->ahead,
                                            (size_t)qdp_least(wanted, AHEAD_BYTES),
                                            &remote->ahead_size, err));
    }
    *got = (size_t)qdp_least((int64_t)size, (int64_t)remote->ahead_size - within);
    memcpy(into, remote->ahead + within, *got);
    return QDP_OK;
}

static qdp_status remote_read(qdp_bytes *bytes, int64_t offset, void *into, size_t size,
                              size_t *got, qdp_error *err) {
    remote_bytes *remote = (remote_bytes *)bytes;
    *got = 0;
    pthread_mutex_lock(&remote->lock);
    const qdp_status status = read_ahead(remote, offset, into, size, got, err);
    remote->next_offset = offset + (int64_t)(*got ? *got : size);
    pthread_mutex_unlock(&remote->lock);
    if (status != QDP_OK || *got > 0) return status;
    return remote->plugin->read_object(remote->object, offset, into, size, got, err);
}

static void remote_close(qdp_bytes *bytes) {
    remote_bytes *remote = (remote_bytes *)bytes;
    if (remote->object) remote->plugin->close_object(remote->object);
    pthread_mutex_destroy(&remote->lock);
}

static qdp_status open_object(const store *from, const char *path, qdp_bytes **out,
                              qdp_error *err) {
    static const qdp_bytes_ops ops = {remote_read, remote_close};
    remote_bytes *remote = calloc(1, sizeof *remote + AHEAD_BYTES);
    if (!remote) return qdp_no_host_memory(err);
    remote->base = (qdp_bytes){&ops, .seekable = true, .remote = true};
    remote->plugin = from->plugin;
    pthread_mutex_init(&remote->lock, NULL);
    const qdp_status status =
        from->plugin->open_object(&from->settings, path, &remote->object, &remote->base.size, err);
    if (status == QDP_OK) *out = &remote->base;
    else qdp_bytes_release(&remote->base);
    return status;
}

qdp_status qdp_remote_open(const char *uri, const char *storage, qdp_bytes **out, qdp_error *err) {
    store from;
    qdp_status status = open_store(uri, storage, &from, err);
    if (status == QDP_OK) status = open_object(&from, uri + SCHEME_BYTES, out, err);
    json_decref(from.json);
    return status;
}
