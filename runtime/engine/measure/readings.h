/* Turns the probes of a pass into the reading that a GPU runs. */
#pragma once

#include "engine/measure/question.h"
#include "kernels/pauli.h"
#include "kernels/reading.h"

/* The reading that answers a question about whole states, for any kind but a sample. */
qdp_reading_kind qdp_reading_kind_of(const qdp_question *question);
/* `pass` has its probes in host memory. The tables that the reading needs are the work's. */
qdp_status qdp_reading_of_probes(qdp_work *work, const qdp_pauli_args *pass, qdp_reading *out,
                                 qdp_error *err);
/* The probabilities of whole states. */
qdp_reading qdp_reading_of_marginals(const qdp_question *question, int qubits, void *out);
