#include "engine/chain/chain.h"

#include "engine/derived.h"
#include "kernels/chain_memory.h"

/* What a step in single precision may add to the error of a measurement. An overlap is squared,
 * which doubles that. Errors mostly cancel, but where many gates are close to the identity, each
 * step drops a small term of the same sign. The worst that was found is three quarters of this. */
static const double STEP_ERROR = 4e-8;

qdp_sweep qdp_sweep_of(const qdp_encoder *chain, qdp_sweep_kind kind, double tolerance) {
    qdp_sweep sweep =
        qdp_sweep_in(chain->program->layout.data, kind, chain->device_program->layout.data);
    if (tolerance == 0 && chain->config.dtype == QDP_COMPLEX64) tolerance = QDP_SINGLE_BOUND;
    const double error = (kind == QDP_OVERLAP_SWEEP ? 2 : 1) * STEP_ERROR * sweep.step_count;
    if (fmax(error, QDP_SINGLE_BOUND) <= tolerance) sweep.real = QDP_FLOAT32;
    return sweep;
}

double qdp_chain_table_bytes(const qdp_sweep *sweep) {
    return (double)qdp_table_numbers(sweep) * (double)qdp_dtype_size(sweep->real);
}

qdp_status qdp_fill_chain_tables(qdp_work *work, const qdp_encoder *chain, const qdp_sweep *sweep,
                                 const qdp_rows *in, qdp_row_report report, void *tables,
                                 qdp_error *err) {
    static const qdp_kernel kernel = QDP_KERNEL(chain_tables, qdp_chain_tables_args);
    QDP_TRY(qdp_work_read(work, chain->device_program, err));
    qdp_chain_tables_args args =
        qdp_gates_in(chain->program->layout.data, chain->device_program->layout.data);
    args.sweep = *sweep;
    args.tables = tables;
    void *extended = NULL;
    QDP_TRY(qdp_work_scratch(work, qdp_derived_bytes(chain, in->rows), &extended, err));
    for (; args.first < in->rows; args.first += args.in.rows) {
        args.in = *in;
        if (extended) {
            const qdp_rows part = qdp_derived_part(chain, in, args.first);
            QDP_TRY(qdp_extend_rows(work, chain, &part, report, extended, &args.in, err));
            report.first_row += part.rows;
        }
        const bool last = args.first + args.in.rows == in->rows;
        args.count = last ? qdp_parts_of(in->rows, QDP_CHAIN_GROUP) * QDP_CHAIN_GROUP - args.first
                          : args.in.rows;
        QDP_TRY(qdp_work_launch(work, &kernel, &args, err));
    }
    return QDP_OK;
}

qdp_status qdp_run_chain_script(qdp_work *work, const qdp_encoder *chain,
                                qdp_chain_script_args args, qdp_error *err) {
    static const qdp_kernel kernel = QDP_KERNEL(chain_script, qdp_chain_script_args);
    args.bits = chain->plan->bits;
    const size_t bytes = qdp_chain_script_scratch(&args.sweep, args.saved_count, args.in.rows,
                                                  qdp_device_traits(work->device));
    QDP_TRY(qdp_work_scratch(work, bytes, &args.scratch, err));
    return qdp_work_launch(work, &kernel, &args, err);
}

double qdp_chain_row_scratch(const qdp_question *question, const qdp_encoder *chain) {
    const qdp_sweep sweep = qdp_sweep_of(chain, QDP_MEASURING_SWEEP, 0);
    const double vector = ldexp(2 * (double)qdp_dtype_size(sweep.real), sweep.slots);
    return qdp_chain_table_bytes(&sweep) + vector * (question->saved_count + 1);
}

qdp_status qdp_answer_by_chain(qdp_work *work, const qdp_encoder *chain,
                               const qdp_encode_args *rows, const qdp_question *question, void *out,
                               qdp_error *err) {
    const qdp_sweep sweep = qdp_sweep_of(chain, QDP_MEASURING_SWEEP, 0);
    qdp_chain_script_args args = {
        .sweep = sweep,
        .line_count = question->line_count,
        .saved_count = question->saved_count,
        .in = rows->in,
        .report = rows->report,
        .out = out,
        .columns = question->kind == QDP_PROBABILITIES ? question->columns : question->word_count,
        .out_dtype = question->dtype};
    const void *script = NULL;
    QDP_TRY(qdp_work_constants(work, question->script,
                               (size_t)question->line_count * sizeof *args.script, &script, err));
    args.script = script;
    const int64_t padded = qdp_parts_of(rows->in.rows, QDP_CHAIN_GROUP) * QDP_CHAIN_GROUP;
    QDP_TRY(qdp_work_scratch(work, (size_t)padded * (size_t)qdp_chain_table_bytes(&sweep),
                             &args.tables, err));
    QDP_TRY(qdp_fill_chain_tables(work, chain, &sweep, &rows->in, rows->report, args.tables, err));
    return qdp_run_chain_script(work, chain, args, err);
}

const qdp_engine qdp_chain_engine = {
    .name = "chain",
    .check_width = qdp_check_exact_width,
    .plan_overlaps = qdp_plan_by_chain,
};
