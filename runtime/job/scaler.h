/* What the scaler's files, jobs and the option table share. */
#pragma once

#include <jansson.h>

#include "base/name_list.h"
#include "kernels/kernel.h"
#include "qdp/columns.h"
#include "qdp/scaler.h"

/* The methods' names in the order of qdp_scale_method, ended by NULL. */
extern const char *const qdp_scale_methods[];

qdp_status qdp_check_scale_range(const double range[2], qdp_error *err);
/* Refuses options that do not go together. */
qdp_status qdp_check_scale_options(const qdp_scale_options *options, qdp_error *err);
/* Checks them, and fills in the default range. */
qdp_status qdp_scale_options_settle(qdp_scale_options *options, qdp_error *err);
static inline bool qdp_scales_to_range(const qdp_scale_options *options) {
    return options->method == QDP_SCALE_MINMAX ||
           (options->method == QDP_SCALE_PCA && options->range[0] != options->range[1]);
}

/* What a fit has found. */
typedef struct {
    qdp_scale_options options; /* settled */
    int64_t width;
    const char *names; /* of the columns, as a JSON array; or NULL */
    /* For each column of the result, the least and the greatest value, or the mean and the standard
     * deviation. They are NULL for PCA without a range. */
    const double *first, *second;
    const double *mean, *axes, *variance, *variance_ratio; /* for PCA, as in job/pca.h */
} qdp_fitted;

/* The most numbers that a fit finds. `components` is 0 for other methods than PCA. */
static inline int64_t qdp_scaler_values(int64_t width, int64_t components) {
    return components ? width + components * (width + 4) : 2 * width;
}

qdp_status qdp_scaler_create(const qdp_fitted *fitted, qdp_scaler **out, qdp_error *err);
char *qdp_fitted_json(const qdp_fitted *fitted); /* from malloc; NULL when out of memory */
qdp_status qdp_scaler_from_object(const json_t *object, qdp_scaler **out, qdp_error *err);
qdp_status qdp_scaler_fit_buffer(qdp_buffer *data, const qdp_scale_options *options,
                                 qdp_scaler **out, qdp_error *err);

/* The columns that the scaler was fitted on, for qdp_match_columns. */
qdp_columns qdp_scaler_columns(const qdp_scaler *scaler);
/* qdp_scaler_apply, with the order from qdp_match_columns in place of the data's own names. */
qdp_status qdp_scaler_apply_in_order(qdp_scaler *scaler, qdp_buffer *data, const int64_t *order,
                                     const qdp_call *call, qdp_buffer **out, qdp_error *err);
/* Refuses a scaler that is too wide for the metadata of `output`, before a pass is spent on fitting
 * it. Any pointer may be NULL. */
qdp_status qdp_check_scaler_fits(const char *output, const qdp_scaler *scaler,
                                 const qdp_scale_options *options, int64_t width, qdp_error *err);
/* Identifies the scaler, for checkpoints and shards. */
uint64_t qdp_scaler_hash(const qdp_scaler *scaler);
/* Scales rows in host memory, on the calling thread and the pool. */
void qdp_scale_on_host(const qdp_scaler *scaler, const qdp_rows *rows, double *out);
/* The scaler as a file's metadata stores it, or NULL if memory has run out. */
json_t *qdp_scaler_metadata(const qdp_scaler *scaler);
/* The absolute paths of the files that the scaler was loaded from. */
const qdp_names *qdp_scaler_files(const qdp_scaler *scaler);
