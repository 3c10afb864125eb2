/* The JSON metadata of files, and the check that files which are shards make up one whole job. */
#pragma once

#include <jansson.h>

#include "base/common.h"

#define QDP_VERSION_KEY "qdp_version"

/* Parses a JSON object. The caller releases *out, or passes NULL only to check the text. */
qdp_status qdp_meta_parse(const char *text, size_t size, json_t **out, qdp_error *err);
/* Copies `meta`, which may be NULL, and adds qdp's version. The caller frees *out. */
qdp_status qdp_meta_stamp(const char *meta, char **out, qdp_error *err);
/* Copies `meta` without `key`. The caller frees *out, which is NULL if no key is left. */
qdp_status qdp_meta_without(const char *meta, const char *key, char **out, qdp_error *err);

/* For rows with the metadata *meta that are joined by rows with `other`. Either may be NULL. If the
 * two differ, this sets *changed unless that is NULL, and replaces *meta, which is from malloc. It
 * then holds only "order" and "qubits", and is NULL unless all the rows have one order. */
qdp_status qdp_meta_keep_shared(char **meta, const char *other, bool *changed, qdp_error *err);

/* Appends `item` and returns the list. If that fails, as it does when either is NULL, it releases
 * both and returns NULL. */
json_t *qdp_json_append(json_t *list, json_t *item);

/* Checks, file by file, that all the shards of one job are there, in order, with nothing else.
 * Files that are not shards pass, unless they are mixed with shards. It starts zeroed. */
typedef struct {
    int64_t files, rows;
    const char *first_path;
    json_t *first; /* the first file's metadata, if that is a shard */
} qdp_shard_survey;

qdp_status qdp_shard_survey_add(qdp_shard_survey *check, const char *path, const char *meta,
                                int64_t rows, qdp_error *err);
qdp_status qdp_shard_survey_end(const qdp_shard_survey *check, qdp_error *err);
