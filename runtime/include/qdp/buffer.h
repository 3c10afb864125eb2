/* Buffers: strided views of memory that order their own use between streams. */
#ifndef QDP_BUFFER_H
#define QDP_BUFFER_H

#include "qdp/device.h"

QDP_BEGIN_API

typedef struct qdp_buffer qdp_buffer;

typedef struct {
    qdp_device *device;
    void *data; /* the first element; call qdp_buffer_wait before the host touches it */
    qdp_dtype dtype;
    qdp_shape shape;
    int64_t strides[QDP_MAX_DIMS]; /* in elements, of any sign */
    bool pinned;                   /* page-locked host memory */
    bool read_only;
} qdp_layout;

/* The options of a call that gives a buffer. A NULL pointer means all defaults. */
typedef struct {
    qdp_stream *stream;
    qdp_buffer *out; /* written in place of a new buffer; the result is a new reference to it */
} qdp_call;

/* Uninitialised and compact. `pinned` is for the CPU, and is plain memory where there is no GPU. */
qdp_status qdp_buffer_empty(qdp_device *device, qdp_dtype dtype, qdp_shape shape, bool pinned,
                            qdp_stream *stream, qdp_buffer **out, qdp_error *err);
/* Borrows memory that is ready on `stream` (NULL: ready now). `release`, if not NULL, is called
 * exactly once, on failure too: after qdp's work on the memory has ended, from inside a qdp call,
 * never on one of qdp's own threads and with no lock held. */
qdp_status qdp_buffer_wrap(const qdp_layout *layout, void (*release)(void *), void *owner,
                           qdp_stream *stream, qdp_buffer **out, qdp_error *err);
qdp_buffer *qdp_buffer_retain(qdp_buffer *buffer);
/* Never waits. The memory is reused once its last view is gone and its last use has run. */
void qdp_buffer_release(qdp_buffer *buffer);

const qdp_layout *qdp_buffer_layout(const qdp_buffer *buffer);
int64_t qdp_buffer_count(const qdp_buffer *buffer); /* elements */
size_t qdp_buffer_nbytes(const qdp_buffer *buffer);
bool qdp_buffer_is_compact(const qdp_buffer *buffer);
/* A number that changes whenever qdp is given a write to the buffer's memory, through any view. */
uint64_t qdp_buffer_version(const qdp_buffer *buffer);
/* A shape for messages, such as "[3, 4]". */
typedef struct {
    char text[QDP_MAX_DIMS * 22 + 2];
} qdp_shape_text;
qdp_shape_text qdp_format_shape(qdp_shape shape);

/* A JSON object that says what the buffer holds (for states: the encoder's spec, with "qubits" and
 * "order"), or NULL. Valid until the buffer is released or its rows get other metadata. It belongs
 * to whole rows of memory and follows them through copies. A view has it if all of its rows have
 * the same, whichever views they were written through. */
const char *qdp_buffer_meta(const qdp_buffer *buffer);
qdp_status qdp_buffer_set_meta(qdp_buffer *buffer, const char *json, qdp_error *err);

/* Views share memory with their parent and keep it alive. Columns are the second axis. */
qdp_status qdp_buffer_rows(qdp_buffer *buffer, int64_t first, int64_t count, qdp_buffer **out,
                           qdp_error *err);
qdp_status qdp_buffer_columns(qdp_buffer *buffer, int64_t first, int64_t count, qdp_buffer **out,
                              qdp_error *err);
/* One size may be -1. Fails where the strides allow no view of that shape. */
qdp_status qdp_buffer_reshape(qdp_buffer *buffer, qdp_shape shape, qdp_buffer **out,
                              qdp_error *err);
/* Reverses the order of the axes. */
qdp_status qdp_buffer_transpose(qdp_buffer *buffer, qdp_buffer **out, qdp_error *err);
/* The real or the imaginary parts. A real buffer has no imaginary parts to view, and is refused. */
qdp_status qdp_buffer_real(qdp_buffer *buffer, qdp_buffer **out, qdp_error *err);
qdp_status qdp_buffer_imag(qdp_buffer *buffer, qdp_buffer **out, qdp_error *err);

/* Waits for all pending work on the view, then raises the oldest unseen bad row that it was
 * computed from. */
qdp_status qdp_buffer_wait(qdp_buffer *buffer, qdp_error *err);
/* Copies the values, compact, into `nbytes` of host memory. It waits for pending writes, and raises
 * a bad row as qdp_buffer_wait does. */
qdp_status qdp_buffer_read(qdp_buffer *buffer, void *host, qdp_error *err);
/* After an encode with bad_rows = "nan": waits, and lists the view's rows that it filled with NaN,
 * in order, except those overwritten since. The caller frees *rows, which is NULL when there are
 * none. */
qdp_status qdp_buffer_bad_rows(qdp_buffer *buffer, int64_t **rows, int64_t *count, qdp_error *err);

/* Copies between any devices, strides and dtypes; `from` is broadcast to the shape of `to`, and the
 * views may overlap. Complex to real is refused. Between a GPU and pageable memory the call blocks
 * until the host's side is done. */
qdp_status qdp_buffer_copy(qdp_buffer *to, qdp_buffer *from, qdp_stream *stream, qdp_error *err);
/* Always makes a compact copy. A download on a stream goes to pinned memory and does not block. */
qdp_status qdp_buffer_to(qdp_buffer *buffer, qdp_device *device, qdp_dtype dtype,
                         const qdp_call *call, qdp_buffer **out, qdp_error *err);
/* The listed rows, in the order given; they may repeat. */
qdp_status qdp_buffer_take(qdp_buffer *buffer, const int64_t *rows, int64_t count,
                           const qdp_call *call, qdp_buffer **out, qdp_error *err);
/* Joins rows, on the first part's device. The parts must agree in dtype and in the other axes. */
qdp_status qdp_buffer_concat(qdp_buffer *const *parts, int count, const qdp_call *call,
                             qdp_buffer **out, qdp_error *err);
/* The same along any axis. */
qdp_status qdp_buffer_concat_along(qdp_buffer *const *parts, int count, int axis,
                                   const qdp_call *call, qdp_buffer **out, qdp_error *err);
qdp_status qdp_buffer_fill(qdp_buffer *buffer, double real, double imag, qdp_stream *stream,
                           qdp_error *err);
/* Uniform in [low, high). A value depends on the seed and its position alone, not on the device. */
qdp_status qdp_buffer_random(qdp_buffer *buffer, uint64_t seed, double low, double high,
                             qdp_stream *stream, qdp_error *err);
/* Standard normal values of a floating dtype, and so is each part of a complex one. They agree
 * between devices to within rounding. */
qdp_status qdp_buffer_normal(qdp_buffer *buffer, uint64_t seed, qdp_stream *stream, qdp_error *err);

QDP_END_API
#endif
