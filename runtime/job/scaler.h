/* What scaler.c, scaler_fit.c and the option table share. */
#pragma once

#include "qdp/scaler.h"

/* The methods' names in the order of qdp_scale_method, ended by NULL. */
extern const char *const qdp_scale_methods[];

qdp_status qdp_check_scale_range(const double range[2], qdp_error *err);
/* Fills in the default range, and refuses one that is empty. */
qdp_status qdp_scale_options_settle(qdp_scale_options *options, qdp_error *err);

/* `first` and `second` have a value for each column: the least and the greatest, or the mean and
 * the standard deviation. */
qdp_status qdp_scaler_create(qdp_scale_options options, int64_t width, const double *first,
                             const double *second, qdp_scaler **out, qdp_error *err);
qdp_status qdp_scaler_fit_buffer(qdp_buffer *data, const qdp_scale_options *options,
                                 qdp_scaler **out, qdp_error *err);
