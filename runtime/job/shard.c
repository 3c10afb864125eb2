/* Which rows a shard takes, and what its file is called. */
#include "qdp/shard.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/paths.h"
#include "qdp/trace.h"

void qdp_announce_shard(qdp_launcher launcher, int64_t rows, int64_t total, const char *device) {
    if (!launcher.name || qdp_is_quiet()) return;
    fprintf(stderr,
            "qdp: under %s, rank %" PRId64 " of %" PRId64 " takes %" PRId64 " of the %" PRId64
            " rows, on %s\n",
            launcher.name, launcher.shard.index, launcher.shard.count, rows, total, device);
}

qdp_status qdp_shard_check(qdp_shard shard, qdp_error *err) {
    if (shard.count == 0 && shard.index == 0) return QDP_OK;
    if (shard.count < 1 || shard.count > QDP_MAX_SHARDS)
        return qdp_fail(err, QDP_EINVAL, "the number of shards must be 1 to %d, not %" PRId64,
                        QDP_MAX_SHARDS, shard.count);
    if (shard.index < 0 || shard.index >= shard.count)
        return qdp_fail(err, QDP_EINVAL,
                        "there is no shard %" PRId64 " of %" PRId64
                        ": they count from 0 to %" PRId64,
                        shard.index, shard.count, shard.count - 1);
    return QDP_OK;
}

void qdp_shard_range(qdp_shard shard, int64_t total, int64_t *first, int64_t *count) {
    const int64_t shards = shard.count ? shard.count : 1;
    const int64_t least = total / shards, larger = total % shards;
    *first = shard.index * least + (shard.index < larger ? shard.index : larger);
    *count = least + (shard.index < larger);
}

char *qdp_shard_path(qdp_shard shard, const char *path) {
    if (!shard.count) return strdup(path);
    const char *name = qdp_base_name(path);
    const char *extension = strrchr(name, '.');
    if (!extension || extension == name) extension = name + strlen(name);
    char *result = NULL;
    if (asprintf(&result, "%.*s-%05" PRId64 "-of-%05" PRId64 "%s", (int)(extension - path), path,
                 shard.index, shard.count, extension) < 0)
        return NULL;
    return result;
}
