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

/* The overlap that ends the kernel gives a sum for each warp of a GPU, or for each tile on the CPU.
 * It cannot take rows that share a GPU's block, or that are shorter than the CPU's vectors. */
static int64_t overlap_parts(const qdp_dense_header *header, int qubits, bool gpu) {
    if (gpu ? header->row_bits > 0 : qubits < header->register_bits) return 0;
    return (int64_t)1 << (qubits -
                          (gpu ? header->register_bits + QDP_LANE_BITS : header->tile_bits));
}

static qdp_status plan_overlaps(qdp_overlaps *overlaps, qdp_error *err) {
    (void)err;
    const int qubits = qdp_encoder_get_config(overlaps->encoder)->qubits;
    overlaps->method = &qdp_by_encoded_states;
    /* The cap keeps sizes from overflowing. Such states are refused when they are encoded. */
    overlaps->states.width = (int64_t)1 << qdp_least(qubits, QDP_MAX_ENTANGLED_QUBITS - 2);
    const qdp_dense_header *header = qdp_encoder_args(overlaps->encoder).program;
    if (qubits <= 32) /* a GPU's overlap takes indices of 32 bits */
        overlaps->states.unwritten_parts =
            overlap_parts(header, qubits, qdp_is_gpu(overlaps->device));
    /* The largest blocks cannot share a multiprocessor, so products take more of the card from
     * them. */
    const bool largest = header->tile_bits - header->register_bits == QDP_MAX_THREAD_BITS;
    overlaps->states.beside_encode = largest ? QDP_FEW_COLUMNS / 2 : QDP_FEW_COLUMNS;
    return QDP_OK;
}

const qdp_engine qdp_dense_engine = {
    .name = "dense",
    .check_width = qdp_check_exact_width,
    .compile = compile,
    .encode = QDP_KERNEL(dense, qdp_encode_args),
    .scratch_bytes = scratch_bytes,
    .can_read = can_read,
    .read = QDP_KERNEL(read_dense, qdp_read_rows_args),
    .plan_overlaps = plan_overlaps,
};
