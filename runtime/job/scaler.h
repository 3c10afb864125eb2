/* What fitting a scaler needs of the scaler itself. */
#ifndef QDP_JOB_SCALER_H
#define QDP_JOB_SCALER_H

#include "qdp/scaler.h"

/* Fills in the default range, and refuses one that is empty. */
qdp_status qdp_scale_options_settle(qdp_scale_options *options, qdp_error *err);

/* `first` and `second` hold a value a column: min and max, or mean and standard deviation. */
qdp_status qdp_scaler_create(qdp_scale_options options, int64_t width, const double *first,
                             const double *second, qdp_scaler **out, qdp_error *err);

#endif
