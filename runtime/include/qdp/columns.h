/* The names of columns, by which two data sets are paired. */
#ifndef QDP_COLUMNS_H
#define QDP_COLUMNS_H

#include "qdp/buffer.h"

QDP_BEGIN_API

typedef struct {
    const char *names;  /* a JSON array of strings, as in qdp_source_info; NULL if there are none */
    int64_t width;      /* the values in a row, which a column of lists makes more than its names */
    const char *origin; /* what messages call the data */
} qdp_columns;

/* Finds each column of `wanted` among those `given`. (*order)[i] is the given column that has the
 * name of wanted column i. The caller frees *order, which is NULL where no column has to move.
 *
 * Columns are paired by position if either side has no names, or only a library's default ones. If
 * the sides share no name they are too, with a warning. Any other difference is QDP_EDATA. */
qdp_status qdp_match_columns(qdp_columns given, qdp_columns wanted, int64_t **order,
                             qdp_error *err);

/* Replaces the buffer's metadata with the names of its columns, a JSON array. Scalers, Gram jobs
 * and pipelines then match its columns by name, as they do a source's. */
qdp_status qdp_buffer_name_columns(qdp_buffer *buffer, const char *names, qdp_error *err);

QDP_END_API
#endif
