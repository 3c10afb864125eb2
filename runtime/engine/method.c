#include "engine/method.h"

#include <inttypes.h>

#include "base/options.h"
#include "engine/chain/chain.h"

const char *const qdp_methods[] = {"auto", "states", "chain", NULL};

/* States are multiplied on tensor cores, which take this many products in the time of a chain's. */
static const double PRODUCT_COST = 8;
/* Short states take less time than a chain's tables, and long ones may not fit in memory. */
enum { LEAST_CHAIN_QUBITS = 12, MOST_STATE_QUBITS = 30 };
/* Each outcome joins two of the chain's vectors, and has this many bits' worth of other work. */
enum { OUTCOME_BITS = 4 };

double qdp_chain_cost(const qdp_encoder *chain) {
    return PRODUCT_COST * qdp_sweep_products(chain->program->layout.data, QDP_OVERLAP_SWEEP);
}

bool qdp_prefers_chain(const qdp_encoder *encoder) {
    const qdp_encoder *chain = qdp_chain_of(encoder);
    const int qubits = encoder->config.qubits;
    if (!chain || qubits < LEAST_CHAIN_QUBITS) return false;
    return qubits > MOST_STATE_QUBITS || qdp_chain_cost(chain) < ldexp(1, qubits);
}

static bool has_few_outcomes(const qdp_encoder *encoder, int64_t outcome_qubits) {
    const int qubits = encoder->config.qubits;
    if (!outcome_qubits || encoder->engine == &qdp_chain_engine) return true;
    const int slots = qdp_sweep_of(encoder->chain, QDP_MEASURING_SWEEP, 0).slots;
    return outcome_qubits <= QDP_MOST_CHAIN_MARGINAL_QUBITS &&
           (qubits > MOST_STATE_QUBITS || outcome_qubits + slots + OUTCOME_BITS <= qubits);
}

qdp_status qdp_choose_method(const qdp_encoder *encoder, qdp_method method, int64_t outcome_qubits,
                             bool *by_chain, qdp_error *err) {
    if ((unsigned)method > QDP_METHOD_CHAIN)
        return qdp_fail(err, QDP_EINVAL, "there is no method %d", (int)method);
    *by_chain = method == QDP_METHOD_AUTO
                    ? qdp_prefers_chain(encoder) && has_few_outcomes(encoder, outcome_qubits)
                    : method == QDP_METHOD_CHAIN && !encoder->engine->summary;
    if (*by_chain && !qdp_chain_of(encoder)) {
        qdp_fail(err, QDP_EINVAL, "the method \"chain\" cannot run this encoding: %s",
                 encoder->why_no_chain ? encoder->why_no_chain
                                       : "it is no circuit of recorded gates on |0...0>");
        return qdp_with_option(err, QDP_EINVAL, "method");
    }
    if (!*by_chain || outcome_qubits <= QDP_MOST_CHAIN_MARGINAL_QUBITS) return QDP_OK;
    return qdp_fail(err, QDP_EINVAL,
                    "the chain engine gives the probabilities of at most %d qubits, not of %" PRId64
                    ": choose a few with `qubits`",
                    QDP_MOST_CHAIN_MARGINAL_QUBITS, outcome_qubits);
}

static const char *advice_for(qdp_purpose purpose) {
    switch (purpose) {
    case QDP_FOR_SAMPLES:
        return "a sample needs the state, but `expectation` and `bloch` take `shots` without it";
    case QDP_FOR_GRADIENTS:
        return "a gradient needs the states, since the chain engine gives only values";
    case QDP_FOR_RESULTS:
        return "leave `method` out, and ask for the probabilities of no more than a few `qubits`";
    default:
        return "the encoder's `gram`, `expectation`, `bloch` and `probabilities` of a few qubits "
               "need no states, and nor does a job's `measure`";
    }
}

static double state_bytes(const qdp_encoder_config *config) {
    return ldexp((double)qdp_dtype_size(config->dtype), config->qubits);
}

qdp_status qdp_refuse_states(const qdp_encoder *encoder, int64_t rows, qdp_purpose purpose,
                             qdp_error *err) {
    const qdp_encoder_config *config = &encoder->config;
    if (!err) return QDP_ENOMEM;
    qdp_out_of_memory(config->device, (double)qdp_most(1, rows) * state_bytes(config), err);
    if (qdp_chain_of(encoder) || (encoder->engine->summary && purpose == QDP_FOR_THEMSELVES))
        qdp_fail(err, QDP_ENOMEM, "%s; %s", err->text, advice_for(purpose));
    else if (encoder->why_no_chain && state_bytes(config) > (double)config->device->total_bytes)
        qdp_fail(err, QDP_ENOMEM, "%s; nor can the chain engine run it: %s", err->text,
                 encoder->why_no_chain);
    if (purpose != QDP_FOR_THEMSELVES)
        return qdp_fail_within(err, QDP_ENOMEM, "one state of %d qubits", config->qubits);
    return qdp_fail_within(err, QDP_ENOMEM, "%" PRId64 " state%s of %d qubits", rows,
                           rows == 1 ? "" : "s", config->qubits);
}

qdp_status qdp_check_state_fits(const qdp_encoder *encoder, qdp_purpose purpose, qdp_error *err) {
    if (state_bytes(&encoder->config) <= (double)encoder->config.device->total_bytes) return QDP_OK;
    return qdp_refuse_states(encoder, 1, purpose, err);
}
