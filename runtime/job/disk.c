#include "job/disk.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>

#include "qdp/trace.h"

double qdp_free_disk_bytes(const char *path) {
    const char *slash = strrchr(path, '/');
    char folder[4096];
    snprintf(folder, sizeof folder, "%.*s.", slash ? (int)(slash - path) + 1 : 0, path);
    struct statvfs disk;
    if (statvfs(folder, &disk) != 0 || disk.f_blocks == 0) return INFINITY;
    return (double)disk.f_bavail * (double)disk.f_frsize;
}

void qdp_warn_of_shared_disk(qdp_shard shard, const char *path, double bytes) {
    if (shard.count < 2 || shard.index != 0 || qdp_is_quiet()) return;
    const double room = qdp_free_disk_bytes(path);
    if (bytes <= room) return;
    fprintf(stderr,
            "qdp: the %" PRId64 " shards need %s in all, and the disk of %s has %s free: "
            "if they share it, it will fill up\n",
            shard.count, qdp_format_size(bytes).text, path, qdp_format_size(room).text);
}
