#include "engine/measure/marginals.h"

#include "kernels/distribution.h"

qdp_status qdp_sum_parts(qdp_work *work, const double *parts, int64_t count, int64_t each,
                         void *out, qdp_dtype out_dtype, qdp_error *err) {
    static const qdp_kernel kernel = QDP_KERNEL(sum_parts, qdp_sum_parts_args);
    return qdp_work_launch(work, &kernel, &(qdp_sum_parts_args){parts, count, each, out, out_dtype},
                           err);
}

qdp_status qdp_marginals(qdp_work *work, const qdp_states *states, const uint8_t *bits, int count,
                         void *out, qdp_dtype out_dtype, qdp_error *err) {
    static const qdp_kernel kernel = QDP_KERNEL(marginal, qdp_marginal_args);
    qdp_marginal_args args = {.states = states->data,
                              .dtype = states->dtype,
                              .rows = states->rows,
                              .qubits = states->qubits,
                              .kept_count = count,
                              .out = out,
                              .out_dtype = out_dtype};
    uint64_t summed = qdp_bit(states->qubits) - 1;
    for (int k = 0; k < count; k++) {
        args.kept[k] = bits[k];
        summed &= ~qdp_bit(bits[k]);
    }
    args.lanes = summed & (qdp_bit(QDP_SUM_LANE_BITS) - 1);
    args.serial = qdp_deposit_bits(qdp_bit(QDP_SERIAL_BITS) - 1, summed & ~args.lanes);
    args.split = summed & ~args.lanes & ~args.serial;
    args.split_count = __builtin_popcountll(args.split);
    if (!args.split) return qdp_work_launch(work, &kernel, &args, err);

    const int64_t sums = states->rows << count, each = (int64_t)1 << args.split_count;
    args.out_dtype = QDP_FLOAT64;
    QDP_TRY(qdp_work_scratch(work, (size_t)(sums * each) * sizeof(double), &args.out, err));
    QDP_TRY(qdp_work_launch(work, &kernel, &args, err));
    return qdp_sum_parts(work, args.out, sums, each, out, out_dtype, err);
}
