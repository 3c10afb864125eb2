/* Fitting a scaler in one pass. Each column takes its values in row order, so the result does not
 * depend on chunks or threads, and every rank of a sharded job gets the same bits. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/errors.h"
#include "base/threads.h"
#include "io/source.h"
#include "job/scaler.h"
#include "kernels/kernel.h"
#include "qdp/trace.h"

enum { CHUNK_BYTES = 4 << 20, COLUMNS_A_TASK = 32 };

typedef struct {
    qdp_scale_method method;
    qdp_rows chunk;
    /* Each of these arrays has a value for each column. */
    double *count;
    double *first, *second; /* min and max, or the mean and the sum of squared deviations */
} fit;

static void add_columns(void *context, int64_t task, int slot) {
    (void)slot;
    const fit f = *(const fit *)context;
    const int64_t start = task * COLUMNS_A_TASK;
    const int64_t end = qdp_least(start + COLUMNS_A_TASK, f.chunk.width);
    for (int64_t row = 0; row < f.chunk.rows; row++) {
        for (int64_t i = start; i < end; i++) {
            const double x = qdp_feature(&f.chunk, row, i);
            if (!isfinite(x)) continue;
            const double count = ++f.count[i];
            if (f.method == QDP_SCALE_MINMAX) {
                if (count == 1 || x < f.first[i]) f.first[i] = x;
                if (count == 1 || x > f.second[i]) f.second[i] = x;
            } else { /* Welford's update, under which a constant column deviates by exactly 0 */
                const double step = x - f.first[i];
                f.first[i] += step / count;
                f.second[i] += step * (x - f.first[i]);
            }
        }
    }
}

static qdp_status add_rows(fit *f, qdp_source *source, void *memory, int64_t most, qdp_error *err) {
    const qdp_source_info *info = qdp_source_describe(source);
    qdp_progress progress = qdp_progress_begin("rows fitted", 0, info->shape.dims[0]);
    f->chunk = (qdp_rows){memory, most, info->width, info->width, 1, info->dtype};
    qdp_status status = QDP_OK;
    while (status == QDP_OK && f->chunk.rows == most) {
        status = qdp_check_interrupt(err);
        if (status == QDP_OK)
            status = qdp_source_read(source, most, memory, NULL, &f->chunk.rows, err);
        if (status != QDP_OK) break;
        qdp_parallel_for((info->width + COLUMNS_A_TASK - 1) / COLUMNS_A_TASK, add_columns, f);
        qdp_progress_update(&progress, qdp_source_position(source));
    }
    qdp_progress_end(&progress);
    return status == QDP_OK ? qdp_source_check_files(source, err) : status;
}

static qdp_status finish(fit *f, qdp_scale_options options, const char *names, qdp_scaler **out,
                         qdp_error *err) {
    for (int64_t i = 0; i < f->chunk.width; i++) {
        if (f->count[i] == 0) {
            qdp_fail(err, QDP_EDATA, "column %" PRId64 " has no finite value to scale by", i + 1);
            return qdp_with_column(err, QDP_EDATA, i);
        }
        if (f->method == QDP_SCALE_STANDARD) f->second[i] = sqrt(f->second[i] / f->count[i]);
    }
    return qdp_scaler_create(options, f->chunk.width, f->first, f->second, names, out, err);
}

static qdp_status fit_source(qdp_source *source, qdp_scale_options options, qdp_scaler **out,
                             qdp_error *err) {
    const qdp_source_info *info = qdp_source_describe(source);
    const int64_t most = info->row_bytes < CHUNK_BYTES ? CHUNK_BYTES / (int64_t)info->row_bytes : 1;
    void *memory = malloc((size_t)most * info->row_bytes);
    double *columns = calloc((size_t)info->width, 3 * sizeof *columns);
    qdp_status status = QDP_ENOMEM;
    if (memory && columns) {
        fit f = {.method = options.method,
                 .count = columns,
                 .first = columns + info->width,
                 .second = columns + 2 * info->width};
        status = add_rows(&f, source, memory, most, err);
        if (status == QDP_OK) {
            status = finish(&f, options, info->column_names, out, err);
            if (status != QDP_OK) qdp_fail_within(err, status, "%s", info->name);
        }
    } else {
        qdp_fail(err, status, "no host memory to fit a scaler");
    }
    free(memory);
    free(columns);
    return status;
}

qdp_status qdp_scaler_fit(const qdp_source *source, const qdp_scale_options *options,
                          qdp_scaler **out, qdp_error *err) {
    qdp_scale_options settled = options ? *options : (qdp_scale_options){0};
    QDP_TRY(qdp_scale_options_settle(&settled, err));
    const qdp_source_info *info = qdp_source_describe(source);
    if (qdp_dtype_is_complex(info->dtype))
        return qdp_fail(err, QDP_EINVAL, "a scaler takes real data, not %s",
                        qdp_dtype_name(info->dtype));
    if (info->width == 0 || info->shape.dims[0] == 0)
        return qdp_fail(err, QDP_EDATA, "%s: there are no values to fit a scaler on", info->name);
    if (!info->repeatable)
        return qdp_fail(err, QDP_EINVAL,
                        "%s can be read only once, and fitting a scaler would use it up: "
                        "give a fitted scaler, or save the data to a file",
                        info->name);
    qdp_source *own = NULL;
    QDP_TRY(qdp_source_reopen(source, &own, err));
    const qdp_status status = fit_source(own, settled, out, err);
    qdp_source_close(own);
    return status;
}

qdp_status qdp_scaler_fit_buffer(qdp_buffer *data, const qdp_scale_options *options,
                                 qdp_scaler **out, qdp_error *err) {
    qdp_source *source = NULL;
    QDP_TRY(qdp_source_of_buffer(data, &source, err));
    const qdp_status status = qdp_scaler_fit(source, options, out, err);
    qdp_source_close(source);
    return status;
}
