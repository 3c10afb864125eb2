/* The room on the disk of a job's output. */
#pragma once

#include "qdp/shard.h"

/* The free bytes in the folder of `path`, or infinity if the system does not say. */
double qdp_free_disk_bytes(const char *path);
/* In the first shard, warns on standard error if its disk cannot hold the `bytes` of all shards.
 * This is no error, since the others may write to disks of their own. */
void qdp_warn_of_shared_disk(qdp_shard shard, const char *path, double bytes);
