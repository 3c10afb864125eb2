/* A scaler's JSON form, which files and pickles store. */
#include <stdlib.h>

#include "job/scaler.h"

/* The keys of the two lists that give each column's centre and spread. */
static const char *key_of(qdp_scale_method method, int which) {
    static const char *const keys[2][2] = {{"min", "max"}, {"mean", "std"}};
    return keys[method == QDP_SCALE_STANDARD][which];
}

static json_t *list_of(const double *values, int64_t count) {
    json_t *list = json_array();
    for (int64_t i = 0; list && i < count; i++) {
        if (json_array_append_new(list, json_real(values[i])) == 0) continue;
        json_decref(list);
        return NULL;
    }
    return list;
}

static bool put_numbers(json_t *object, const char *key, const double *values, int64_t count) {
    return json_object_set_new(object, key, list_of(values, count)) == 0;
}

static bool put_components(json_t *object, const qdp_fitted *fitted) {
    const int64_t count = fitted->options.components;
    json_t *axes = json_array();
    bool fine = json_object_set_new(object, "components", axes) == 0;
    for (int64_t k = 0; fine && k < count; k++)
        fine = json_array_append_new(axes,
                                     list_of(fitted->axes + k * fitted->width, fitted->width)) == 0;
    return fine && put_numbers(object, "mean", fitted->mean, fitted->width) &&
           put_numbers(object, "variance", fitted->variance, count) &&
           put_numbers(object, "variance_ratio", fitted->variance_ratio, count);
}

char *qdp_fitted_json(const qdp_fitted *fitted) {
    const qdp_scale_options *options = &fitted->options;
    const int64_t columns = options->components ? options->components : fitted->width;
    json_t *object = json_pack("{ss}", "method", qdp_scale_methods[options->method]);
    const bool fine =
        object && (!options->components || put_components(object, fitted)) &&
        (!qdp_scales_to_range(options) || put_numbers(object, "range", options->range, 2)) &&
        (!options->clip || json_object_set_new(object, "clip", json_true()) == 0) &&
        (!fitted->first ||
         (put_numbers(object, key_of(options->method, 0), fitted->first, columns) &&
          put_numbers(object, key_of(options->method, 1), fitted->second, columns))) &&
        (!fitted->names ||
         json_object_set_new(object, "columns", json_loads(fitted->names, 0, NULL)) == 0);
    char *json = fine ? json_dumps(object, JSON_COMPACT) : NULL;
    json_decref(object);
    return json;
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

/* Appends the list's numbers at *next. With NULL there, it only checks them. */
static qdp_status read_list(const json_t *list, const char *key, size_t count, double **next,
                            qdp_error *err) {
    bool fine = json_array_size(list) == count;
    for (size_t i = 0; fine && i < count; i++) {
        fine = json_is_number(json_array_get(list, i));
        if (*next) *(*next)++ = json_number_value(json_array_get(list, i));
    }
    return fine ? QDP_OK
                : qdp_fail(err, QDP_EDATA, "a scaler's '%s' must hold %zu numbers", key, count);
}

static qdp_status read_key(const json_t *object, const char *key, int64_t count, double **next,
                           const double **out, qdp_error *err) {
    *out = *next;
    return read_list(json_object_get(object, key), key, (size_t)count, next, err);
}

/* Points `fitted` at the numbers, which go to `next`. With NULL there, it only checks them. */
static qdp_status read_numbers(const json_t *object, qdp_fitted *fitted, double *next,
                               qdp_error *err) {
    const qdp_scale_method method = fitted->options.method;
    const int64_t count = fitted->options.components, columns = count ? count : fitted->width;
    if (!count || qdp_scales_to_range(&fitted->options)) {
        QDP_TRY(read_key(object, key_of(method, 0), columns, &next, &fitted->first, err));
        QDP_TRY(read_key(object, key_of(method, 1), columns, &next, &fitted->second, err));
    }
    if (!count) return QDP_OK;
    QDP_TRY(read_key(object, "mean", fitted->width, &next, &fitted->mean, err));
    QDP_TRY(read_key(object, "variance", count, &next, &fitted->variance, err));
    QDP_TRY(read_key(object, "variance_ratio", count, &next, &fitted->variance_ratio, err));
    fitted->axes = next;
    for (size_t k = 0; k < (size_t)count; k++)
        QDP_TRY(read_list(json_array_get(json_object_get(object, "components"), k), "components",
                          (size_t)fitted->width, &next, err));
    return QDP_OK;
}

static qdp_status read_options(const json_t *object, qdp_scale_options *options, qdp_error *err) {
    const char *method = json_string_value(json_object_get(object, "method"));
    if (!method) return qdp_fail(err, QDP_EDATA, "a scaler must name its method");
    QDP_TRY(qdp_scale_method_parse(method, &options->method, err));
    const bool is_pca = options->method == QDP_SCALE_PCA;
    const json_t *range = json_object_get(object, "range");
    if (options->method == QDP_SCALE_MINMAX || (is_pca && range))
        QDP_TRY(read_list(range, "range", 2, &(double *){options->range}, err));
    options->clip = json_is_true(json_object_get(object, "clip"));
    if (is_pca)
        options->components = (int64_t)json_array_size(json_object_get(object, "components"));
    return qdp_scale_options_settle(options, err);
}

qdp_status qdp_scaler_from_object(const json_t *object, qdp_scaler **out, qdp_error *err) {
    qdp_fitted fitted = {0};
    QDP_TRY(read_options(object, &fitted.options, err));
    const char *key = fitted.options.method == QDP_SCALE_MINMAX ? "min" : "mean";
    fitted.width = (int64_t)json_array_size(json_object_get(object, key));
    if (!fitted.width) return qdp_fail(err, QDP_EDATA, "a scaler's '%s' holds no numbers", key);
    QDP_TRY(read_numbers(object, &fitted, NULL, err)); /* so that wrong sizes allocate nothing */
    const int64_t count = qdp_scaler_values(fitted.width, fitted.options.components);
    double *values = calloc((size_t)count, sizeof *values);
    if (!values) return qdp_no_host_memory(err);
    char *names = NULL;
    qdp_status status = read_numbers(object, &fitted, values, err);
    if (status == QDP_OK) status = get_names(object, &names, err);
    fitted.names = names;
    if (status == QDP_OK) status = qdp_scaler_create(&fitted, out, err);
    free(names);
    free(values);
    return status;
}

qdp_status qdp_scaler_from_json(const char *json, qdp_scaler **out, qdp_error *err) {
    json_error_t fault;
    json_t *object = json_loads(json, JSON_DECODE_INT_AS_REAL, &fault);
    if (!object) return qdp_fail(err, QDP_EDATA, "a scaler is not valid JSON: %s", fault.text);
    const qdp_status status = qdp_scaler_from_object(object, out, err);
    json_decref(object);
    return status;
}
