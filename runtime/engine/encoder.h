/* The inside of an encoder. */
#pragma once

#include "circuit/chain.h"
#include "core/buffer.h"
#include "engine/engine.h"

/* A program in host memory, and on the encoder's device. On the CPU the two are one buffer. */
typedef struct {
    qdp_buffer *host, *device;
} qdp_held_program;

typedef enum {
    QDP_PLAN_PROGRAM,
    QDP_CHAIN_RULE_PROGRAM,
    QDP_UNDO_PROGRAM,
    QDP_GRADIENT_PROGRAMS
} qdp_gradient_program;

struct qdp_encoder {
    atomic_int references;
    qdp_encoder_config config;
    const qdp_engine *engine;
    qdp_qubit_order order; /* as its metadata says */
    qdp_plan *plan;
    qdp_meta *meta, *meta_without_weights;
    qdp_buffer *program, *device_program; /* NULL where the engine compiles nothing */
    /* On the device, the plan's derived features and then its ops; NULL if it has none. */
    qdp_buffer *derivation;
    int passes;
    qdp_encoder *chain; /* the same circuit on the chain engine, or NULL */
    char *why_no_chain; /* for messages, or NULL */
    /* Both are NULL if it has no weights. The config's are float64, in buffers of bytes. */
    qdp_buffer *weights, *host_weights;
    /* With the weights of one call, it borrows all else from this encoder, and holds a reference.
     */
    qdp_encoder *base;
    qdp_held_program *_Atomic gradient_programs[QDP_GRADIENT_PROGRAMS]; /* made on first use */
};

/* qdp_encoder_create for a recorded circuit. Either of the next two arguments may be NULL. With a
 * chain and no plan, the encoder makes no states. */
qdp_status qdp_encoder_create_with_chain(const qdp_encoder_config *config,
                                         const qdp_lowered_chain *chain, const char *why_no_chain,
                                         qdp_encoder **out, qdp_error *err);
/* Gives the bytes of an internal host buffer on the encoder's device. The caller releases *out,
 * even after a failure. */
qdp_status qdp_encoder_upload(const qdp_encoder *encoder, qdp_buffer *host, qdp_buffer **out,
                              qdp_error *err);
/* Copies a program into buffers, so that it outlives the encoder for as long as work needs it. The
 * caller releases them, even after a failure. */
qdp_status qdp_encoder_hold(const qdp_encoder *encoder, const qdp_program *program,
                            qdp_buffer **host, qdp_buffer **device, qdp_error *err);
void qdp_held_program_free(qdp_held_program *held);
/* Those of the kernel's arguments that are the same for every call. */
qdp_encode_args qdp_encoder_args(const qdp_encoder *encoder);
/* The scratch of an encode: that of the derived features, and then the engine's. */
size_t qdp_encoder_scratch_bytes(const qdp_encoder *encoder, const qdp_encode_args *args);
/* Enqueues the encode of args.in into args.out, which the work has declared. With NULL for
 * `scratch` the work supplies it. */
qdp_status qdp_launch_encode(qdp_work *work, const qdp_encoder *encoder, qdp_encode_args args,
                             qdp_buffer *scratch, qdp_error *err);
/* The same for rows that qdp_extend_rows has extended already. */
qdp_status qdp_launch_extended_encode(qdp_work *work, const qdp_encoder *encoder,
                                      qdp_encode_args args, const qdp_rows *extended,
                                      qdp_error *err);
/* Enqueues a reading of the states of args.in, for an engine whose `can_read` allows it. */
qdp_status qdp_launch_reading(qdp_work *work, const qdp_encoder *encoder, qdp_encode_args args,
                              const qdp_reading *reading, qdp_error *err);
/* Refuses data of the wrong width or dtype. `origin` may be NULL. */
qdp_status qdp_encoder_accepts(const qdp_encoder *encoder, const qdp_buffer *data,
                               const char *origin, qdp_error *err);
/* Gives a kernel somewhere to report the bad ones among `rows` rows, unless the options ask for no
 * check. The error follows `result`. */
qdp_status qdp_report_bad_rows(qdp_work *work, qdp_buffer *result, int64_t rows, bool keep_bad_rows,
                               const qdp_encode_options *options, qdp_row_report *out,
                               qdp_error *err);
