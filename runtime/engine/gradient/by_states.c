/* The adjoint method on a part of the rows: makes their states again unless they were kept, seeds
 * the adjoint states, and undoes the circuit on both. So the memory for states does not grow with
 * the circuit's depth. */
#include "base/threads.h"
#include "engine/gradient/backward.h"

enum { MOST_GPU_QUBITS = 32 }; /* the kernel's indices have 32 bits */

typedef struct {
    const qdp_backward *b;
    const qdp_seeder *seeder;
    const char *kept;              /* the set's states, or NULL */
    const qdp_undo_header *header; /* NULL where there is no circuit */
    const void *device_program;
    void *states, *adjoint, *records, *sums;
    double *spare, *projections;
} run;

/* Kept states are only read, so *states moves to the scratch once a pass has stored them. */
static qdp_status undo(qdp_work *work, const run *r, const qdp_part *part, const void **states,
                       qdp_error *err) {
    static const qdp_kernel fill = QDP_GPU_KERNEL(fill_undo, qdp_undo_args);
    static const qdp_kernel kernel = QDP_KERNEL(undo, qdp_undo_args);
    const qdp_undo_header *header = r->header;
    const qdp_dtype dtype = r->b->encoder->config.dtype;
    qdp_undo_args args = {
        header, r->device_program,     part->chain.plan, part->chain.in, r->states, r->adjoint,
        dtype,  .records = r->records, .sums = r->sums};
    if (qdp_is_gpu(work->device) && header->record_words)
        QDP_TRY(qdp_work_launch(work, &fill, &args, err));
    const qdp_undo_pass *passes = qdp_undo_section_at(header, header, QDP_UNDO_PASSES);
    const int32_t *slots = qdp_undo_section_at(header, r->device_program, QDP_UNDO_SLOTS);
    for (; args.pass < header->pass_count; args.pass++) {
        const qdp_undo_pass *pass = &passes[args.pass];
        args.source = *states;
        QDP_TRY(qdp_work_launch(work, &kernel, &args, err));
        if (pass->stores) *states = r->states;
        if (!pass->ends_stretch || !pass->sums.count) continue;
        const qdp_add_parts_args sums = {r->sums,
                                         qdp_real_dtype(dtype),
                                         part->in.rows,
                                         (int64_t)1 << header->part_bits,
                                         pass->sums.count,
                                         part->chain.slots,
                                         QDP_FLOAT64,
                                         part->chain.pitch,
                                         slots + pass->sums.first};
        if (args.pass + 1 == header->pass_count && !header->part_bits) *part->last_sums = sums;
        else QDP_TRY(qdp_add_parts(work, sums, r->spare, err));
        QDP_TRY(qdp_check_interrupt(err));
    }
    return QDP_OK;
}

static bool starts_from_amplitudes(const qdp_encoder *encoder) {
    return !encoder->plan || encoder->plan->amplitudes;
}

static qdp_run_shape projection_runs(const run *r) {
    const qdp_encoder_config *config = &r->b->encoder->config;
    return qdp_runs_of(config->qubits, QDP_PROJECTION_BITS, qdp_is_gpu(config->device));
}

static int64_t projection_parts(const run *r) {
    return (int64_t)qdp_bit(r->b->encoder->config.qubits - projection_runs(r).bits);
}

static qdp_status unnormalise(qdp_work *work, const run *r, const qdp_part *part,
                              qdp_state_and_adjoint both, qdp_error *err) {
    static const qdp_kernel project = QDP_KERNEL(project, qdp_project_args);
    static const qdp_kernel kernel = QDP_KERNEL(unnormalise, qdp_unnormalise_args);
    both.runs = projection_runs(r);
    double *totals = r->projections;
    qdp_project_args args = {both,
                             .in = part->in,
                             .pad = r->header ? 0 : r->b->encoder->config.pad,
                             .sums = totals + 2 * both.rows,
                             .out = part->gradient.data,
                             .pitch = part->in.width,
                             .out_dtype = part->gradient.dtype};
    const qdp_plan *plan = r->b->encoder->plan;
    if (plan) {
        args.in = qdp_plan_loaded_columns(plan, part->in);
        args.out = (char *)args.out + (size_t)plan->others_before * qdp_dtype_size(args.out_dtype);
    }
    for (int k = 0; k < both.qubits; k++)
        args.place.of_bit[k] = r->header ? r->header->start_place.of_bit[k] : qdp_bit(k);
    QDP_TRY(qdp_work_launch(work, &project, &args, err));
    const qdp_add_parts_args sums = {args.sums, QDP_FLOAT64, both.rows,   projection_parts(r),
                                     2,         totals,      QDP_FLOAT64, .pitch = 2};
    QDP_TRY(qdp_add_parts(work, sums, r->spare, err));
    args.sums = totals;
    return qdp_work_launch(work, &kernel, &args, err);
}

