#include "engine/weights.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"

enum { MOST_LISTED = 4096 }; /* metadata holds the hash of more weights than this */

/* ---- Values in host memory ---- */

static double weight_at(const qdp_layout *weights, int64_t index) {
    int64_t offset = 0;
    for (int axis = weights->shape.ndim - 1; axis >= 0; axis--) {
        offset += index % weights->shape.dims[axis] * weights->strides[axis];
        index /= weights->shape.dims[axis];
    }
    return qdp_load_real(weights->data, weights->dtype, offset);
}

static qdp_status check_finite(const qdp_layout *weights, int64_t count, qdp_error *err) {
    for (int64_t k = 0; k < count; k++) {
        const double value = weight_at(weights, k);
        if (!isfinite(value))
            return qdp_fail(err, QDP_EDATA,
                            "weight %" PRId64 " of %" PRId64 " is %s; weights must be finite",
                            k + 1, count, isnan(value) ? "NaN" : "infinite");
    }
    return QDP_OK;
}

/* The nested lists from `axis` on. `next` counts the weights that have been taken. */
static json_t *listed(const qdp_layout *weights, int axis, int64_t *next) {
    if (axis == weights->shape.ndim) return json_real(weight_at(weights, (*next)++));
    json_t *list = json_array();
    for (int64_t i = 0; list && i < weights->shape.dims[axis]; i++) {
        if (json_array_append_new(list, listed(weights, axis + 1, next)) == 0) continue;
        json_decref(list);
        return NULL;
    }
    return list;
}

/* ---- Metadata ---- */

static json_t *hash_entry(uint64_t hash) {
    return json_pack("{s:o}", "weights_hash", json_sprintf("%016" PRIx64, hash));
}

static json_t *entry_of_values(const qdp_layout *weights, int64_t count) {
    if (count <= MOST_LISTED)
        return json_pack("{s:o}", "weights", listed(weights, 0, &(int64_t){0}));
    uint64_t hash = 0;
    for (int64_t k = 0; k < count; k++) {
        const double value = weight_at(weights, k);
        hash = qdp_hash_bytes(hash, &value, sizeof value);
    }
    return hash_entry(hash);
}

static uint64_t process_start;

__attribute__((constructor)) static void note_start(void) {
    process_start = (uint64_t)(qdp_now() * 1e9);
}

/* Values that only a wait could read are named by their memory and its last write. */
static json_t *entry_of_memory(const qdp_buffer *weights) {
    const uint64_t numbers[] = {process_start, (uint64_t)getpid(), (uintptr_t)weights->layout.data,
                                qdp_buffer_version(weights)};
    const size_t stride_bytes = (size_t)weights->layout.shape.ndim * sizeof(int64_t);
    return hash_entry(qdp_hash_bytes(qdp_hash_bytes(0, numbers, sizeof numbers),
                                     weights->layout.strides, stride_bytes));
}

/* Joins two JSON objects, and takes `entry` over. The spec may be long, so it is not parsed again.
 */
static qdp_status join(const qdp_meta *spec, json_t *entry, qdp_meta **out, qdp_error *err) {
    char *head = json_dumps(entry, JSON_COMPACT), *text = NULL;
    json_decref(entry);
    const char *comma = spec->json[1] == '}' ? "" : ",";
    if (head && asprintf(&text, "%.*s%s%s", (int)strlen(head) - 1, head, comma, spec->json + 1) < 0)
        text = NULL;
    *out = text ? qdp_meta_create(text) : NULL;
    free(text);
    free(head);
    return *out ? QDP_OK : qdp_no_host_memory(err);
}

static qdp_status settle_meta(qdp_encoder *encoder, const qdp_layout *weights, qdp_error *err) {
    json_t *spec = json_loads(encoder->meta->json, 0, NULL);
    if (!json_is_object(spec)) {
        json_decref(spec);
        return qdp_fail(err, QDP_EINVAL, "an encoder's `meta` must be a JSON object");
    }
    const bool has_values = json_object_del(spec, "weights") == 0;
    char *text = json_dumps(spec, JSON_COMPACT);
    json_decref(spec);
    encoder->meta_without_weights = text ? qdp_meta_create(text) : NULL;
    free(text);
    if (!encoder->meta_without_weights) return qdp_no_host_memory(err);
    const int64_t count = encoder->plan->weight_count;
    if (has_values && count <= MOST_LISTED) return QDP_OK;
    qdp_meta_release(encoder->meta);
    QDP_TRY(
        join(encoder->meta_without_weights, entry_of_values(weights, count), &encoder->meta, err));
    encoder->config.meta = encoder->meta->json;
    return QDP_OK;
}

