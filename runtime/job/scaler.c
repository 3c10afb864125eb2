/* A fitted scaler, and applying it. */
#include "job/scaler.h"

#include <inttypes.h>
#include <jansson.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <strings.h>

#include "base/errors.h"
#include "base/hash.h"
#include "base/options.h"
#include "core/work.h"
#include "io/column_names.h"
#include "io/file_limits.h"
#include "kernels/scale.h"
#include "qdp/encoder.h"

struct qdp_scaler {
    atomic_int references;
    qdp_scale_options options;
    int64_t width;
    uint64_t hash;
    char *json;
    char *names;     /* a JSON array, or NULL */
    qdp_names files; /* that it was loaded from */
    size_t bytes;    /* of `numbers` */
    /* The centres and then the spreads. For PCA the mean and the axes follow, as in
     * kernels/scale.h. */
    double numbers[];
};

const char *const qdp_scale_methods[] = {"minmax", "standard", "pca", NULL};

qdp_status qdp_scale_method_parse(const char *name, qdp_scale_method *out, qdp_error *err) {
    for (qdp_scale_method method = QDP_SCALE_MINMAX; method <= QDP_SCALE_PCA; method++) {
        if (strcmp(name, qdp_scale_methods[method]) != 0) continue;
        *out = method;
        return QDP_OK;
    }
    return qdp_fail(err, QDP_EINVAL, "a scaler's method is 'minmax', 'standard' or 'pca', not '%s'",
                    name);
}

qdp_status qdp_check_scale_range(const double range[2], qdp_error *err) {
    if (range[0] < range[1] && isfinite(range[1] - range[0])) return QDP_OK;
    return qdp_fail(err, QDP_EINVAL, "the range must rise by a finite amount, not go from %g to %g",
                    range[0], range[1]);
}

static qdp_status refuse(const char *option, const char *message, qdp_error *err) {
    return qdp_with_option(err, qdp_fail(err, QDP_EINVAL, "%s", message), option);
}

qdp_status qdp_check_scale_options(const qdp_scale_options *options, qdp_error *err) {
    const bool is_pca = options->method == QDP_SCALE_PCA;
    if (is_pca && options->components < 1)
        return refuse("method",
                      "the method \"pca\" needs `components`, the number of columns to give", err);
    if (!is_pca && options->components)
        return refuse("components", "only the method \"pca\" takes `components`", err);
    if (options->clip && !qdp_scales_to_range(options))
        return refuse("clip",
                      "`clip` needs a range: the method \"minmax\", or \"pca\" with `range`", err);
    return QDP_OK;
}

qdp_status qdp_scale_options_settle(qdp_scale_options *options, qdp_error *err) {
    double *range = options->range;
    if ((unsigned)options->method > QDP_SCALE_PCA)
        return qdp_fail(err, QDP_EINVAL, "a scaler's method is 'minmax', 'standard' or 'pca'");
    QDP_TRY(qdp_check_scale_options(options, err));
    const bool has_range = range[0] != 0 || range[1] != 0;
    if (!has_range && options->method == QDP_SCALE_PCA) return QDP_OK;
    if (!has_range) range[1] = 1;
    if (options->method == QDP_SCALE_STANDARD && (range[0] != 0 || range[1] != 1))
        return qdp_fail(err, QDP_EINVAL, "a 'standard' scaler takes no range; 'minmax' does");
    return qdp_check_scale_range(range, err);
}

static qdp_status set_spreads(const qdp_fitted *fitted, int64_t columns, double *numbers,
                              qdp_error *err) {
    for (int64_t column = 0; column < columns; column++) {
        const double centre = fitted->first ? fitted->first[column] : 0;
        const double second = fitted->first ? fitted->second[column] : 1;
        const double spread = qdp_scales_to_range(&fitted->options) ? second - centre : second;
        if (!isfinite(centre) || !isfinite(spread) || spread < 0) {
            qdp_fail(err, QDP_EDATA, "column %" PRId64 " cannot be scaled: its spread is %g",
                     column + 1, spread);
            return qdp_with_column(err, QDP_EDATA, column);
        }
        numbers[column] = centre;
        numbers[columns + column] = spread > 0 ? spread : 1;
    }
    return QDP_OK;
}

/* Ranks with other LAPACK libraries or threads find components whose last bits differ. They still
 * do one job, so the components count only to four places. */
static uint64_t hash_of_pca(const qdp_fitted *fitted) {
    uint64_t hash =
        qdp_hash_bytes(fitted->options.clip, fitted->options.range, sizeof fitted->options.range);
    hash = qdp_hash_bytes(hash, fitted->mean, (size_t)fitted->width * sizeof(double));
    for (int64_t i = 0; i < fitted->options.components * fitted->width; i++)
        hash = qdp_hash_number(hash, (uint64_t)llround(fitted->axes[i] * 1e4));
    return qdp_hash_text(hash, fitted->names ? fitted->names : "");
}

