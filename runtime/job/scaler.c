/* A fitted scaler: its JSON form, and applying it. */
#include "job/scaler.h"

#include <inttypes.h>
#include <jansson.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <strings.h>

#include "base/errors.h"
#include "core/work.h"
#include "io/column_names.h"
#include "io/file_limits.h"
#include "kernels/scale.h"
#include "qdp/encoder.h"

struct qdp_scaler {
    atomic_int references;
    int64_t width;
    double stretch, low;
    char *json;
    char *names;      /* a JSON array, or NULL */
    qdp_names files;  /* that it was loaded from */
    double columns[]; /* every column's centre, then every column's spread */
};

const char *const qdp_scale_methods[] = {"minmax", "standard", NULL};

/* The keys of each method's two lists in a scaler's JSON. */
static const struct {
    const char *first, *second;
} methods[] = {[QDP_SCALE_MINMAX] = {"min", "max"}, [QDP_SCALE_STANDARD] = {"mean", "std"}};

qdp_status qdp_scale_method_parse(const char *name, qdp_scale_method *out, qdp_error *err) {
    for (qdp_scale_method method = QDP_SCALE_MINMAX; method <= QDP_SCALE_STANDARD; method++) {
        if (strcmp(name, qdp_scale_methods[method]) != 0) continue;
        *out = method;
        return QDP_OK;
    }
    return qdp_fail(err, QDP_EINVAL, "a scaler's method is 'minmax' or 'standard', not '%s'", name);
}

qdp_status qdp_check_scale_range(const double range[2], qdp_error *err) {
    if (range[0] < range[1] && isfinite(range[1] - range[0])) return QDP_OK;
    return qdp_fail(err, QDP_EINVAL, "the range must rise by a finite amount, not go from %g to %g",
                    range[0], range[1]);
}

qdp_status qdp_scale_options_settle(qdp_scale_options *options, qdp_error *err) {
    double *range = options->range;
    if (options->method != QDP_SCALE_MINMAX && options->method != QDP_SCALE_STANDARD)
        return qdp_fail(err, QDP_EINVAL, "a scaler's method is 'minmax' or 'standard'");
    if (range[0] == 0 && range[1] == 0) range[1] = 1;
    if (options->method == QDP_SCALE_STANDARD && (range[0] != 0 || range[1] != 1))
        return qdp_fail(err, QDP_EINVAL, "a 'standard' scaler takes no range; 'minmax' does");
    return qdp_check_scale_range(range, err);
}

static bool put_numbers(json_t *object, const char *key, const double *values, int64_t count) {
    json_t *list = json_array();
    bool fine = json_object_set_new(object, key, list) == 0;
    for (int64_t i = 0; fine && i < count; i++)
        fine = json_array_append_new(list, json_real(values[i])) == 0;
    return fine;
}

static char *to_json(qdp_scale_options options, int64_t width, const double *first,
                     const double *second, const char *names) {
    json_t *object = json_pack("{ss}", "method", qdp_scale_methods[options.method]);
    const bool fine =
        object &&
        (options.method != QDP_SCALE_MINMAX || put_numbers(object, "range", options.range, 2)) &&
        put_numbers(object, methods[options.method].first, first, width) &&
        put_numbers(object, methods[options.method].second, second, width) &&
        (!names || json_object_set_new(object, "columns", json_loads(names, 0, NULL)) == 0);
    char *json = fine ? json_dumps(object, JSON_COMPACT) : NULL;
    json_decref(object);
    return json;
}

