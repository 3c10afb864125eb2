/* An encoder: one encoding, at one size, ready to run on one device. Immutable and thread-safe. */
#ifndef QDP_ENCODER_H
#define QDP_ENCODER_H

#include "qdp/buffer.h"
#include "qdp/plan.h"

QDP_BEGIN_API

typedef struct qdp_encoder qdp_encoder;

typedef enum { QDP_AMPLITUDE, QDP_BASIS, QDP_CIRCUIT } qdp_encoder_kind;

typedef struct {
    qdp_device *device;
    qdp_encoder_kind kind;
    int qubits;
    qdp_dtype dtype;       /* QDP_COMPLEX64 or QDP_COMPLEX128 */
    bool keep_bad_rows;    /* bad_rows = "nan": report them through qdp_buffer_bad_rows */
    double pad;            /* QDP_AMPLITUDE */
    const qdp_plan *plan;  /* QDP_CIRCUIT */
    const char *meta;      /* the JSON object that its states carry, or NULL */
    const double *weights; /* where the plan has some: their values, in row-major order */
    qdp_shape weight_shape;
} qdp_encoder_config;

/* Copies the config. A state too large for memory is refused by qdp_encode, not here. */
qdp_status qdp_encoder_create(const qdp_encoder_config *config, qdp_encoder **out, qdp_error *err);
/* An encoder that shares all but its weights with `encoder`, and costs next to nothing. Each call
 * reads the buffer in its stream's order, so the values may change between calls. They are real, of
 * the config's `weight_shape`, and on any device. NULL gives a new reference to `encoder`. Jobs
 * refuse the result, since they could not be resumed. */
qdp_status qdp_encoder_with_weights(qdp_encoder *encoder, qdp_buffer *weights, qdp_encoder **out,
                                    qdp_error *err);
qdp_encoder *qdp_encoder_retain(qdp_encoder *encoder);
void qdp_encoder_release(qdp_encoder *encoder);
/* If a circuit is too wide for states, its config's plan has no layers, and qdp_encoder_create
 * refuses it. */
const qdp_encoder_config *qdp_encoder_get_config(const qdp_encoder *encoder);
/* The name of the engine that serves its measurements and Gram matrices unless a call names a
 * method: "amplitude", "basis", "product", "dense" or "chain". */
const char *qdp_encoder_engine(const qdp_encoder *encoder);
/* How many times an encode writes each state to memory. */
int qdp_encoder_passes(const qdp_encoder *encoder);

/* The sizes are doubles, since one may ask about a batch that could never be allocated. */
typedef struct {
    double input_bytes, output_bytes, scratch_bytes;
} qdp_estimate;
qdp_estimate qdp_encoder_estimate(const qdp_encoder *encoder, int64_t rows, int64_t width,
                                  qdp_dtype input);

/* Refuses states that are larger than all of the device's memory, as qdp_encode would. */
qdp_status qdp_encoder_check_states(const qdp_encoder *encoder, int64_t rows, qdp_error *err);

/* How an encoding of this kind reads a shape: one axis is one row (for basis, an index a row), and
 * axes after the first are flattened. */
void qdp_rows_of(qdp_encoder_kind kind, qdp_shape shape, int64_t *rows, int64_t *width);

typedef struct {
    qdp_call call;
    int64_t first_row;   /* what messages add to a row's number */
    const char *origin;  /* what messages name as the rows' source, or NULL */
    bool unchecked;      /* bad rows are NaN, and nothing reports them */
    bool awaited;        /* only reading the result raises a bad row; synchronizing does not */
    qdp_buffer *scratch; /* at least the estimate's scratch_bytes, in place of the stream's arena */
} qdp_encode_options;

/* Gives [rows, 2^qubits] on the encoder's device, from data of any dtype and strides on any device.
 * A bad row is filled with NaN, and raised where the host first sees the result or anything
 * computed from it. While a stream's owner captures it, the encode is unchecked, needs `out` and
 * `scratch`, and keeps the encoder alive for good. */
qdp_status qdp_encode(qdp_encoder *encoder, qdp_buffer *data, const qdp_encode_options *options,
                      qdp_buffer **out, qdp_error *err);

QDP_END_API
#endif
