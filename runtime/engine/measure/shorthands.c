/* The calls that are short for qdp_measure_states with one kind of measurement. */
#include <stdlib.h>

#include "base/errors.h"
#include "qdp/measure.h"

qdp_status qdp_expectation(qdp_buffer *states, const char *const *words, int count,
                           const qdp_measure_options *options, qdp_buffer **out, qdp_error *err) {
    const size_t room = count > 0 ? (size_t)count : 1;
    qdp_pauli_term *terms = calloc(room, sizeof *terms);
    qdp_pauli_sum *sums = calloc(room, sizeof *sums);
    qdp_status status = terms && sums ? QDP_OK : qdp_no_host_memory(err);
    for (int i = 0; terms && sums && i < count; i++) {
        terms[i] = (qdp_pauli_term){words[i], 1};
        sums[i] = (qdp_pauli_sum){&terms[i], 1};
    }
    const qdp_measurement m = {QDP_EXPECTATION, .sums = sums, .count = count};
    if (status == QDP_OK) status = qdp_measure_states(states, &m, options, out, err);
    free(terms);
    free(sums);
    return status;
}

qdp_status qdp_bloch(qdp_buffer *states, const qdp_measure_options *options, qdp_buffer **out,
                     qdp_error *err) {
    return qdp_measure_states(states, &(qdp_measurement){.kind = QDP_BLOCH}, options, out, err);
}

qdp_status qdp_probabilities(qdp_buffer *states, const int *qubits, int count,
                             const qdp_measure_options *options, qdp_buffer **out, qdp_error *err) {
    const qdp_measurement m = {QDP_PROBABILITIES, .qubits = qubits, .count = count};
    return qdp_measure_states(states, &m, options, out, err);
}

qdp_status qdp_sample(qdp_buffer *states, int64_t shots, uint64_t seed, int64_t first_row,
                      const qdp_measure_options *options, qdp_buffer **out, qdp_error *err) {
    const qdp_measurement m = {QDP_SAMPLE, .shots = shots, .seed = seed, .first_row = first_row};
    return qdp_measure_states(states, &m, options, out, err);
}

qdp_status qdp_sample_indexed(qdp_buffer *states, int64_t shots, uint64_t seed,
                              const int64_t *indices, int64_t count,
                              const qdp_measure_options *options, qdp_buffer **out,
                              qdp_error *err) {
    static const int64_t none[1];
    const qdp_measurement m = {QDP_SAMPLE, .shots = shots, .seed = seed,
                               .indices = indices ? indices : none,
                               .index_count = indices ? count : 0};
    return qdp_measure_states(states, &m, options, out, err);
}
