/* Exact gradients, by an encoder's weights and by its data. */
#ifndef QDP_GRADIENT_H
#define QDP_GRADIENT_H

#include "qdp/measure.h"

QDP_BEGIN_API

/* One of an encoder's results. With neither `measurement` nor `gram`, it is the states of x. */
typedef struct {
    qdp_buffer *x;
    const qdp_measurement *measurement; /* as in qdp_measure_data, but with no shots */
    const qdp_gram_options *gram;       /* as in qdp_gram_with, likewise */
    qdp_buffer *y;                      /* a Gram matrix's second set, or NULL */
    /* NULL, or a compact [rows, 2^qubits] buffer. A measurement leaves its states there, and its
     * pullback reads them and does not make them again. A product encoding ignores it. */
    qdp_buffer *states;
} qdp_result;

/* Whether it pays to keep the states of so many rows for a pullback. It does for an entangled
 * circuit, where they take at most 1 GiB on a GPU or 16 MiB on the CPU. */
bool qdp_worth_keeping_states(const qdp_encoder *encoder, int64_t rows);

/* Makes the result. It is for a caller that treats all kinds alike, or that needs `unchecked` or
 * `awaited`. `options` may be NULL, and only states take its `scratch`. */
qdp_status qdp_compute(qdp_encoder *encoder, const qdp_result *result,
                       const qdp_encode_options *options, qdp_buffer **out, qdp_error *err);

/* Each has the shape of what it is the gradient by, and lies on the encoder's device. It has that
 * buffer's dtype too if that is float32, float64 or complex, and else the result's precision. */
typedef struct {
    qdp_buffer *weights, *x, *y; /* NULL where there is none */
} qdp_gradients;

typedef struct {
    qdp_stream *stream;
    qdp_gradients out; /* written in place of new buffers; a real one may have any float dtype */
    bool skip_weights, skip_x, skip_y;
    /* Gives each row's share of the weights' gradient, as [rows, weights]. Those of y follow x's.
     */
    bool weights_by_row;
    bool unchecked; /* as in qdp_encode_options */
} qdp_pullback_options;

/* Gives the gradients of a loss from its `cotangent`, which is its gradient by the result and has
 * the result's shape. That of states is dL/dRe + i dL/dIm, and so is the gradient of complex data.
 *
 * It takes a bounded part of the rows at a time, and makes their states again unless they were
 * kept. The same input on the same device gives the same bits. A bad row is as in qdp_encode, and
 * makes the weights' gradient NaN. `options` may be NULL. The caller releases each gradient. */
qdp_status qdp_pullback(qdp_encoder *encoder, const qdp_result *result, qdp_buffer *cotangent,
                        const qdp_pullback_options *options, qdp_gradients *out, qdp_error *err);
/* Refuses a result that has no gradient, as qdp_pullback would. */
qdp_status qdp_check_differentiable(const qdp_encoder *encoder, const qdp_result *result,
                                    qdp_error *err);

QDP_END_API
#endif
