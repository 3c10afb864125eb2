/* What the names of shards tell, such as NAME-00003-of-00008.npy. Most formats have no metadata
 * that could say more. */
#pragma once

#include "io/file_list.h"

typedef struct {
    const char *path;
    const char *name; /* the base name, within `path` */
    size_t stem;      /* the length of the name before "-00003-of-00008" */
    const char *rest; /* what follows that */
    int64_t index, count;
} qdp_shard_name;

/* Returns false if the path's base name is not that of a shard. */
bool qdp_parse_shard_name(const char *path, qdp_shard_name *out);
/* Whether `whole` is the shard's base name without its numbers. */
bool qdp_is_shard_of(const qdp_shard_name *shard, const char *whole);
/* Refuses a listing in which a set of shards lacks one, has one twice, or is mixed with another run
 * of the same name. `path` is the directory or the glob that was listed. A shard that the glob
 * leaves out is not lacking. */
qdp_status qdp_check_shard_names(const qdp_listing *listing, const char *path, qdp_error *err);
/* Whether any of the files has a name that a job could have given to its shard. */
bool qdp_has_job_shard(const qdp_listing *listing);
