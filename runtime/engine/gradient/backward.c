/* The loop over a set's parts, and the chain rule that ends each part. */
#include "engine/gradient/backward.h"

#include "engine/derived.h"

/* The CPU's parts stay in its last cache. A GPU needs many rows at once to be busy. */
double qdp_part_budget(const qdp_device *device) {
    return qdp_is_gpu(device) ? 1.0 * (1 << 30) : 16 << 20;
}

void qdp_chain_rule_arrays(const qdp_backward *b, qdp_chain_rule_memory *memory,
                           qdp_row_array *out) {
    const int64_t columns = qdp_extends_rows(b->encoder) ? qdp_plan_columns(b->encoder->plan) : 0;
    out[0] = (qdp_row_array){(void *)&memory->extended, (double)columns * sizeof(double)};
    out[1] = (qdp_row_array){(void *)&memory->slots, (double)b->chain.pitch * sizeof(double)};
}

qdp_status qdp_pause(const qdp_backward *b, qdp_error *err) {
    if (b->waits) QDP_TRY(qdp_stream_synchronize(b->work->stream, err));
    return qdp_check_interrupt(err);
}

static qdp_status run_chain(qdp_work *work, const qdp_backward *b, const qdp_part *part,
                            int64_t first_row, qdp_error *err) {
    static const qdp_kernel rows = QDP_KERNEL(chain_rule_rows, qdp_chain_rule_rows_args);
    static const qdp_kernel weights = QDP_KERNEL(chain_rule_weights, qdp_chain_rule_weights_args);
    const qdp_plan *plan = b->encoder->plan;
    const qdp_chain_rule_weights_args of_weights = {part->chain, first_row, b->lanes,
                                                    b->weights.data, b->weights.dtype};
    qdp_chain_rule_rows_args args = {*part->last_sums,
                                     of_weights,
                                     qdp_dtype_is_complex(part->in.dtype) ? NULL
                                                                          : part->gradient.data,
                                     part->gradient.dtype,
                                     part->in.width,
                                     plan->others_before,
                                     plan->amplitudes - plan->others_after};
    const bool shares_lanes = b->weights.data && part->in.rows > b->lanes;
    if (shares_lanes) args.weights.out = NULL;
    QDP_TRY(qdp_work_launch(work, &rows, &args, err));
    return shares_lanes ? qdp_work_launch(work, &weights, &of_weights, err) : QDP_OK;
}

static qdp_part part_of(const qdp_backward *b, const qdp_row_set *set, int64_t first,
                        int64_t rows) {
    qdp_part part = {first, qdp_some_rows(&set->in, first, rows), set->report, set->gradient,
                     .chain = b->chain};
    part.report.first_row += first;
    if (part.gradient.data)
        part.gradient.data = (char *)part.gradient.data +
                             (size_t)(first * set->in.width) * qdp_dtype_size(part.gradient.dtype);
    part.chain.in = part.in;
    if (b->encoder->plan) part.chain.in.width = b->encoder->plan->width;
    return part;
}

qdp_status qdp_run_set(const qdp_backward *b, const qdp_row_set *set, int64_t part_rows,
                       const qdp_chain_rule_memory *memory, qdp_sum_part *sum_part,
                       const void *context, qdp_error *err) {
    for (int64_t first = 0; first < set->in.rows; first += part_rows) {
        if (first) QDP_TRY(qdp_pause(b, err));
        qdp_part part = part_of(b, set, first, qdp_least(part_rows, set->in.rows - first));
        part.chain.slots = memory->slots;
        part.last_sums = &(qdp_add_parts_args){0};
        qdp_work work;
        QDP_TRY(qdp_work_begin(&work, b->work->device, b->work->stream, err));
        qdp_status status = QDP_OK;
        if (qdp_extends_rows(b->encoder))
            status = qdp_extend_rows(&work, b->encoder, &part.in, part.report, memory->extended,
                                     &part.chain.in, err);
        if (status == QDP_OK) status = sum_part(&work, context, &part, err);
        if (status == QDP_OK && b->encoder->plan)
            status = run_chain(&work, b, &part, set->first_row + first, err);
        QDP_TRY(qdp_work_end(&work, status, err));
    }
    return QDP_OK;
}
