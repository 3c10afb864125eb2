/* The file beside a checkpoint that lists the job's bad rows, as 8-byte numbers. Each save appends
 * only the new ones. It is an outfile that is never committed, and *file is NULL until it is
 * needed. */
#pragma once

#include "io/outfile.h"
#include "job/checkpoint.h"

/* Appends and syncs the bad rows that the file lacks, and moves the checkpoint's mark past them. */
qdp_status qdp_bad_rows_save(qdp_outfile **file, const char *checkpoint_path,
                             qdp_checkpoint *checkpoint, qdp_error *err);
/* Reads the bad rows up to the checkpoint's mark. Fails with QDP_EDATA if they are gone. */
qdp_status qdp_bad_rows_load(qdp_outfile **file, const char *checkpoint_path,
                             qdp_checkpoint *checkpoint, qdp_error *err);
