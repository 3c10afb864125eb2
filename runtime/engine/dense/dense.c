/* The dense engine: a state is all of its 2^n amplitudes, and any circuit can run on it.
 * docs/dense-engine.md explains the method. */
#include "kernels/dense.h"

#include "engine/engine.h"

static qdp_status compile(const qdp_encoder_config *config, qdp_program *out, qdp_error *err) {
    return qdp_compile_dense(config->plan, QDP_START_PRODUCT, QDP_END_STORE, config->dtype,
                             qdp_device_traits(config->device), out, err);
}

static size_t scratch_bytes(const qdp_encode_args *args, const qdp_traits *traits) {
    if (!traits->gpu) return qdp_dense_cpu_scratch(args);
    /* Passes that share a launch need a ticket counter, and at most one more counter a tile. */
    const qdp_dense_header *header = args->program;
    if (header->pass_count == 1) return 0;
    return (((size_t)args->in.rows << (args->qubits - header->tile_bits)) + 1) * sizeof(uint32_t);
}

static qdp_status overlaps(qdp_encoder *encoder, const qdp_buffer *x, const qdp_buffer *y,
                           int64_t width, qdp_overlaps *out, qdp_error *err) {
    (void)x, (void)y, (void)width, (void)err;
    const qdp_encoder_config *config = qdp_encoder_get_config(encoder);
    /* The cap keeps sizes from overflowing. Such states are refused when they are encoded. */
    const int64_t amplitudes = (int64_t)1
                               << qdp_least(config->qubits, QDP_MAX_ENTANGLED_QUBITS - 2);
    out->method = &qdp_by_encoded_states;
    out->encoder = qdp_encoder_retain(encoder);
    out->states = (qdp_states_shape){config->dtype, amplitudes, .normalised = true};
    return QDP_OK;
}

const qdp_engine qdp_dense_engine = {
    .name = "dense",
    .check_width = qdp_check_exact_width,
    .compile = compile,
    .encode = QDP_KERNEL(dense, qdp_encode_args),
    .scratch_bytes = scratch_bytes,
    .overlaps = overlaps,
};
