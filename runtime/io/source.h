/* The inside of a source. */
#ifndef QDP_IO_SOURCE_H
#define QDP_IO_SOURCE_H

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
    bool verbatim; /* as its first reader was */
};

/* qdp_source_open, which with `verify` also makes the checks that are too slow for every read. */
qdp_status qdp_source_open_with(const char *path, const qdp_source_options *options, bool verify,
                                qdp_source **out, qdp_error *err);
/* qdp_source_read of a verbatim source, into memory of the work's device that the work has
 * declared. The bytes go by way of the staging ring, and lie nowhere else on the host. */
qdp_status qdp_source_upload(qdp_source *source, int64_t most, qdp_work *work, void *into,
                             qdp_labels *labels, int64_t *count, qdp_error *err);
/* Adds the reader's notes to the source's, but for those it had from an earlier reader. */
qdp_status qdp_source_take_notes(qdp_source *source, qdp_error *err);

#endif
