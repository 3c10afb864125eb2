/* The room on the disk of a job's output. */
#ifndef QDP_JOB_DISK_H
#define QDP_JOB_DISK_H

#include "qdp/shard.h"

/* In the folder of `path`; infinite where that cannot be told. */
double qdp_free_disk_bytes(const char *path);
/* Has the first shard say so on standard error if its disk cannot hold the `bytes` of them all. It
 * is no error, since the others may write to disks of their own. */
void qdp_warn_of_shared_disk(qdp_shard shard, const char *path, double bytes);

#endif
