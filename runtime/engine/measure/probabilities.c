/* Marginal probabilities, and samples drawn from them. */
#include "kernels/distribution.h"

#include <inttypes.h>

#include "engine/measure/measurement.h"

typedef struct {
    uint8_t bits[64];
    int count;
} bit_list;

static bit_list bits_from(int first, int end) {
    bit_list list = {.count = end - first};
    for (int k = 0; k < list.count; k++) list.bits[k] = (uint8_t)(first + k);
    return list;
}

static qdp_status enqueue_probabilities(qdp_work *work, const qdp_states *states,
                                        const void *context, qdp_buffer *given, qdp_buffer **result,
                                        qdp_error *err) {
    const bit_list *kept = context;
    const qdp_shape shape = {2, {states->rows, (int64_t)1 << kept->count}};
    void *out = NULL;
    QDP_TRY(qdp_work_output(work, given, states->real_dtype, shape, result, &out, err));
    if (!states->rows) return QDP_OK;
    return qdp_marginals(work, states, kept->bits, kept->count, out, states->real_dtype, err);
}

qdp_status qdp_probabilities(qdp_buffer *states, const int *qubits, int count,
                             const qdp_measure_options *options, qdp_buffer **out, qdp_error *err) {
    qdp_states described;
    QDP_TRY(qdp_states_describe(states, options ? options->order : QDP_ORDER_OF_STATES, &described,
                                err));
    bit_list kept = bits_from(0, qubits ? 0 : described.qubits);
    uint64_t named = 0;
    for (int k = 0; qubits && k < count; k++) {
        int bit = 0;
        QDP_TRY(qdp_states_bit(&described, qubits[k], &bit, err));
        if (named & qdp_bit(bit))
            return qdp_fail(err, QDP_EINVAL, "qubit %d is listed twice", qubits[k]);
        named |= qdp_bit(bit);
        kept.bits[kept.count++] = (uint8_t)bit;
    }
    return qdp_measure(&described, enqueue_probabilities, &kept, options, out, err);
}

static qdp_status enqueue_sample(qdp_work *work, const qdp_states *states, const void *context,
                                 qdp_buffer *given, qdp_buffer **result, qdp_error *err) {
    static const qdp_kernel kernel = QDP_KERNEL(sample, qdp_sample_args);
    qdp_sample_args args = *(const qdp_sample_args *)context;
    args.states = states->data;
    void *out = NULL, *leaves = NULL;
    QDP_TRY(qdp_work_output(work, given, QDP_INT64, (qdp_shape){2, {args.rows, args.shots}}, result,
                            &out, err));
    if (!args.rows || !args.shots) return QDP_OK;
    if (args.numbers) { /* they are on the host so far */
        const void *numbers = NULL;
        QDP_TRY(qdp_work_constants(work, args.numbers, (size_t)args.rows * sizeof(int64_t),
                                   &numbers, err));
        args.numbers = numbers;
    }
    const bit_list leaf = bits_from(args.leaf_bits, args.qubits);
    QDP_TRY(
        qdp_work_scratch(work, (size_t)(args.rows << leaf.count) * sizeof(double), &leaves, err));
    QDP_TRY(qdp_marginals(work, states, leaf.bits, leaf.count, leaves, QDP_FLOAT64, err));
    args.leaves = leaves;
    args.out = out;
    return qdp_work_launch(work, &kernel, &args, err);
}

/* `count` is that of the indices, or -1 if the rows count up from `first_row`. */
static qdp_status sample(qdp_buffer *states, int64_t shots, uint64_t seed, int64_t first_row,
                         const int64_t *indices, int64_t count, const qdp_measure_options *options,
                         qdp_buffer **out, qdp_error *err) {
    qdp_states described;
    QDP_TRY(qdp_states_describe(states, options ? options->order : QDP_ORDER_OF_STATES, &described,
                                err));
    if (shots < 0) return qdp_fail(err, QDP_EINVAL, "the number of shots is negative");
    if (count >= 0 && count != described.rows)
        return qdp_fail(err, QDP_EINVAL,
                        "`indices` must have a number for each of the %" PRId64
                        " rows, not %" PRId64,
                        described.rows, count);
    const qdp_sample_args args = {.dtype = described.dtype,
                                  .rows = described.rows,
                                  .shots = shots,
                                  .first_row = first_row,
                                  .qubits = described.qubits,
                                  .leaf_bits = described.qubits < QDP_LEAF_BITS ? described.qubits
                                                                                : QDP_LEAF_BITS,
                                  .seed = seed,
                                  .numbers = indices};
    return qdp_measure(&described, enqueue_sample, &args, options, out, err);
}

qdp_status qdp_sample(qdp_buffer *states, int64_t shots, uint64_t seed, int64_t first_row,
                      const qdp_measure_options *options, qdp_buffer **out, qdp_error *err) {
    return sample(states, shots, seed, first_row, NULL, -1, options, out, err);
}

qdp_status qdp_sample_indexed(qdp_buffer *states, int64_t shots, uint64_t seed,
                              const int64_t *indices, int64_t count,
                              const qdp_measure_options *options, qdp_buffer **out,
                              qdp_error *err) {
    return sample(states, shots, seed, 0, indices, indices ? qdp_most(0, count) : 0, options, out,
                  err);
}
