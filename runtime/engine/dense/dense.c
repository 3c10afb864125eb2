#include "circuit/dense/compile.h"

static qdp_status compile(const qdp_plan *plan, qdp_dtype dtype, const qdp_traits *traits,
                          qdp_program *out, qdp_error *err) {
    qdp_schedule schedule;
    qdp_builder builder = {.plan = plan};
    if (!qdp_schedule_make(plan, &schedule)) builder.failed = true;
    else if (traits->gpu) qdp_dense_compile_gpu(&builder, &schedule, dtype, traits);
    else qdp_dense_compile_cpu(&builder, &schedule, dtype);
    qdp_schedule_free(&schedule);
    return qdp_builder_finish(&builder, out, err);
}

static size_t scratch_bytes(const qdp_encode_args *args, const qdp_traits *traits) {
    if (!traits->gpu) return qdp_dense_cpu_scratch(args);
    /* Passes that share a launch need a ticket counter, and at most one more a tile. */
    const qdp_dense_header *header = args->program;
    if (header->pass_count == 1) return 0;
    return (((size_t)args->in.rows << (args->qubits - header->tile_bits)) + 1) * sizeof(uint32_t);
}

const qdp_family qdp_dense_family = {QDP_KERNEL(dense, qdp_encode_args), compile, scratch_bytes};
