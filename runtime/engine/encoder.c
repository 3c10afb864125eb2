/* Making an encoder, which picks its engine and compiles its plan for the device. */
#include "engine/encoder.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "engine/derived.h"
#include "engine/method.h"
#include "engine/weights.h"

static qdp_status check_config(const qdp_encoder_config *config, qdp_error *err) {
    if (config->dtype != QDP_COMPLEX64 && config->dtype != QDP_COMPLEX128)
        return qdp_fail(err, QDP_EINVAL, "an encoder's dtype is complex64 or complex128");
    if (config->qubits < 1)
        return qdp_fail(err, QDP_EINVAL, "an encoder needs at least 1 qubit, not %d",
                        config->qubits);
    if (!isfinite(config->pad)) return qdp_fail(err, QDP_EINVAL, "pad must be a finite number");
    if (config->kind != QDP_CIRCUIT) return QDP_OK;
    if (!config->plan || config->plan->qubits != config->qubits)
        return qdp_fail(err, QDP_EINVAL, "a circuit of %d qubits needs a plan of as many",
                        config->qubits);
    return qdp_plan_check(config->plan, err);
}

qdp_status qdp_encoder_upload(const qdp_encoder *encoder, qdp_buffer *host, qdp_buffer **out,
                              qdp_error *err) {
    if (!qdp_is_gpu(encoder->config.device)) {
        *out = qdp_buffer_retain(host);
        return QDP_OK;
    }
    QDP_TRY(qdp_buffer_internal(encoder->config.device, qdp_buffer_nbytes(host), false, out, err));
    return qdp_buffer_copy(*out, host, NULL, err);
}

qdp_status qdp_encoder_hold(const qdp_encoder *encoder, const qdp_program *program,
                            qdp_buffer **host, qdp_buffer **device, qdp_error *err) {
    QDP_TRY(qdp_buffer_internal(qdp_cpu(), program->size, false, host, err));
    memcpy((*host)->layout.data, program->bytes, program->size);
    return qdp_encoder_upload(encoder, *host, device, err);
}

void qdp_held_program_free(qdp_held_program *held) {
    if (!held) return;
    qdp_buffer_release(held->host);
    qdp_buffer_release(held->device);
    free(held);
}

static qdp_status compile(qdp_encoder *encoder, const qdp_lowered_chain *chain, qdp_error *err) {
    const qdp_encoder_config *config = &encoder->config;
    qdp_program program = {0};
    if (chain) QDP_TRY(qdp_compile_chain(chain, &program, err));
    else if (encoder->engine->compile) QDP_TRY(encoder->engine->compile(config, &program, err));
    if (!program.bytes) return QDP_OK;
    encoder->passes = program.passes;
    const qdp_status status =
        qdp_encoder_hold(encoder, &program, &encoder->program, &encoder->device_program, err);
    free(program.bytes);
    return status;
}

static qdp_status fill_in(qdp_encoder *encoder, const qdp_encoder_config *config,
                          const qdp_lowered_chain *chain, qdp_error *err) {
    if (config->meta) {
        encoder->meta = qdp_meta_create(config->meta);
        if (!encoder->meta) return qdp_no_host_memory(err);
        encoder->config.meta = encoder->meta->json;
        encoder->order = qdp_order_in(config->meta);
    }
    if (config->kind == QDP_CIRCUIT) {
        encoder->config.plan = encoder->plan = qdp_plan_copy(config->plan);
        if (!encoder->plan) return qdp_no_host_memory(err);
        QDP_TRY(qdp_upload_derivation(encoder, err));
        QDP_TRY(qdp_keep_weights(encoder, config, err));
    }
    return compile(encoder, chain, err);
}

static void destroy(qdp_encoder *encoder) {
    qdp_buffer_release(encoder->weights);
    qdp_encoder_release(encoder->chain);
    if (encoder->base) {
        qdp_encoder_release(encoder->base);
        free(encoder);
        return;
    }
    for (int i = 0; i < QDP_GRADIENT_PROGRAMS; i++)
        qdp_held_program_free(encoder->gradient_programs[i]);
    qdp_buffer_release(encoder->host_weights);
    qdp_meta_release(encoder->meta_without_weights);
    qdp_buffer_release(encoder->program);
    qdp_buffer_release(encoder->device_program);
    qdp_buffer_release(encoder->derivation);
    qdp_meta_release(encoder->meta);
    free(encoder->why_no_chain);
    free(encoder->plan);
    free(encoder);
}

