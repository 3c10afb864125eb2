/* What scaler.c, scaler_fit.c and the option table share. */
#pragma once

#include <jansson.h>

#include "base/name_list.h"
#include "qdp/columns.h"
#include "qdp/scaler.h"

/* The methods' names in the order of qdp_scale_method, ended by NULL. */
extern const char *const qdp_scale_methods[];

qdp_status qdp_check_scale_range(const double range[2], qdp_error *err);
/* Fills in the default range, and refuses one that is empty. */
qdp_status qdp_scale_options_settle(qdp_scale_options *options, qdp_error *err);

/* `first` and `second` have a value for each column: the least and the greatest, or the mean and
 * the standard deviation. `names` is the columns' names as a JSON array, or NULL. */
qdp_status qdp_scaler_create(qdp_scale_options options, int64_t width, const double *first,
                             const double *second, const char *names, qdp_scaler **out,
                             qdp_error *err);
qdp_status qdp_scaler_fit_buffer(qdp_buffer *data, const qdp_scale_options *options,
                                 qdp_scaler **out, qdp_error *err);

/* The columns that the scaler was fitted on, for qdp_match_columns. */
qdp_columns qdp_scaler_columns(const qdp_scaler *scaler);
/* qdp_scaler_apply, with the order from qdp_match_columns in place of the data's own names. */
qdp_status qdp_scaler_apply_in_order(qdp_scaler *scaler, qdp_buffer *data, const int64_t *order,
                                     const qdp_call *call, qdp_buffer **out, qdp_error *err);
/* Refuses a scaler that is too wide for the metadata of `output`, before a pass is spent on fitting
 * it. `output` may be NULL. */
qdp_status qdp_check_scaler_fits(const char *output, int64_t width, qdp_error *err);
/* The scaler as a file's metadata stores it, or NULL if memory has run out. */
json_t *qdp_scaler_metadata(const qdp_scaler *scaler);
/* The absolute paths of the files that the scaler was loaded from. */
const qdp_names *qdp_scaler_files(const qdp_scaler *scaler);
