/* Fitting a scaler to a stream of rows. Each column takes its values in row order, so the result
 * does not depend on chunks or threads, and every rank of a sharded job gets the same bits. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/errors.h"
#include "base/threads.h"
#include "io/source.h"
#include "job/pca.h"
#include "job/scaler.h"
#include "kernels/kernel.h"
#include "qdp/trace.h"

enum { CHUNK_BYTES = 4 << 20, COLUMNS_A_TASK = 32 };

typedef struct {
    qdp_scale_method method;
    qdp_rows chunk;
    const qdp_scaler *projection; /* if set, it is applied to each chunk first */
    double *projected;            /* room for its result */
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

typedef qdp_status chunk_taker(void *context, const qdp_rows *chunk, qdp_error *err);

static int64_t chunk_rows(const qdp_source_info *info) {
    return qdp_most(CHUNK_BYTES / (int64_t)info->row_bytes, 1);
}

static qdp_status read_chunks(qdp_source *source, void *memory, chunk_taker *take, void *context,
                              qdp_error *err) {
    const qdp_source_info *info = qdp_source_describe(source);
    const int64_t most = chunk_rows(info);
    qdp_progress progress = qdp_progress_begin("rows fitted", 0, info->shape.dims[0]);
    qdp_rows chunk = {memory, most, info->width, info->width, 1, info->dtype};
    qdp_status status = QDP_OK;
    while (status == QDP_OK && chunk.rows == most) {
        status = qdp_check_interrupt(err);
        if (status == QDP_OK)
            status = qdp_source_read(source, most, memory, NULL, &chunk.rows, err);
        if (status == QDP_OK) status = take(context, &chunk, err);
        qdp_progress_update(&progress, qdp_source_position(source));
    }
    qdp_progress_end(&progress);
    return status == QDP_OK ? qdp_source_check_files(source, err) : status;
}

/* One pass over all rows, through a second reader. */
static qdp_status make_pass(const qdp_source *source, chunk_taker *take, void *context,
                            qdp_error *err) {
    qdp_source *own = NULL;
    QDP_TRY(qdp_source_reopen(source, &own, err));
    const qdp_source_info *info = qdp_source_describe(own);
    void *memory = malloc((size_t)chunk_rows(info) * info->row_bytes);
    const qdp_status status =
        memory ? read_chunks(own, memory, take, context, err) : qdp_no_host_memory(err);
    free(memory);
    qdp_source_close(own);
    return status;
}

static qdp_status take_columns(void *context, const qdp_rows *chunk, qdp_error *err) {
    (void)err;
    fit *f = context;
    f->chunk = *chunk;
    if (f->projection) {
        const int64_t width = qdp_scaled_width(f->projection, NULL, chunk->width);
        qdp_scale_on_host(f->projection, chunk, f->projected);
        f->chunk = (qdp_rows){f->projected, chunk->rows, width, width, 1, QDP_FLOAT64};
    }
    qdp_parallel_for(qdp_parts_of(f->chunk.width, COLUMNS_A_TASK), add_columns, f);
    return QDP_OK;
}

static qdp_status finish(fit *f, qdp_fitted fitted, qdp_scaler **out, qdp_error *err) {
    for (int64_t i = 0; i < f->chunk.width; i++) {
        if (f->count[i] == 0) {
            qdp_fail(err, QDP_EDATA, "column %" PRId64 " has no finite value to scale by", i + 1);
            return qdp_with_column(err, QDP_EDATA, i);
        }
        if (f->method == QDP_SCALE_STANDARD) f->second[i] = sqrt(f->second[i] / f->count[i]);
    }
    fitted.first = f->first;
    fitted.second = f->second;
    return qdp_scaler_create(&fitted, out, err);
}

/* Finds the centre and the spread of each column, or with `projection` of each of its results. */
static qdp_status fit_columns(const qdp_source *source, qdp_fitted fitted,
                              const qdp_scaler *projection, qdp_scaler **out, qdp_error *err) {
    const qdp_source_info *info = qdp_source_describe(source);
    const int64_t width = qdp_scaled_width(projection, NULL, info->width);
    double *memory =
        calloc((size_t)width * (size_t)(3 + (projection ? chunk_rows(info) : 0)), sizeof *memory);
    if (!memory) return qdp_fail(err, QDP_ENOMEM, "no host memory to fit a scaler");
    fit f = {.method = projection ? QDP_SCALE_MINMAX : fitted.options.method,
             .projection = projection,
             .count = memory,
             .first = memory + width,
             .second = memory + 2 * width,
             .projected = memory + 3 * width};
    qdp_status status = make_pass(source, take_columns, &f, err);
    if (status == QDP_OK) {
        status = finish(&f, fitted, out, err);
        if (status != QDP_OK) qdp_fail_within(err, status, "%s", info->name);
    }
    free(memory);
    return status;
}

static qdp_status take_for_pca(void *pca, const qdp_rows *chunk, qdp_error *err) {
    return qdp_pca_add(pca, chunk, err);
}

static qdp_status fit_pca(const qdp_source *source, qdp_fitted fitted, qdp_pca *pca,
                          qdp_scaler **out, qdp_error *err) {
    const qdp_source_info *info = qdp_source_describe(source);
    qdp_status status = qdp_pca_check(info->shape.dims[0], pca->width, pca->components, err);
    if (status == QDP_OK) QDP_TRY(make_pass(source, take_for_pca, pca, err));
    if (status == QDP_OK) status = qdp_pca_finish(pca, err);
    if (status != QDP_OK) return qdp_fail_within(err, status, "%s", info->name);
    fitted.mean = pca->mean;
    fitted.axes = pca->axes;
    fitted.variance = pca->variance;
    fitted.variance_ratio = pca->variance_ratio;
    if (!qdp_scales_to_range(&fitted.options)) return qdp_scaler_create(&fitted, out, err);

    /* The ends of a range are known only once the components are, so they take a second pass. */
    qdp_fitted unranged = fitted;
    unranged.options = (qdp_scale_options){QDP_SCALE_PCA, .components = pca->components};
    qdp_scaler *projection = NULL;
    QDP_TRY(qdp_scaler_create(&unranged, &projection, err));
    status = fit_columns(source, fitted, projection, out, err);
    qdp_scaler_release(projection);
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
    const qdp_fitted fitted = {settled, info->width, .names = info->column_names};
    if (settled.method != QDP_SCALE_PCA) return fit_columns(source, fitted, NULL, out, err);
    qdp_pca pca = {.width = info->width, .components = settled.components};
    const qdp_status status = fit_pca(source, fitted, &pca, out, err);
    qdp_pca_free(&pca);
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