qdp_status qdp_meta_of_states(const qdp_work *work, const qdp_encoder *encoder, qdp_meta **out,
                              qdp_error *err) {
    if (!encoder->base || !encoder->meta) {
        *out = qdp_meta_retain(encoder->meta);
        return QDP_OK;
    }
    qdp_buffer *weights = encoder->weights;
    const int64_t count = encoder->plan->weight_count;
    const bool captured = qdp_work_is_captured(work);
    const bool readable = !captured && qdp_buffer_is_readable_now(weights);
    if (readable) QDP_TRY(check_finite(&weights->layout, count, err));
    /* A graph, or another library, may change the weights unseen. */
    const bool unknown = captured || qdp_buffer_is_shared_outside(weights);
    json_t *entry = readable  ? entry_of_values(&weights->layout, count)
                    : unknown ? json_pack("{s:s}", "weights_hash", "unknown")
                              : entry_of_memory(weights);
    return join(encoder->meta, entry, out, err);
}

/* ---- The config's weights ---- */

qdp_status qdp_keep_weights(qdp_encoder *encoder, const qdp_encoder_config *config,
                            qdp_error *err) {
    const int64_t count = encoder->plan->weight_count;
    encoder->config.weights = NULL;
    if (!count) return QDP_OK;
    double bytes = 0;
    QDP_TRY(qdp_shape_bytes(config->weight_shape, QDP_FLOAT64, &bytes, err));
    if (!config->weights || bytes != (double)count * sizeof(double))
        return qdp_fail(err, QDP_EINVAL, "the plan needs %" PRId64 " weights", count);
    QDP_TRY(qdp_buffer_internal(qdp_cpu(), (size_t)bytes, false, &encoder->host_weights, err));
    qdp_layout values = {.data = encoder->host_weights->layout.data,
                         .dtype = QDP_FLOAT64,
                         .shape = config->weight_shape};
    qdp_set_compact_strides(&values);
    encoder->config.weights = memcpy(values.data, config->weights, (size_t)bytes);
    QDP_TRY(check_finite(&values, count, err));
    QDP_TRY(qdp_encoder_upload(encoder, encoder->host_weights, &encoder->weights, err));
    return encoder->meta ? settle_meta(encoder, &values, err) : QDP_OK;
}

/* ---- Weights for one call ---- */

static qdp_status check_weights(const qdp_encoder *encoder, qdp_buffer *weights, qdp_error *err) {
    const qdp_layout *layout = &weights->layout;
    const qdp_shape shape = encoder->config.weight_shape;
    if (!encoder->weights)
        return qdp_fail(err, QDP_EINVAL, "`weights` were given, but this encoding has none");
    if (!qdp_shapes_equal(layout->shape, shape))
        return qdp_fail(err, QDP_EINVAL, "`weights` must have the shape %s, not %s",
                        qdp_format_shape(shape).text, qdp_format_shape(layout->shape).text);
    if (qdp_dtype_is_complex(layout->dtype))
        return qdp_fail(err, QDP_EINVAL, "`weights` must be real, not %s",
                        qdp_dtype_name(layout->dtype));
    return qdp_buffer_is_readable_now(weights)
               ? check_finite(layout, encoder->plan->weight_count, err)
               : QDP_OK;
}

static qdp_encoder *view_of(qdp_encoder *base, qdp_buffer *weights) {
    qdp_encoder *view = malloc(sizeof *view);
    if (!view) return NULL;
    *view = (qdp_encoder){.references = 1,
                          .config = base->config,
                          .engine = base->engine,
                          .order = base->order,
                          .plan = base->plan,
                          .meta = base->meta_without_weights,
                          .program = base->program,
                          .device_program = base->device_program,
                          .derivation = base->derivation,
                          .passes = base->passes,
                          .why_no_chain = base->why_no_chain,
                          .weights = qdp_buffer_retain(weights),
                          .base = qdp_encoder_retain(base)};
    view->config.weights = NULL;
    view->config.meta = view->meta ? view->meta->json : NULL;
    return view;
}

qdp_status qdp_encoder_with_weights(qdp_encoder *encoder, qdp_buffer *weights, qdp_encoder **out,
                                    qdp_error *err) {
    if (!weights) {
        *out = qdp_encoder_retain(encoder);
        return QDP_OK;
    }
    QDP_TRY(check_weights(encoder, weights, err));
    qdp_encoder *base = encoder->base ? encoder->base : encoder, *view = view_of(base, weights);
    if (view && base->chain) view->chain = view_of(base->chain, weights);
    if (!view || (base->chain && !view->chain)) {
        qdp_encoder_release(view);
        return qdp_no_host_memory(err);
    }
    *out = view;
    return QDP_OK;
}

qdp_status qdp_refuse_weights_of_call(const qdp_encoder *encoder, qdp_error *err) {
    if (!encoder->base) return QDP_OK;
    return qdp_fail(err, QDP_EINVAL,
                    "a job takes its weights from the encoder's spec, and not from the call: make "
                    "an encoder with these `weights`");
}
