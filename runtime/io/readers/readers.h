/* How a source's reader is put together: a format's reader for each file (input.c), the options
 * applied to plain arrays (selection.c), files joined (series.c) and labels added (pair.c). */
#ifndef QDP_IO_READERS_READERS_H
#define QDP_IO_READERS_READERS_H

#include "io/file_list.h"
#include "io/reader.h"

/* The files of the features, or of the labels. It outlives the readers made from it. */
typedef struct {
    const char *path;
    qdp_listing listing;
    qdp_source_options options; /* as a qdp_open_request takes them */
    bool labels_only, verify;
    const qdp_format *format; /* of the file opened last */
} qdp_input;

/* All its files as one reader. Messages, here and from the reader, name the file. */
qdp_status qdp_input_open(qdp_input *input, qdp_reader **out, qdp_error *err);
qdp_status qdp_input_open_file(qdp_input *input, int64_t index, qdp_reader **out, qdp_error *err);
/* Opens a file's bytes and finds its format. The caller releases request->bytes, on failure too. */
qdp_status qdp_input_request(qdp_input *input, int64_t index, qdp_open_request *request,
                             qdp_error *err);
/* One file's reader, with all options applied. */
qdp_status qdp_open_request_as(const qdp_format *format, const qdp_open_request *request,
                               qdp_reader **out, qdp_error *err);
qdp_status qdp_input_open_many(qdp_input *input, qdp_reader **out, qdp_error *err);

/* The following replace *reader with one that wraps it. On failure the caller still closes it. */

/* Applies `columns`, a label column and `missing` to an array. */
qdp_status qdp_select_array_columns(qdp_reader **reader, const qdp_source_options *options,
                                    qdp_error *err);
/* Makes labels, on rows of no features, of an array's `column` or else of its only one. */
qdp_status qdp_select_array_labels(qdp_reader **reader, const qdp_column *column, qdp_error *err);
/* Adds the labels of another reader, which it owns, on failure too. If `again` is not NULL the
 * labels can be opened from it again, and held in memory to give random access. */
qdp_status qdp_attach_labels(qdp_reader **reader, qdp_reader *labels, qdp_input *again,
                             qdp_error *err);
/* Makes each `width` values of one-dimensional data a row. */
qdp_status qdp_vector_as_rows(qdp_reader **reader, int64_t width, qdp_error *err);

qdp_status qdp_buffer_reader_open(qdp_buffer *buffer, qdp_reader **out, qdp_error *err);

#endif