static qdp_status sum_part(qdp_work *work, const void *context, const qdp_part *part,
                           qdp_error *err) {
    const run *r = context;
    const qdp_encoder *encoder = r->b->encoder;
    qdp_encode_args args = qdp_encoder_args(encoder);
    args.in = part->in, args.out = r->states, args.report = part->report;
    if (!r->kept) QDP_TRY(qdp_launch_extended_encode(work, encoder, args, &part->chain.in, err));
    qdp_state_and_adjoint both = {
        r->states,   r->adjoint,
        args.dtype,  part->in.rows,
        args.qubits, qdp_runs_of(args.qubits, QDP_SEED_BITS, qdp_is_gpu(work->device))};
    if (r->kept)
        both.states = r->kept + ((size_t)part->first * qdp_dtype_size(args.dtype) << args.qubits);
    QDP_TRY(r->seeder->seed(work, r->seeder->context, part, &both, err));
    if (r->header) QDP_TRY(undo(work, r, part, &both.states, err));
    return starts_from_amplitudes(encoder) && part->gradient.data
               ? unnormalise(work, r, part, both, err)
               : QDP_OK;
}

static qdp_status lay_out(run *r, int64_t rows, qdp_chain_rule_memory *chain, int64_t *part_rows,
                          qdp_error *err) {
    const qdp_encoder_config *config = &r->b->encoder->config;
    const qdp_undo_header header = r->header ? *r->header : (qdp_undo_header){0};
    const bool gpu = qdp_is_gpu(config->device);
    const double real = (double)qdp_dtype_size(config->dtype) / 2,
                 state = ldexp(2 * real, config->qubits);
    const int64_t parts = starts_from_amplitudes(r->b->encoder) ? projection_parts(r) : 0;
    const size_t spare = qdp_spare_bytes((int64_t)1 << header.part_bits, header.most_sums) +
                         qdp_spare_bytes(parts, 2);
    qdp_row_array arrays[QDP_CHAIN_RULE_ARRAYS + 7] = {
        [QDP_CHAIN_RULE_ARRAYS] = {(void *)&r->states, state},
        {(void *)&r->adjoint, state},
        {(void *)&r->records, gpu ? header.record_words * real : 0},
        {(void *)&r->sums, ldexp(header.most_sums * real, header.part_bits)},
        {(void *)&r->spare, (double)spare},
        {(void *)&r->projections, 2 * (double)(parts + 1) * sizeof(double)},
        r->seeder->scratch,
    };
    qdp_chain_rule_arrays(r->b, chain, arrays);
    const int count = (int)(sizeof arrays / sizeof *arrays) - !r->seeder->scratch.memory;
    QDP_TRY(qdp_lay_out_part(r->b->work, arrays, count, rows, r->seeder->budget, part_rows, err));
    if (gpu || !r->header) return QDP_OK;
    return qdp_work_scratch(r->b->work,
                            qdp_undo_cpu_scratch(&header, config->dtype, qdp_thread_count()),
                            &r->records, err);
}

qdp_status qdp_back_through_states(const qdp_backward *b, const qdp_row_set *set,
                                   const qdp_seeder *seeder, qdp_error *err) {
    const qdp_encoder_config *config = &b->encoder->config;
    const double pair = ldexp(2 * (double)qdp_dtype_size(config->dtype), config->qubits);
    if (pair > (double)config->device->total_bytes) {
        qdp_out_of_memory(config->device, pair, err);
        return qdp_fail_within(err, QDP_ENOMEM, "a gradient needs two states of %d qubits",
                               config->qubits);
    }
    if (qdp_is_gpu(config->device) && config->qubits > MOST_GPU_QUBITS)
        return qdp_fail(err, QDP_EINVAL,
                        "a GPU takes gradients through states of up to %d qubits, not %d",
                        MOST_GPU_QUBITS, config->qubits);
    qdp_program_view program = {0};
    if (b->encoder->plan)
        QDP_TRY(qdp_read_program(b->work, b->encoder, QDP_UNDO_PROGRAM, &program, err));
    run r = {b, seeder, set->states, program.host, .device_program = program.device};
    qdp_chain_rule_memory chain;
    int64_t part_rows;
    QDP_TRY(lay_out(&r, set->in.rows, &chain, &part_rows, err));
    return qdp_run_set(b, set, part_rows, &chain, sum_part, &r, err);
}
