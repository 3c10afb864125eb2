/* qdp_compute, which makes any of the results that qdp_pullback takes back. */
#include "engine/gradient/backward.h"
#include "engine/gram/tiles.h"
#include "engine/measure/measure.h"

qdp_status qdp_compute(qdp_encoder *encoder, const qdp_result *result,
                       const qdp_encode_options *options, qdp_buffer **out, qdp_error *err) {
    const qdp_encode_options o = options ? *options : (qdp_encode_options){0};
    if (result->gram)
        return qdp_gram_checked_as(encoder, result->x, result->y, result->gram, &o, out, err);
    if (!result->measurement) return qdp_encode(encoder, result->x, &o, out, err);
    return qdp_measure_checked_as(encoder, result->x, result->measurement, QDP_ORDER_OF_STATES, &o,
                                  result->states, out, err);
}

bool qdp_worth_keeping_states(const qdp_encoder *encoder, int64_t rows) {
    const qdp_encoder_config *config = &encoder->config;
    if (!encoder->plan || encoder->engine->summary) return false;
    const double bytes =
        ldexp((double)rows * (double)qdp_dtype_size(config->dtype), config->qubits);
    return rows > 0 && bytes <= qdp_part_budget(config->device);
}
