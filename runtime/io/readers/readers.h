/* The readers that a source stacks on top of a format's reader. Each applies some options, or joins
 * several readers into one. */
#pragma once

#include "io/file_list.h"
#include "io/reader.h"

/* The files that hold a source's features, or those that hold its labels. An input outlives the
 * readers that are made from it. */
typedef struct {
    const char *path;
    qdp_listing listing;
    qdp_source_options options; /* as a qdp_open_request takes them */
    bool labels_only, verify, labels_elsewhere;
    const qdp_format *format; /* of the file opened last */
} qdp_input;

/* Opens all the input's files as one reader. Errors, here and from the reader, name the file. */
qdp_status qdp_input_open(qdp_input *input, qdp_reader **out, qdp_error *err);
qdp_status qdp_input_open_file(qdp_input *input, int64_t index, qdp_reader **out, qdp_error *err);
/* Opens a file and finds its format. The caller releases request->bytes, even on failure. */
qdp_status qdp_input_request(qdp_input *input, int64_t index, qdp_open_request *request,
                             qdp_error *err);
/* Opens one file's reader, with all options applied. The caller closes it, even on failure. */
qdp_status qdp_open_request_as(const qdp_format *format, const qdp_open_request *request,
                               qdp_reader **reader, qdp_error *err);
qdp_status qdp_input_open_many(qdp_input *input, qdp_reader **out, qdp_error *err);

/* The next four replace *reader with a wrapper. On failure the caller still closes *reader. */

/* Applies `columns`, a label column and `missing` to an array. */
qdp_status qdp_select_array_columns(qdp_reader **reader, const qdp_source_options *options,
                                    qdp_error *err);
/* Takes labels from an array's `column`, or from its only column. The rows have no features. */
qdp_status qdp_select_array_labels(qdp_reader **reader, const qdp_column *column, qdp_error *err);
/* Adds the labels of another reader, which it takes over even on failure. If `again` is not NULL,
 * the labels can be reopened from it and held in memory, which gives random access to them. */
qdp_status qdp_attach_labels(qdp_reader **reader, qdp_reader *labels, qdp_input *again,
                             qdp_error *err);
/* Reads one-dimensional data as rows of `width` values. */
qdp_status qdp_vector_as_rows(qdp_reader **reader, int64_t width, qdp_error *err);

qdp_status qdp_buffer_reader_open(qdp_buffer *buffer, qdp_reader **out, qdp_error *err);
