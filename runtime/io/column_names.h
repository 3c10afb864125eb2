/* Buffers whose columns have names. */
#pragma once

#include "qdp/columns.h"

/* The names from qdp_buffer_name_columns, or NULL. The caller frees *names. */
qdp_status qdp_buffer_column_names(const qdp_buffer *buffer, char **names, qdp_error *err);

/* qdp_match_columns, where the given columns are a buffer's. */
qdp_status qdp_match_buffer_columns(const qdp_buffer *buffer, const char *origin,
                                    qdp_columns wanted, int64_t **order, qdp_error *err);

/* Gives `buffer` with its columns in the order of those of `model`. That is a new reference to it
 * where no column has to move, and else a copy on the host. */
qdp_status qdp_buffer_ordered_like(qdp_buffer *buffer, const char *origin, const qdp_buffer *model,
                                   const char *model_origin, qdp_buffer **out, qdp_error *err);