qdp_status qdp_scaler_create(const qdp_fitted *fitted, qdp_scaler **out, qdp_error *err) {
    const int64_t width = fitted->width, count = fitted->options.components,
                  columns = count ? count : width;
    const size_t bytes = (size_t)(2 * columns + (count ? width * (count + 1) : 0)) * sizeof(double);
    qdp_scaler *scaler = malloc(sizeof *scaler + bytes);
    if (!scaler) return qdp_fail(err, QDP_ENOMEM, "no host memory for a scaler");
    *scaler =
        (qdp_scaler){.references = 1, .options = fitted->options, .width = width, .bytes = bytes};
    double *mean = scaler->numbers + 2 * columns;
    for (int64_t i = 0; count && i < width; i++) {
        mean[i] = fitted->mean[i];
        for (int64_t k = 0; k < count; k++)
            mean[width + i * count + k] = fitted->axes[k * width + i];
    }
    qdp_status status = set_spreads(fitted, columns, scaler->numbers, err);
    if (status == QDP_OK) {
        scaler->json = qdp_fitted_json(fitted);
        scaler->names = fitted->names ? strdup(fitted->names) : NULL;
        if (!scaler->json || (fitted->names && !scaler->names))
            status = qdp_fail(err, QDP_ENOMEM, "no host memory for a scaler");
        else scaler->hash = count ? hash_of_pca(fitted) : qdp_hash_text(0, scaler->json);
    }
    if (status == QDP_OK) *out = scaler;
    else qdp_scaler_release(scaler);
    return status; /* NOLINT(*.Malloc): the only reference was released */
}

qdp_scaler *qdp_scaler_retain(qdp_scaler *scaler) {
    scaler->references++;
    return scaler;
}

void qdp_scaler_release(qdp_scaler *scaler) {
    if (!scaler || --scaler->references > 0) return;
    qdp_names_free(&scaler->files);
    free(scaler->json);
    free(scaler->names);
    free(scaler);
}

const qdp_names *qdp_scaler_files(const qdp_scaler *scaler) { return &scaler->files; }
int64_t qdp_scaler_width(const qdp_scaler *scaler) { return scaler->width; }
const char *qdp_scaler_json(const qdp_scaler *scaler) { return scaler->json; }
uint64_t qdp_scaler_hash(const qdp_scaler *scaler) { return scaler->hash; }

static int64_t components_of(const qdp_scaler *scaler, const qdp_scale_options *options) {
    return scaler ? scaler->options.components : options ? options->components : 0;
}

int64_t qdp_scaled_width(const qdp_scaler *scaler, const qdp_scale_options *options,
                         int64_t width) {
    return components_of(scaler, options) ? components_of(scaler, options) : width;
}

qdp_columns qdp_scaler_columns(const qdp_scaler *scaler) {
    return (qdp_columns){scaler->names, scaler->width, "the data that the scaler was fitted on"};
}

qdp_status qdp_check_scaler_fits(const char *output, const qdp_scaler *scaler,
                                 const qdp_scale_options *options, int64_t width, qdp_error *err) {
    const char *extension = output ? strrchr(output, '.') : NULL;
    const int64_t components =
        qdp_least(components_of(scaler, options), qdp_least(width, QDP_MOST_JSON_VALUES));
    if (qdp_scaler_values(width, components) + components < QDP_MOST_JSON_VALUES || !extension ||
        strcasecmp(extension, ".dlpack") != 0)
        return QDP_OK;
    return qdp_fail(err, QDP_EDATA,
                    "%s: its metadata has room for %d values, and a scaler takes %s for each of "
                    "the %" PRId64 " columns: write a .npy file, which stores no scaler",
                    output, QDP_MOST_JSON_VALUES,
                    components ? "one more than its components" : "two", width);
}

/* Metadata has limits on its values and its bytes. The names are left out if they would take more
 * than half of what the numbers leave of either. */
json_t *qdp_scaler_metadata(const qdp_scaler *scaler) {
    json_t *object = json_loads(scaler->json, 0, NULL);
    if (!object || !scaler->names) return object;
    const size_t bytes = strlen(scaler->json) + strlen(scaler->names);
    if (qdp_scaler_values(scaler->width, scaler->options.components) + 2 * scaler->width >
            QDP_MOST_JSON_VALUES ||
        bytes > QDP_MOST_JSON_HEADER) {
        json_object_del(object, "columns");
        qdp_warn("a file's metadata has no room for the names of the scaler's %" PRId64
                 " columns, so a scaler that is loaded from it will match columns by position",
                 scaler->width);
    }
    return object;
}

/* Notes where a loaded scaler came from, so that no job that uses it writes there. */
static qdp_status note_files(qdp_scaler *scaler, const qdp_source_info *info, qdp_error *err) {
    char path[PATH_MAX];
    for (int64_t i = 0; i < info->file_count; i++)
        if (realpath(info->files[i], path))
            QDP_TRY(qdp_names_add(&scaler->files, path, strlen(path), err));
    return QDP_OK;
}

