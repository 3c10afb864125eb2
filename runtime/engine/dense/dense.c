/* The dense engine: a state is all of its 2^n amplitudes, and any circuit can run on it.
 * docs/dense-engine.md explains the method. */
#include "core/device.h"
#include "engine/encoder.h"
#include "kernels/dense_memory.h"

static qdp_status compile(const qdp_encoder_config *config, qdp_program *out, qdp_error *err) {
    return qdp_compile_dense(config->plan, QDP_START_PRODUCT, QDP_END_STORE, config->dtype,
                             qdp_device_traits(config->device), out, err);
}

static size_t scratch_bytes(const qdp_encode_args *args, const qdp_traits *traits) {
    return traits->gpu ? qdp_ahead_bytes(args, traits) + qdp_counter_bytes(args)
                       : qdp_dense_cpu_scratch(args);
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
    /* The overlap that ends the kernel gives a sum for each warp, and takes indices of 32 bits. */
    const qdp_dense_header *header = qdp_encoder_args(overlaps->encoder).program;
    if (qdp_is_gpu(overlaps->device) && !header->row_bits && qubits <= 32)
        overlaps->states.unwritten_parts = (int64_t)1
                                           << (qubits - header->register_bits - QDP_LANE_BITS);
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
