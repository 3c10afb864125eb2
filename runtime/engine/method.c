#include "engine/method.h"

#include <inttypes.h>

#include "base/options.h"
#include "engine/chain/chain.h"

const char *const qdp_methods[] = {"auto", "states", "chain", NULL};

/* One product on the chain takes as long as this many between states, which use tensor cores. */
static const double PRODUCT_COST = 8;
/* States must also be made, which takes much of the time unless a set has thousands of rows. The
 * choice of engine may not depend on the rows, so it uses this lower cost, which suits about a
 * thousand of them. */
static const double USUAL_PRODUCT_COST = 3;
/* Short states take less time than a chain's tables, and long ones may not fit in memory. */
enum { LEAST_CHAIN_QUBITS = 13, MOST_STATE_QUBITS = 30 };

double qdp_chain_cost(const qdp_encoder *chain) {
    return PRODUCT_COST * qdp_sweep_products(chain->program->layout.data, QDP_OVERLAP_SWEEP);
}

bool qdp_prefers_chain(const qdp_encoder *encoder) {
    const qdp_encoder *chain = qdp_chain_of(encoder);
    const int qubits = encoder->config.qubits;
    if (!chain || qubits < LEAST_CHAIN_QUBITS) return false;
    const void *program = chain->program->layout.data;
    const double cost = fmax(USUAL_PRODUCT_COST * qdp_sweep_products(program, QDP_OVERLAP_SWEEP),
                             qdp_sweep_products(program, QDP_MEASURING_SWEEP));
    return qubits > MOST_STATE_QUBITS || cost < ldexp(1, qubits);
}

static double state_bytes(const qdp_encoder_config *config) {
    return ldexp((double)qdp_dtype_size(config->dtype), config->qubits);
}

static bool state_fits(const qdp_encoder_config *config) {
    return state_bytes(config) <= (double)config->device->total_bytes;
}

/* The chain takes the outcomes one after another, so many of them are left to the states. If
 * neither engine can give them, the chain is chosen, since its refusal names the limit. */
static bool suits_outcomes(const qdp_encoder *encoder, int64_t outcome_qubits) {
    const int qubits = encoder->config.qubits;
    if (outcome_qubits > QDP_MOST_CHAIN_MARGINAL_QUBITS) return !state_fits(&encoder->config);
    if (!outcome_qubits || qubits > MOST_STATE_QUBITS) return true;
    const int slots = qdp_sweep_of(encoder->chain, QDP_MEASURING_SWEEP, 0).slots;
    return outcome_qubits + qdp_most(slots, outcome_qubits) <= qubits;
}

qdp_status qdp_choose_method(const qdp_encoder *encoder, qdp_method method, int64_t outcome_qubits,
                             bool *by_chain, qdp_error *err) {
    if ((unsigned)method > QDP_METHOD_CHAIN)
        return qdp_fail(err, QDP_EINVAL, "there is no method %d", (int)method);
    *by_chain = method == QDP_METHOD_AUTO
                    ? qdp_prefers_chain(encoder) && suits_outcomes(encoder, outcome_qubits)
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
        return "leave `method` out, so that the chain engine runs, which needs no states";
    default:
        return "the encoder's `gram`, `expectation`, `bloch` and `probabilities` of a few qubits "
               "need no states, and nor does a job's `measure`";
    }
}

/* Fails with the bytes that the states of so many rows need, and with what would work instead. */
static qdp_status refuse_states(const qdp_encoder *encoder, int64_t rows, qdp_purpose purpose,
                                qdp_error *err) {
    const qdp_encoder_config *config = &encoder->config;
    if (!err) return QDP_ENOMEM;
    qdp_out_of_memory(config->device, (double)qdp_most(1, rows) * state_bytes(config), err);
    if (qdp_chain_of(encoder) || (encoder->engine->summary && purpose == QDP_FOR_THEMSELVES))
        qdp_fail(err, QDP_ENOMEM, "%s; %s", err->text, advice_for(purpose));
    else if (encoder->why_no_chain && !state_fits(config))
        qdp_fail(err, QDP_ENOMEM,
                 "%s; use fewer qubits. Nor can the chain engine give results without states: %s",
                 err->text, encoder->why_no_chain);
    if (purpose != QDP_FOR_THEMSELVES)
        return qdp_fail_within(err, QDP_ENOMEM, "one state of %d qubits", config->qubits);
    return qdp_fail_within(err, QDP_ENOMEM, "%" PRId64 " state%s of %d qubits", rows,
                           rows == 1 ? "" : "s", config->qubits);
}

qdp_status qdp_encoder_check_states(const qdp_encoder *encoder, int64_t rows, qdp_error *err) {
    const qdp_encoder_config *config = &encoder->config;
    const double bytes = state_bytes(config) * (double)(rows ? rows : 1);
    if (bytes <= (rows ? (double)config->device->total_bytes : 0x1p62) &&
        encoder->engine != &qdp_chain_engine)
        return QDP_OK;
    return refuse_states(encoder, rows, QDP_FOR_THEMSELVES, err);
}

qdp_status qdp_check_state_fits(const qdp_encoder *encoder, qdp_purpose purpose, qdp_error *err) {
    if (state_fits(&encoder->config)) return QDP_OK;
    return refuse_states(encoder, 1, purpose, err);
}
