/* The JSON object that a job stores with its output. It holds nothing that differs between two runs
 * of one job: no time, host, folder or batch size. */
#pragma once

#include "job/checkpoint.h"

/* `rows_meta` is that of the rows to be written, or NULL if they are no longer states. The identity
 * is used only if the job is a shard. The caller frees *out. */
qdp_status qdp_job_metadata(const qdp_setup *setup, const qdp_identity *identity,
                            const char *rows_meta, char **out, qdp_error *err);
/* What a shard's metadata holds under "shard"; NULL when out of memory. */
struct json_t *qdp_shard_json(qdp_shard shard, int64_t first_row, const qdp_identity *identity);
