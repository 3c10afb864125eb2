/* The dense engine for a circuit that starts from its row's amplitudes. The amplitude engine's
 * kernel checks and normalises the row. Since no permutation is ever run, each amplitude then moves
 * to the place where it will end up. */
#include "engine/encoder.h"
#include "kernels/permute.h"

enum { STAGED_BYTES = 16 << 20, ALIGNMENT = 256 }; /* states that are still in the cache */

static bool takes_complex(const qdp_encoder_config *config) {
    const qdp_plan *plan = config->plan;
    return !qdp_plan_reads_features(plan) && !plan->others_before && !plan->others_after;
}

static qdp_status compile(const qdp_encoder_config *config, qdp_program *out, qdp_error *err) {
    return qdp_compile_dense(config->plan, QDP_START_LOAD, QDP_END_STORE, config->dtype,
                             qdp_device_traits(config->device), out, err);
}

static size_t state_bytes(const qdp_encode_args *args) {
    return qdp_dtype_size(args->dtype) << args->qubits;
}

static bool permutes(const qdp_encode_args *args) {
    const qdp_dense_header *header = args->program;
    for (int k = 0; k < args->qubits; k++)
        if (header->start_source.of_bit[k] != qdp_bit(k)) return true;
    return false;
}

/* The rows that are normalised at a time. */
static int64_t rows_in_part(const qdp_encode_args *args) {
    if (!permutes(args)) return args->in.rows;
    return qdp_least(args->in.rows, qdp_most(1, (int64_t)(STAGED_BYTES / state_bytes(args))));
}

static size_t staged_bytes(const qdp_encode_args *args) {
    const size_t bytes = permutes(args) ? (size_t)rows_in_part(args) * state_bytes(args) : 0;
    return (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

/* The start is over before the circuit runs, so they share the scratch. */
static size_t scratch_bytes(const qdp_encode_args *args, const qdp_traits *traits) {
    qdp_encode_args part = *args;
    part.in.rows = rows_in_part(args);
    const size_t for_start = staged_bytes(args) + qdp_amplitude_engine.scratch_bytes(&part, traits);
    const size_t for_circuit = qdp_dense_engine.scratch_bytes(args, traits);
    return for_start > for_circuit ? for_start : for_circuit;
}

static qdp_status load(qdp_work *work, const qdp_encoder *encoder, const qdp_encode_args *args,
                       qdp_error *err) {
    static const qdp_kernel kernel = QDP_KERNEL(permute, qdp_permute_args);
    if (!permutes(args)) return qdp_work_launch(work, &qdp_amplitude_engine.encode, args, err);
    const bool gpu = qdp_is_gpu(encoder->config.device);
    qdp_permute_args permute = {.from = args->scratch,
                                .dtype = args->dtype,
                                .qubits = args->qubits,
                                .runs = qdp_runs_of(args->qubits, QDP_PERMUTE_BITS, gpu),
                                .source = ((const qdp_dense_header *)args->program)->start_source};
    for (int64_t first = 0; first < args->in.rows; first += permute.rows) {
        permute.rows = qdp_least(rows_in_part(args), args->in.rows - first);
        permute.to = (char *)args->out + (size_t)first * state_bytes(args);
        qdp_encode_args part = *args;
        part.in = qdp_some_rows(&args->in, first, permute.rows);
        part.out = args->scratch;
        part.scratch = (char *)args->scratch + staged_bytes(args);
        part.report.first_row += first;
        QDP_TRY(qdp_work_launch(work, &qdp_amplitude_engine.encode, &part, err));
        QDP_TRY(qdp_work_launch(work, &kernel, &permute, err));
    }
    return QDP_OK;
}

static qdp_status start(qdp_work *work, const qdp_encoder *encoder, const qdp_encode_args *args,
                        qdp_error *err) {
    qdp_encode_args loaded = *args;
    loaded.in = qdp_plan_loaded_columns(encoder->plan, args->in);
    return load(work, encoder, &loaded, err);
}

static qdp_status plan_overlaps(qdp_overlaps *overlaps, qdp_error *err) {
    QDP_TRY(qdp_dense_engine.plan_overlaps(overlaps, err));
    overlaps->states.unwritten_parts = 0; /* the start has to be written */
    return QDP_OK;
}

const qdp_engine qdp_loaded_dense_engine = {
    .name = "dense",
    .takes_complex = takes_complex,
    .check_width = qdp_check_exact_width,
    .compile = compile,
    .start = start,
    .encode = QDP_KERNEL(dense, qdp_encode_args),
    .scratch_bytes = scratch_bytes,
    .plan_overlaps = plan_overlaps,
};
