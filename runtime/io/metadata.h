/* The metadata of files: JSON objects, and the set of shards that they may describe. */
#ifndef QDP_IO_METADATA_H
#define QDP_IO_METADATA_H

#include <jansson.h>

#include "io/bytes/bytes.h"

#define QDP_VERSION_KEY "qdp_version"

/* The caller ends *out with json_decref. */
qdp_status qdp_meta_parse(const char *text, size_t size, json_t **out, qdp_error *err);
/* The same for the next `size` bytes of a stream. */
qdp_status qdp_meta_read(qdp_bytes *bytes, uint64_t size, json_t **out, qdp_error *err);
/* `meta`, which may be NULL, with qdp's version added. The caller frees *out. */
qdp_status qdp_meta_stamp(const char *meta, char **out, qdp_error *err);
/* Likewise without `key`. *out is NULL if nothing is left. */
qdp_status qdp_meta_without(const char *meta, const char *key, char **out, qdp_error *err);

/* Checks, file by file, that the shards of one job are all there, in order, and nothing else.
 * Files that are no shards pass, unless they are mixed with shards. It starts zeroed. */
typedef struct {
    int64_t files, rows;
    const char *first_path;
    json_t *first; /* the first file's metadata, if that is a shard */
} qdp_shard_survey;

qdp_status qdp_shard_survey_add(qdp_shard_survey *check, const char *path, const char *meta,
                                int64_t rows, qdp_error *err);
qdp_status qdp_shard_survey_end(const qdp_shard_survey *check, qdp_error *err);

#endif
