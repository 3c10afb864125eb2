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

static bool can_read(const qdp_encode_args *args, qdp_reading_kind kind, const qdp_traits *traits) {
    const qdp_dense_header *header = args->program;
    return header->tile_bits >= args->qubits &&
           qdp_dense_shared_bytes(header, args->dtype, kind) + QDP_SPARE_SHARED_BYTES <=
               traits->shared_bytes;
}

static qdp_status plan_overlaps(qdp_overlaps *overlaps, qdp_error *err) {
    (void)err;
    const int qubits = qdp_encoder_get_config(overlaps->encoder)->qubits;
    overlaps->method = &qdp_by_encoded_states;
    /* The cap keeps sizes from overflowing. Such states are refused when they are encoded. */
    overlaps->states.width = (int64_t)1 << qdp_least(qubits, QDP_MAX_ENTANGLED_QUBITS - 2);
    return QDP_OK;
}

const qdp_engine qdp_dense_engine = {
    .name = "dense",
    .check_width = qdp_check_exact_width,
    .compile = compile,
    .encode = QDP_KERNEL(dense, qdp_encode_args),
    .scratch_bytes = scratch_bytes,
    .can_read = can_read,
    .read = QDP_GPU_KERNEL(read_dense, qdp_read_rows_args),
    .plan_overlaps = plan_overlaps,
};