qdp_status qdp_scaler_create(qdp_scale_options options, int64_t width, const double *first,
                             const double *second, const char *names, qdp_scaler **out,
                             qdp_error *err) {
    QDP_TRY(qdp_scale_options_settle(&options, err));
    qdp_scaler *scaler = malloc(sizeof *scaler + 2 * (size_t)width * sizeof(double));
    if (!scaler) return qdp_fail(err, QDP_ENOMEM, "no host memory for a scaler");
    scaler->files = (qdp_names){0};
    for (int64_t column = 0; column < width; column++) {
        const double spread =
            options.method == QDP_SCALE_MINMAX ? second[column] - first[column] : second[column];
        if (!isfinite(first[column]) || !isfinite(spread) || spread < 0) {
            free(scaler);
            qdp_fail(err, QDP_EDATA, "column %" PRId64 " cannot be scaled: its spread is %g",
                     column + 1, spread);
            return qdp_with_column(err, QDP_EDATA, column);
        }
        scaler->columns[column] = first[column];
        scaler->columns[width + column] = spread > 0 ? spread : 1;
    }
    atomic_init(&scaler->references, 1);
    scaler->width = width;
    scaler->low = options.range[0];
    scaler->stretch = options.range[1] - options.range[0];
    scaler->json = to_json(options, width, first, second, names);
    scaler->names = names ? strdup(names) : NULL;
    if (!scaler->json || (names && !scaler->names)) {
        qdp_scaler_release(scaler);
        return qdp_fail(err, QDP_ENOMEM, "no host memory for a scaler");
    }
    *out = scaler;
    return QDP_OK;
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

qdp_columns qdp_scaler_columns(const qdp_scaler *scaler) {
    return (qdp_columns){scaler->names, scaler->width, "the data that the scaler was fitted on"};
}

qdp_status qdp_check_scaler_fits(const char *output, int64_t width, qdp_error *err) {
    const char *extension = output ? strrchr(output, '.') : NULL;
    if (2 * width < QDP_MOST_JSON_VALUES || !extension || strcasecmp(extension, ".dlpack") != 0)
        return QDP_OK;
    return qdp_fail(err, QDP_EDATA,
                    "%s: its metadata has room for %d values, and a scaler takes two for each of "
                    "the %" PRId64 " columns: write a .npy file, which stores no scaler",
                    output, QDP_MOST_JSON_VALUES, width);
}

/* Metadata has limits on its values and its bytes. The names are left out if they would take more
 * than half of what the numbers leave of either. */
json_t *qdp_scaler_metadata(const qdp_scaler *scaler) {
    json_t *object = json_loads(scaler->json, 0, NULL);
    if (!object || !scaler->names) return object;
    const size_t bytes = strlen(scaler->json) + strlen(scaler->names);
    if (4 * scaler->width > QDP_MOST_JSON_VALUES || bytes > QDP_MOST_JSON_HEADER) {
        json_object_del(object, "columns");
        qdp_warn("a file's metadata has no room for the names of the scaler's %" PRId64
                 " columns, so a scaler that is loaded from it will match columns by position",
                 scaler->width);
    }
    return object;
}

/* A scaler has no names if its data had none, or if it was saved by qdp 0.1.0. */
static qdp_status get_names(const json_t *object, char **out, qdp_error *err) {
    const json_t *list = json_object_get(object, "columns");
    if (!list) return QDP_OK;
    bool fine = json_array_size(list) > 0;
    for (size_t i = 0; fine && i < json_array_size(list); i++)
        fine = json_is_string(json_array_get(list, i));
    if (!fine) return qdp_fail(err, QDP_EDATA, "a scaler's 'columns' must be a list of names");
    *out = json_dumps(list, JSON_COMPACT);
    return *out ? QDP_OK : qdp_no_host_memory(err);
}

static qdp_status get_numbers(const json_t *object, const char *key, size_t count, double *out,
                              qdp_error *err) {
    const json_t *list = json_object_get(object, key);
    bool fine = json_array_size(list) == count;
    for (size_t i = 0; fine && i < count; i++) {
        fine = json_is_number(json_array_get(list, i));
        out[i] = json_number_value(json_array_get(list, i));
    }
    return fine ? QDP_OK
                : qdp_fail(err, QDP_EDATA, "a scaler's '%s' must hold %zu numbers", key, count);
}

static qdp_status from_object(const json_t *object, qdp_scaler **out, qdp_error *err) {
    qdp_scale_options options = {0};
    const char *method = json_string_value(json_object_get(object, "method"));
    if (!method) return qdp_fail(err, QDP_EDATA, "a scaler must name its method");
    QDP_TRY(qdp_scale_method_parse(method, &options.method, err));
    if (options.method == QDP_SCALE_MINMAX)
        QDP_TRY(get_numbers(object, "range", 2, options.range, err));
    const char *first = methods[options.method].first, *second = methods[options.method].second;
    const size_t width = json_array_size(json_object_get(object, first));
    if (width == 0) return qdp_fail(err, QDP_EDATA, "a scaler's '%s' holds no numbers", first);

    double *values = calloc(2 * width, sizeof *values);
    if (!values) return qdp_fail(err, QDP_ENOMEM, "no host memory for a scaler");
    qdp_status status = get_numbers(object, first, width, values, err);
    if (status == QDP_OK) status = get_numbers(object, second, width, values + width, err);
    char *names = NULL;
    if (status == QDP_OK) status = get_names(object, &names, err);
    if (status == QDP_OK)
        status =
            qdp_scaler_create(options, (int64_t)width, values, values + width, names, out, err);
    free(names);
    free(values);
    return status;
}

qdp_status qdp_scaler_from_json(const char *json, qdp_scaler **out, qdp_error *err) {
    json_error_t fault;
    json_t *object = json_loads(json, JSON_DECODE_INT_AS_REAL, &fault);
    if (!object) return qdp_fail(err, QDP_EDATA, "a scaler is not valid JSON: %s", fault.text);
    const qdp_status status = from_object(object, out, err);
    json_decref(object);
    return status;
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
        stored ? from_object(stored, &scaler, err)
               : qdp_fail(err, QDP_EDATA,
                          "it holds no scaler: only the .dlpack output of a job with `scale` does");
    json_decref(meta);
    if (scaler) status = note_files(scaler, qdp_source_describe(source), err);
    qdp_source_close(source);
    if (status == QDP_OK) *out = scaler;
    else qdp_scaler_release(scaler);
    return status == QDP_OK ? QDP_OK : qdp_fail_within(err, status, "%s", path);
}

static qdp_status enqueue(qdp_work *work, const qdp_scaler *scaler, qdp_buffer *data, int64_t rows,
                          const int64_t *order, qdp_buffer *given, qdp_buffer **result,
                          qdp_error *err) {
    static const qdp_kernel kernel = QDP_KERNEL(scale, qdp_scale_args);
    qdp_scale_args args = {.stretch = scaler->stretch, .low = scaler->low};
    void *memory = NULL;
    const void *columns = NULL;
    if (rows > 0) QDP_TRY(qdp_work_input(work, data, rows, &args.in, err));
    QDP_TRY(qdp_work_output(work, given, QDP_FLOAT64, qdp_buffer_layout(data)->shape, NULL, result,
                            &memory, err));
    if (rows == 0) return QDP_OK;
    QDP_TRY(qdp_work_constants(work, scaler->columns, 2 * (size_t)scaler->width * sizeof(double),
                               &columns, err));
    const void *device_order = NULL;
    if (order)
        QDP_TRY(qdp_work_constants(work, order, (size_t)scaler->width * sizeof *order,
                                   &device_order, err));
    args.order = device_order;
    args.out = memory;
    args.centre = columns;
    args.spread = args.centre + scaler->width;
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
