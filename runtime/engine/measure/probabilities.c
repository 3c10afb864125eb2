/* Marginal probabilities of states, and samples drawn from them. */
#include "engine/encoder.h"
#include "engine/measure/answers.h"
#include "engine/measure/marginals.h"
#include "engine/measure/readings.h"
#include "kernels/distribution.h"

qdp_status qdp_probabilities_of_states(qdp_work *work, const qdp_states *states,
                                       const qdp_question *question, void *out, qdp_error *err) {
    if (states->unwritten) {
        const qdp_reading reading = qdp_reading_of_marginals(question, states->qubits, out);
        return qdp_launch_reading(work, states->encoder, *states->unwritten, &reading, err);
    }
    uint8_t bits[64];
    const int count = (int)question->letter_count;
    for (int k = 0; k < count; k++) bits[k] = (uint8_t)question->letters[k].bit;
    return qdp_marginals(work, states, bits, count, out, question->dtype, err);
}

/* A draw reads one leaf. Short states get more draws for each amplitude, and so smaller leaves. */
static int leaf_bits_of(int qubits) {
    enum { MOST_SHORT_QUBITS = 10 };
    return qubits > MOST_SHORT_QUBITS ? QDP_MOST_LEAF_BITS
                                      : (int)qdp_least(qubits, QDP_BRANCH_BITS);
}

qdp_status qdp_samples_of_states(qdp_work *work, const qdp_states *states, qdp_draws draws,
                                 void *out, qdp_error *err) {
    static const qdp_kernel kernel = QDP_KERNEL(sample, qdp_sample_args);
    qdp_sample_args args = {states->data,   states->dtype,
                            states->qubits, leaf_bits_of(states->qubits),
                            .draws = draws, .out = out};
    int count = states->qubits - args.leaf_bits;
    uint8_t bits[64];
    for (int k = 0; k < count; k++) bits[k] = (uint8_t)(args.leaf_bits + k);
    void *level = NULL;
    QDP_TRY(qdp_work_scratch(work, (size_t)(draws.rows << count) * sizeof(double), &level, err));
    QDP_TRY(qdp_marginals(work, states, bits, count, level, QDP_FLOAT64, err));
    args.levels[0] = level;
    while (count > 0) {
        const int branch = (int)qdp_least(count, QDP_BRANCH_BITS);
        count -= branch;
        QDP_TRY(
            qdp_work_scratch(work, (size_t)(draws.rows << count) * sizeof(double), &level, err));
        QDP_TRY(qdp_sum_parts(work, args.levels[args.root], draws.rows << count, 1 << branch, level,
                              QDP_FLOAT64, err));
        args.levels[++args.root] = level;
    }
    return qdp_work_launch(work, &kernel, &args, err);
}
