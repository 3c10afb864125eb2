/* Scalers: a shift and a factor for each column, or principal components. They are fitted once and
 * applied on a device. */
#ifndef QDP_SCALER_H
#define QDP_SCALER_H

#include "qdp/io.h"

QDP_BEGIN_API

typedef struct qdp_scaler qdp_scaler; /* immutable and thread-safe */

typedef enum {
    QDP_SCALE_MINMAX,   /* the least value goes to range[0] and the greatest to range[1] */
    QDP_SCALE_STANDARD, /* mean 0 and standard deviation 1 */
    QDP_SCALE_PCA,      /* the first principal components, and then minmax if there is a range */
} qdp_scale_method;

typedef struct {
    qdp_scale_method method;
    double range[2];    /* both zero means 0 to 1, or for QDP_SCALE_PCA no range */
    int64_t components; /* QDP_SCALE_PCA */
    bool clip;          /* keeps finite values within the range */
} qdp_scale_options;
extern const qdp_option_table qdp_scale_option_table;

qdp_status qdp_scale_method_parse(const char *name, qdp_scale_method *out, qdp_error *err);

/* Reads every row once, through a second reader, so the source keeps its position. Values that are
 * not finite are left out. The result depends on the values alone, not on their format or device.
 * A constant column is only shifted, to range[0] or to 0.
 *
 * PCA leaves out the whole row of such a value, and reads the rows again to find a range. Its last
 * bits depend on the LAPACK library. */
qdp_status qdp_scaler_fit(const qdp_source *source, const qdp_scale_options *options,
                          qdp_scaler **out, qdp_error *err);
qdp_scaler *qdp_scaler_retain(qdp_scaler *scaler);
void qdp_scaler_release(qdp_scaler *scaler);
int64_t qdp_scaler_width(const qdp_scaler *scaler);
/* The width of rows after a fitted scaler, or else after one with these options. Both may be NULL.
 */
int64_t qdp_scaled_width(const qdp_scaler *scaler, const qdp_scale_options *options, int64_t width);

/* {"method": "minmax", "range": [0, 1], "min": [...], "max": [...]} and so on, as
 * docs/dlpack-file.md describes. It is valid as long as the scaler. */
const char *qdp_scaler_json(const qdp_scaler *scaler);
qdp_status qdp_scaler_from_json(const char *json, qdp_scaler **out, qdp_error *err);
/* The scaler that a job stored in its .dlpack output. */
qdp_status qdp_scaler_load(const char *path, qdp_scaler **out, qdp_error *err);

/* Gives float64 in the data's shape, or for PCA with a column for each component. It is on the
 * stream's device, else on `out`'s, else on the data's. One-dimensional data is a single row. For a
 * scaler of one column, each value is a row instead. If the data has names (qdp/columns.h), the
 * result has the columns in the scaler's order. */
qdp_status qdp_scaler_apply(qdp_scaler *scaler, qdp_buffer *data, const qdp_call *call,
                            qdp_buffer **out, qdp_error *err);

QDP_END_API
#endif
