/* An encoder as the core sees it. */
#ifndef QDP_ENGINE_ENCODER_H
#define QDP_ENGINE_ENCODER_H

#include "core/buffer.h"
#include "kernels/encode.h"
#include "qdp/encoder.h"

struct qdp_encoder {
    atomic_int references;
    qdp_encoder_config config;
    const qdp_family *family;
    qdp_plan *plan;
    qdp_meta *meta;
    qdp_buffer *program, *device_program; /* NULL for a family with no plan */
    int passes;
};

/* The kernel's arguments, but for those that belong to a call. */
qdp_encode_args qdp_encoder_args(const qdp_encoder *encoder);
size_t qdp_encoder_scratch_bytes(const qdp_encoder *encoder, const qdp_encode_args *args);
/* Refuses data of the wrong width or dtype. `origin` may be NULL. */
qdp_status qdp_encoder_accepts(const qdp_encoder *encoder, const qdp_buffer *data,
                               const char *origin, qdp_error *err);

#endif
