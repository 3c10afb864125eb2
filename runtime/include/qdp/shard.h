/* Shards: one process's contiguous share of a job's rows. */
#ifndef QDP_SHARD_H
#define QDP_SHARD_H

#include "qdp/base.h"

QDP_BEGIN_API

enum { QDP_MAX_SHARDS = 99999 }; /* names hold five digits */

typedef struct {
    int64_t index; /* from 0 */
    int64_t count; /* 0: the whole job, not sharded */
} qdp_shard;

typedef struct {
    const char *name; /* "mpirun", "mpiexec", "srun" or "torchrun"; NULL without a launcher */
    qdp_shard shard;  /* the rank and the number of ranks; not sharded where there is one rank */
    int local_rank;   /* among the ranks of this host */
    /* A job should take its shard only if the user asks. That is so for torchrun, where one worker
     * often prepares the data for all. */
    bool on_request;
} qdp_launcher;

/* Reads the environment. Slurm's task variables do not count in a batch script or an interactive
 * shell, where a command runs only once. */
qdp_launcher qdp_find_launcher(void);
/* Says on standard error which share a launcher gave this rank, unless there is none or qdp is
 * quiet. */
void qdp_announce_shard(qdp_launcher launcher, int64_t rows, int64_t total, const char *device);

qdp_status qdp_shard_check(qdp_shard shard, qdp_error *err);
/* The shard's part of `total` items. Parts differ by one item at most, the larger ones first. */
void qdp_shard_range(qdp_shard shard, int64_t total, int64_t *first, int64_t *count);
/* "a/NAME.dlpack" becomes "a/NAME-00003-of-00008.dlpack"; with no shard it stays. The caller frees
 * the result, which is NULL when out of memory. */
char *qdp_shard_path(qdp_shard shard, const char *path);

QDP_END_API
#endif
