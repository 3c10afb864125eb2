#include "engine/gradient/programs.h"

#include <stdlib.h>

static qdp_status compile(const qdp_encoder *encoder, qdp_gradient_program which, qdp_program *out,
                          qdp_error *err) {
    const qdp_encoder_config *config = &encoder->config;
    if (which == QDP_CHAIN_RULE_PROGRAM) return qdp_compile_chain_rule(encoder->plan, out, err);
    if (which == QDP_UNDO_PROGRAM)
        return qdp_compile_undo(encoder->plan, config->dtype, qdp_device_traits(config->device),
                                out, err);
    *out = (qdp_program){.size = qdp_plan_bytes(encoder->plan)};
    out->bytes = malloc(out->size);
    if (!out->bytes) return qdp_no_host_memory(err);
    memcpy(out->bytes, encoder->plan, out->size);
    return QDP_OK;
}

/* Two threads may both compile it. The first to finish wins. */
static qdp_status make(qdp_encoder *encoder, qdp_gradient_program which, qdp_error *err) {
    qdp_program program = {0};
    QDP_TRY(compile(encoder, which, &program, err));
    qdp_held_program *held = calloc(1, sizeof *held), *none = NULL;
    const qdp_status status =
        held ? qdp_encoder_hold(encoder, &program, &held->host, &held->device, err)
             : qdp_no_host_memory(err);
    free(program.bytes);
    if (status != QDP_OK ||
        !atomic_compare_exchange_strong(&encoder->gradient_programs[which], &none, held))
        qdp_held_program_free(held);
    return status;
}

qdp_status qdp_read_program(qdp_work *work, qdp_encoder *encoder, qdp_gradient_program which,
                            qdp_program_view *out, qdp_error *err) {
    if (encoder->base) encoder = encoder->base;
    if (!encoder->gradient_programs[which]) QDP_TRY(make(encoder, which, err));
    const qdp_held_program *held = encoder->gradient_programs[which];
    *out = (qdp_program_view){held->host->layout.data, held->device->layout.data};
    return qdp_work_read(work, held->device, err);
}
