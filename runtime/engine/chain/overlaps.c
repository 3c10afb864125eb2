/* Overlaps by the chain. An operand is the tables of a tile's rows. */
#include <stdlib.h>

#include "base/threads.h"
#include "engine/chain/chain.h"
#include "engine/derived.h"
#include "engine/method.h"
#include "kernels/chain_memory.h"

static double row_bytes(const qdp_overlaps *overlaps, const qdp_buffer *set) {
    (void)set;
    return qdp_chain_table_bytes(&overlaps->sweep);
}

static double scratch_bytes(const qdp_overlaps *overlaps, int64_t rows, int64_t columns) {
    const qdp_traits *traits = qdp_device_traits(overlaps->device);
    const int64_t most = qdp_most(rows, columns);
    return (double)(qdp_derived_bytes(overlaps->encoder, most) +
                    qdp_chain_script_scratch(&overlaps->sweep, 0, most, traits) +
                    qdp_chain_overlaps_scratch(&overlaps->sweep, rows * columns, traits));
}

static qdp_status fill_tables(qdp_work *work, const qdp_overlaps *overlaps, qdp_buffer *rows,
                              const qdp_encode_options *options, qdp_buffer *into, qdp_error *err) {
    const qdp_encoder *chain = overlaps->encoder;
    qdp_chain_script_args norms = {overlaps->sweep, .tables = into->layout.data};
    QDP_TRY(qdp_work_input(work, rows, rows->layout.shape.dims[0], &norms.in, err));
    QDP_TRY(qdp_work_write(work, into, err));
    QDP_TRY(qdp_report_bad_rows(work, into, norms.in.rows, false, options, &norms.report, err));
    QDP_TRY(qdp_fill_chain_tables(work, chain, &norms.sweep, &norms.in, norms.report, norms.tables,
                                  err));
    return qdp_run_chain_script(work, chain, norms, err);
}

static qdp_status make_operand(const qdp_overlaps *overlaps, qdp_buffer *rows, int64_t tile,
                               qdp_encode_options options, qdp_operand *operand, qdp_error *err) {
    (void)tile;
    const int64_t groups = qdp_parts_of(rows->layout.shape.dims[0], QDP_CHAIN_GROUP);
    const qdp_shape shape = {3, {groups, qdp_table_numbers(&overlaps->sweep), QDP_CHAIN_GROUP}};
    if (!operand->memory || operand->memory->layout.shape.dims[0] < groups) {
        qdp_buffer_release(operand->memory);
        operand->memory = NULL;
        QDP_TRY(qdp_buffer_empty(overlaps->device, overlaps->sweep.real, shape, false,
                                 options.call.stream, &operand->memory, err));
    }
    qdp_work work;
    QDP_TRY(qdp_work_begin(&work, overlaps->device, options.call.stream, err));
    QDP_TRY(qdp_work_end(&work, fill_tables(&work, overlaps, rows, &options, operand->memory, err),
                         err));
    operand->view = qdp_buffer_retain(operand->memory);
    return QDP_OK;
}

static qdp_status read_tables(qdp_work *work, const qdp_overlaps *overlaps, qdp_buffer *a,
                              qdp_buffer *b, qdp_square_args *square, qdp_error *err) {
    square->states.a = a->layout.data;
    square->states.b = b->layout.data;
    QDP_TRY(qdp_work_read(work, overlaps->encoder->device_program, err));
    QDP_TRY(qdp_work_read(work, a, err));
    return qdp_work_read(work, b, err);
}

static qdp_status multiply(qdp_work *work, const qdp_overlaps *overlaps,
                           const qdp_square_args *square, qdp_error *err) {
    static const qdp_kernel kernel = QDP_KERNEL(chain_overlaps, qdp_chain_overlaps_args);
    qdp_chain_overlaps_args args = {overlaps->sweep, .square = *square};
    const size_t bytes = qdp_chain_overlaps_scratch(&args.sweep, square->rows * square->columns,
                                                    qdp_device_traits(work->device));
    QDP_TRY(qdp_work_scratch(work, bytes, &args.scratch, err));
    return qdp_work_launch(work, &kernel, &args, err);
}

const qdp_overlap_method qdp_by_chain = {row_bytes, scratch_bytes, make_operand, read_tables,
                                         multiply};

qdp_status qdp_plan_by_chain(qdp_overlaps *overlaps, qdp_error *err) {
    (void)err;
    overlaps->method = &qdp_by_chain;
    overlaps->sweep = qdp_sweep_of(overlaps->encoder, QDP_OVERLAP_SWEEP, overlaps->tolerance);
    overlaps->chain_cost = qdp_chain_cost(overlaps->encoder);
    return QDP_OK;
}

qdp_status qdp_chain_logarithms(const qdp_overlaps *overlaps, const void *a, int64_t rows,
                                const void *b, int64_t columns, double *out, qdp_error *err) {
    const void *program = overlaps->encoder->program->layout.data;
    qdp_chain_overlaps_args args = {qdp_sweep_in(program, QDP_OVERLAP_SWEEP, program),
                                    {.rows = rows, .columns = columns, .states = {a, b}},
                                    .logarithms = out};
    args.sweep.real = overlaps->sweep.real;
    const qdp_traits host = {.processors = qdp_thread_count()};
    args.scratch = aligned_alloc(QDP_CPU_LANE_BYTES,
                                 qdp_chain_overlaps_scratch(&args.sweep, rows * columns, &host));
    if (!args.scratch) return qdp_no_host_memory(err);
    qdp_cpu_chain_overlaps(&args);
    free(args.scratch);
    return QDP_OK;
}
