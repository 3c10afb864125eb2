/* Chooses between an encoder's states and its chain, and explains what neither can do. */
#pragma once

#include "engine/encoder.h"

extern const char *const qdp_methods[]; /* the names of qdp_method, and then NULL */

/* The encoder that runs the circuit as a chain, or NULL. */
static inline const qdp_encoder *qdp_chain_of(const qdp_encoder *encoder) {
    return encoder->engine == &qdp_chain_engine ? encoder : encoder->chain;
}

/* The time of a chain's overlap, as the length of two states whose inner product takes as long. */
double qdp_chain_cost(const qdp_encoder *chain);
/* Whether QDP_METHOD_AUTO means the chain. That depends on the circuit alone. */
bool qdp_prefers_chain(const qdp_encoder *encoder);

/* Decides whether a call runs on the chain, and refuses a method that the circuit does not allow.
 * `outcome_qubits` counts the qubits whose joint probabilities are wanted, and is otherwise 0. */
qdp_status qdp_choose_method(const qdp_encoder *encoder, qdp_method method, int64_t outcome_qubits,
                             bool *by_chain, qdp_error *err);

/* What a call wants the states for, which decides the advice where they are too large. */
typedef enum {
    QDP_FOR_THEMSELVES,
    QDP_FOR_SAMPLES,
    QDP_FOR_GRADIENTS,
    QDP_FOR_RESULTS
} qdp_purpose;

/* Refuses an encoder if even one of its states is larger than its device's memory. */
qdp_status qdp_check_state_fits(const qdp_encoder *encoder, qdp_purpose purpose, qdp_error *err);
