/* Marginal probabilities of states, and samples drawn from them. */
#include "engine/measure/answers.h"
#include "engine/measure/marginals.h"
#include "kernels/distribution.h"

qdp_status qdp_probabilities_of_states(qdp_work *work, const qdp_states *states,
                                       const qdp_question *question, void *out, qdp_error *err) {
    uint8_t bits[64];
    const int count = (int)question->letter_count;
    for (int k = 0; k < count; k++) bits[k] = (uint8_t)question->letters[k].bit;
    return qdp_marginals(work, states, bits, count, out, question->dtype, err);
}

qdp_status qdp_samples_of_states(qdp_work *work, const qdp_states *states, qdp_draws draws,
                                 void *out, qdp_error *err) {
    static const qdp_kernel kernel = QDP_KERNEL(sample, qdp_sample_args);
    const int leaf_bits = (int)qdp_least(states->qubits, QDP_LEAF_BITS);
    const int count = states->qubits - leaf_bits;
    uint8_t bits[64];
    for (int k = 0; k < count; k++) bits[k] = (uint8_t)(leaf_bits + k);
    void *leaves = NULL;
    QDP_TRY(qdp_work_scratch(work, (size_t)(draws.rows << count) * sizeof(double), &leaves, err));
    QDP_TRY(qdp_marginals(work, states, bits, count, leaves, QDP_FLOAT64, err));
    const qdp_sample_args args = {
        states->data, states->dtype, states->qubits, leaf_bits, leaves, draws, out};
    return qdp_work_launch(work, &kernel, &args, err);
}