qdp_status qdp_scaler_load(const char *path, qdp_scaler **out, qdp_error *err) {
    qdp_source *source = NULL;
    QDP_TRY(qdp_source_open(path, NULL, &source, err));
    const char *text = qdp_source_describe(source)->meta;
    json_t *meta = text ? json_loads(text, JSON_DECODE_INT_AS_REAL, NULL) : NULL;
    const json_t *stored = json_object_get(meta, "scaler");
    qdp_scaler *scaler = NULL;
    qdp_status status =
        stored ? qdp_scaler_from_object(stored, &scaler, err)
               : qdp_fail(err, QDP_EDATA,
                          "it holds no scaler: only the .dlpack output of a job with `scale` does");
    json_decref(meta);
    if (scaler) status = note_files(scaler, qdp_source_describe(source), err);
    qdp_source_close(source);
    if (status == QDP_OK) *out = scaler;
    else qdp_scaler_release(scaler);
    return status == QDP_OK ? QDP_OK : qdp_fail_within(err, status, "%s", path);
}

/* `numbers` is the scaler's own, or a copy on a device. */
static qdp_scale_args args_of(const qdp_scaler *scaler, const double *numbers, qdp_rows in,
                              double *out) {
    const qdp_scale_options *options = &scaler->options;
    const int64_t columns = qdp_scaled_width(scaler, NULL, scaler->width);
    return (qdp_scale_args){
        .in = in,
        .out = out,
        .columns = columns,
        .centre = numbers,
        .spread = numbers + columns,
        .stretch = qdp_scales_to_range(options) ? options->range[1] - options->range[0] : 1,
        .low = options->range[0],
        .least = options->clip ? options->range[0] : -INFINITY,
        .most = options->clip ? options->range[1] : INFINITY,
        .mean = options->components ? numbers + 2 * columns : NULL,
        .axes = options->components ? numbers + 2 * columns + scaler->width : NULL,
    };
}

void qdp_scale_on_host(const qdp_scaler *scaler, const qdp_rows *rows, double *out) {
    const qdp_scale_args args = args_of(scaler, scaler->numbers, *rows, out);
    qdp_cpu_scale(&args);
}

static qdp_status enqueue(qdp_work *work, const qdp_scaler *scaler, qdp_buffer *data, int64_t rows,
                          const int64_t *order, qdp_buffer *given, qdp_buffer **result,
                          qdp_error *err) {
    static const qdp_kernel kernel = QDP_KERNEL(scale, qdp_scale_args);
    const int64_t components = scaler->options.components;
    qdp_shape shape = qdp_buffer_layout(data)->shape;
    if (components && shape.ndim > 1) shape = (qdp_shape){2, {rows, components}};
    else if (components) shape.dims[0] = rows * components;
    qdp_rows in = {0};
    void *memory = NULL;
    const void *numbers = NULL, *device_order = NULL;
    if (rows > 0) QDP_TRY(qdp_work_input(work, data, rows, &in, err));
    QDP_TRY(qdp_work_output(work, given, QDP_FLOAT64, shape, NULL, result, &memory, err));
    if (rows == 0) return QDP_OK;
    QDP_TRY(qdp_work_constants(work, scaler->numbers, scaler->bytes, &numbers, err));
    if (order)
        QDP_TRY(qdp_work_constants(work, order, (size_t)scaler->width * sizeof *order,
                                   &device_order, err));
    qdp_scale_args args = args_of(scaler, numbers, in, memory);
    args.order = device_order;
    return qdp_work_launch(work, &kernel, &args, err);
}

qdp_status qdp_scaler_apply_in_order(qdp_scaler *scaler, qdp_buffer *data, const int64_t *order,
                                     const qdp_call *call, qdp_buffer **out, qdp_error *err) {
    const qdp_call options = call ? *call : (qdp_call){0};
    const qdp_layout *layout = qdp_buffer_layout(data);
    if (qdp_dtype_is_complex(layout->dtype))
        return qdp_fail(err, QDP_EINVAL, "a scaler takes real data, not %s",
                        qdp_dtype_name(layout->dtype));
    int64_t rows = 0, width = 0;
    qdp_rows_of(scaler->width == 1 ? QDP_BASIS : QDP_CIRCUIT, layout->shape, &rows, &width);
    if (width != scaler->width)
        return qdp_fail(err, QDP_EDATA,
                        "the scaler was fitted on %" PRId64 " columns, and the data has %" PRId64,
                        scaler->width, width);

    qdp_device *device = qdp_buffer_layout(options.out ? options.out : data)->device;
    if (options.stream) device = qdp_stream_device(options.stream);
    qdp_work work;
    QDP_TRY(qdp_work_begin(&work, device, options.stream, err));
    qdp_buffer *result = NULL;
    const qdp_status status = enqueue(&work, scaler, data, rows, order, options.out, &result, err);
    return qdp_work_finish(&work, status, &result, out, err);
}

qdp_status qdp_scaler_apply(qdp_scaler *scaler, qdp_buffer *data, const qdp_call *call,
                            qdp_buffer **out, qdp_error *err) {
    int64_t *order = NULL;
    QDP_TRY(qdp_match_buffer_columns(data, "the data to scale", qdp_scaler_columns(scaler), &order,
                                     err));
    const qdp_status status = qdp_scaler_apply_in_order(scaler, data, order, call, out, err);
    free(order);
    return status;
}
