/* The fields of a source, and the calls on it that only the runtime makes. */
#pragma once

#include "base/arena.h"
#include "core/work.h"
#include "io/readers/readers.h"

struct qdp_source {
    qdp_source_info info;
    qdp_source_options options;
    qdp_arena arena; /* what `info` and `options` point to */
    qdp_names notes; /* the lines of `info.notes` */
    const char **files;

    qdp_input features, labels;
    qdp_buffer *buffer;   /* in place of the inputs */
    int64_t vector_width; /* if not 0, this many values of one-dimensional data make a row */

    qdp_reader *reader; /* NULL after a failed read, until the data is opened again */
    int64_t position;
    int64_t unchecked_reads; /* since its files were last checked for a change */
    bool verbatim;           /* as its first reader was */
};

/* Like qdp_source_open. With `verify` it also makes the checks that are too slow for every read. */
qdp_status qdp_source_open_with(const char *path, const qdp_source_options *options, bool verify,
                                qdp_source **out, qdp_error *err);
/* Like qdp_source_read, for a verbatim source, but into device memory that the work has declared.
 * The bytes pass through the staging ring, and are copied nowhere else on the host. */
qdp_status qdp_source_upload(qdp_source *source, int64_t most, qdp_work *work, void *into,
                             qdp_labels *labels, int64_t *count, qdp_error *err);
/* Fails if a local file has another size or time than when the source was opened. */
qdp_status qdp_source_check_local_files(const qdp_source *source, qdp_error *err);
/* The same for objects in a store too, which takes a request. It ends a pass over the source. */
qdp_status qdp_source_check_files(const qdp_source *source, qdp_error *err);
/* Moves the reader's notes to the source, except those that an earlier reader gave already. */
qdp_status qdp_source_take_notes(qdp_source *source, qdp_error *err);
