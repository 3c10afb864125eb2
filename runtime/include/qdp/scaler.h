/* Scalers: a shift and a factor for each column, fitted once and applied on a device. */
#ifndef QDP_SCALER_H
#define QDP_SCALER_H

#include "qdp/io.h"

QDP_BEGIN_API

typedef struct qdp_scaler qdp_scaler; /* immutable and thread-safe */

typedef enum {
    QDP_SCALE_MINMAX,   /* the least value goes to range[0] and the greatest to range[1] */
    QDP_SCALE_STANDARD, /* mean 0 and standard deviation 1 */
} qdp_scale_method;

typedef struct {
    qdp_scale_method method;
    double range[2]; /* QDP_SCALE_MINMAX; both zero means 0 to 1 */
} qdp_scale_options;
extern const qdp_option_table qdp_scale_option_table;

qdp_status qdp_scale_method_parse(const char *name, qdp_scale_method *out, qdp_error *err);

/* Reads every row once, through a second reader, so the source keeps its position. Values that are
 * not finite are left out. The result depends on the values alone, not on their format or device.
 * A constant column is only shifted, to range[0] or to 0. */
qdp_status qdp_scaler_fit(const qdp_source *source, const qdp_scale_options *options,
                          qdp_scaler **out, qdp_error *err);
qdp_scaler *qdp_scaler_retain(qdp_scaler *scaler);
void qdp_scaler_release(qdp_scaler *scaler);
int64_t qdp_scaler_width(const qdp_scaler *scaler);

/* {"method": "minmax", "range": [0, 1], "min": [...], "max": [...]} or
 * {"method": "standard", "mean": [...], "std": [...]}, valid as long as the scaler. If the data had
 * names, "columns" lists them. */
const char *qdp_scaler_json(const qdp_scaler *scaler);
qdp_status qdp_scaler_from_json(const char *json, qdp_scaler **out, qdp_error *err);
/* The scaler that a job stored in its .dlpack output. */
qdp_status qdp_scaler_load(const char *path, qdp_scaler **out, qdp_error *err);

/* Gives float64 in the data's shape, on the stream's device, else on `out`'s, else on the data's.
 * One-dimensional data is a single row. For a scaler of one column, each value is a row instead.
 * If the data has names (qdp/columns.h), the result has the columns in the scaler's order. */
qdp_status qdp_scaler_apply(qdp_scaler *scaler, qdp_buffer *data, const qdp_call *call,
                            qdp_buffer **out, qdp_error *err);

QDP_END_API
#endif