/* With a `chain`, the config has that chain's plan. */
static qdp_status create(const qdp_encoder_config *config, const qdp_lowered_chain *chain,
                         qdp_encoder **out, qdp_error *err) {
    qdp_encoder *encoder = malloc(sizeof *encoder);
    if (!encoder) return qdp_no_host_memory(err);
    *encoder = (qdp_encoder){.references = 1,
                             .config = *config,
                             .engine = chain ? &qdp_chain_engine : qdp_choose_engine(config),
                             .passes = 1};
    encoder->config.plan = NULL;
    const qdp_status status = fill_in(encoder, config, chain, err);
    if (status == QDP_OK) *out = encoder;
    else destroy(encoder);
    return status;
}

qdp_status qdp_encoder_create(const qdp_encoder_config *config, qdp_encoder **out, qdp_error *err) {
    QDP_TRY(check_config(config, err));
    return create(config, NULL, out, err);
}

qdp_status qdp_encoder_create_with_chain(const qdp_encoder_config *config,
                                         const qdp_lowered_chain *chain, const char *why_no_chain,
                                         qdp_encoder **out, qdp_error *err) {
    qdp_encoder_config of_chain = *config;
    of_chain.plan = chain ? &chain->plan : NULL;
    if (chain && !config->plan) return create(&of_chain, chain, out, err);
    qdp_encoder *encoder = NULL;
    QDP_TRY(qdp_encoder_create(config, &encoder, err));
    of_chain.meta = NULL;
    qdp_status status = chain ? create(&of_chain, chain, &encoder->chain, err) : QDP_OK;
    encoder->why_no_chain = why_no_chain ? strdup(why_no_chain) : NULL;
    if (status == QDP_OK && why_no_chain && !encoder->why_no_chain)
        status = qdp_no_host_memory(err);
    if (status == QDP_OK) *out = encoder;
    else destroy(encoder);
    return status;
}

qdp_encoder *qdp_encoder_retain(qdp_encoder *encoder) {
    if (encoder) encoder->references++;
    return encoder;
}

void qdp_encoder_release(qdp_encoder *encoder) {
    if (encoder && --encoder->references == 0) destroy(encoder);
}

const qdp_encoder_config *qdp_encoder_get_config(const qdp_encoder *encoder) {
    return &encoder->config;
}

int qdp_encoder_passes(const qdp_encoder *encoder) { return encoder->passes; }

const char *qdp_encoder_engine(const qdp_encoder *encoder) {
    return (qdp_prefers_chain(encoder) ? &qdp_chain_engine : encoder->engine)->name;
}

qdp_encode_args qdp_encoder_args(const qdp_encoder *encoder) {
    return (qdp_encode_args){
        .dtype = encoder->config.dtype,
        .qubits = encoder->config.qubits,
        .pad = encoder->config.pad,
        .program = encoder->program ? encoder->program->layout.data : NULL,
        .device_program = encoder->program ? encoder->device_program->layout.data : NULL,
    };
}

size_t qdp_encoder_scratch_bytes(const qdp_encoder *encoder, const qdp_encode_args *args) {
    if (!args->in.rows) return 0;
    const qdp_engine *engine = encoder->engine;
    const qdp_traits *traits = qdp_device_traits(encoder->config.device);
    return qdp_derived_bytes(encoder, args->in.rows) +
           (engine->scratch_bytes ? engine->scratch_bytes(args, traits) : 0);
}

qdp_estimate qdp_encoder_estimate(const qdp_encoder *encoder, int64_t rows, int64_t width,
                                  qdp_dtype input) {
    const qdp_encoder_config *config = &encoder->config;
    qdp_estimate estimate = {
        .input_bytes = (double)rows * (double)width * (double)qdp_dtype_size(input),
        .output_bytes = ldexp((double)rows * (double)qdp_dtype_size(config->dtype), config->qubits),
    };
    if (estimate.output_bytes < 0x1p56) { /* past that, an engine's sizes may overflow */
        qdp_encode_args args = qdp_encoder_args(encoder);
        args.in = (qdp_rows){NULL, rows, width, width, 1, input};
        estimate.scratch_bytes = (double)qdp_encoder_scratch_bytes(encoder, &args);
    }
    return estimate;
}
