/* What the calls of qdp/array.h share: the dtype and the device of a result, and inputs on it. */
#pragma once

#include "core/elementwise.h"
#include "qdp/array.h"

/* The dtype in which arithmetic on two buffers is done. Either may be NULL. */
qdp_dtype qdp_working_dtype(const qdp_buffer *a, const qdp_buffer *b);
/* The dtype of a real or an imaginary part. */
static inline qdp_dtype qdp_part_dtype(qdp_dtype dtype) {
    return dtype == QDP_COMPLEX64 ? QDP_FLOAT32 : dtype == QDP_COMPLEX128 ? QDP_FLOAT64 : dtype;
}

/* Begins a work where the result belongs. `call` and either buffer may be NULL. */
qdp_status qdp_array_begin(qdp_work *work, const qdp_call *call, const qdp_buffer *a,
                           const qdp_buffer *b, qdp_error *err);
/* Declares the buffer as read, and gives its layout on the work's device, copied there if need be.
 */
qdp_status qdp_array_input(qdp_work *work, qdp_buffer *buffer, qdp_layout *out, qdp_error *err);
/* qdp_work_output for the call's `out`, which gives the compact layout to write. */
qdp_status qdp_array_output(qdp_work *work, const qdp_call *call, qdp_dtype dtype, qdp_shape shape,
                            qdp_buffer **result, qdp_layout *out, qdp_error *err);
/* Compact scratch memory. */
qdp_status qdp_array_scratch(qdp_work *work, qdp_dtype dtype, qdp_shape shape, qdp_layout *out,
                             qdp_error *err);
/* Sets every element of a declared view, whose dtype is a working one. */
qdp_status qdp_array_fill(qdp_work *work, const qdp_layout *view, double value, qdp_error *err);
