/* A work is all that one call does on one stream. Every operation on buffers goes through one, and
 * the work takes care of ordering between streams, lifetimes, graph capture and row errors:
 *
 *     qdp_work work;
 *     QDP_TRY(qdp_work_begin(&work, device, stream, err));
 *     return qdp_work_end(&work, enqueue(&work, ..., err), err);
 *
 * Here `enqueue` declares each buffer before it launches a kernel on it. Works may nest. */
#pragma once

#include "core/buffer.h"
#include "core/row_errors.h"
#include "kernels/kernel.h"

typedef struct qdp_work {
    qdp_device *device;
    qdp_stream *stream; /* the caller's, or one borrowed for this call */
    /* The rest is private. */
    qdp_stream_ref stream_ref;
    bool borrowed;
    bool foreign_capture; /* another library is capturing the stream */
    size_t arena_mark;
    struct qdp_use *claims;
    qdp_check_set *checks;       /* those of the bytes that it reads, and in the end its own */
    qdp_checked_result *results; /* those whose bad rows its kernels may report */
    struct qdp_temporary_output *temporary_outputs;
} qdp_work;

/* `stream` may be NULL. A stream of another device is an error. */
qdp_status qdp_work_begin(qdp_work *work, qdp_device *device, qdp_stream *stream, qdp_error *err);
/* Must follow every successful begin. It takes the status so far and returns the final one. If no
 * stream was given, it waits and raises the row errors of all that the work read or wrote. */
qdp_status qdp_work_end(qdp_work *work, qdp_status status, qdp_error *err);
/* qdp_work_end for a call that gives a buffer: moves *result to *out, or on failure releases it. */
qdp_status qdp_work_finish(qdp_work *work, qdp_status status, qdp_buffer **result, qdp_buffer **out,
                           qdp_error *err);
/* Whether the work is being recorded into a graph instead of run. */
bool qdp_work_is_captured(const qdp_work *work);

/* These declare a view. They order the work after conflicting uses of it, and keep its memory until
 * the work has run. A written view loses its metadata and inherits the row errors of those read. */
qdp_status qdp_work_read(qdp_work *work, qdp_buffer *buffer, qdp_error *err);
qdp_status qdp_work_write(qdp_work *work, qdp_buffer *buffer, qdp_error *err);
/* A new compact buffer, declared as written. */
qdp_status qdp_work_buffer(qdp_work *work, qdp_dtype dtype, qdp_shape shape, qdp_buffer **out,
                           qdp_error *err);

/* Declares `data` as read and gives it as a matrix on the work's device, copied there if need be.
 * Its first axis is the rows, except that with `rows` = 1 all of it is one row. */
qdp_status qdp_work_input(qdp_work *work, qdp_buffer *data, int64_t rows, qdp_rows *out,
                          qdp_error *err);
/* Gives compact memory, aligned to 16 bytes, for a kernel's result. *result gets a reference to the
 * buffer that holds the result once the work ends: `given`, or a new one if that is NULL. The
 * caller releases it if the work fails. Declare inputs first, since `given` may overlap them.
 * The result gets `meta`, which may be NULL. */
qdp_status qdp_work_output(qdp_work *work, qdp_buffer *given, qdp_dtype dtype, qdp_shape shape,
                           qdp_meta *meta, qdp_buffer **result, void **memory, qdp_error *err);
/* Refuses an `out` that cannot take the result. qdp_work_output does this too. */
qdp_status qdp_check_out(const qdp_buffer *given, const qdp_device *device, qdp_dtype dtype,
                         qdp_shape shape, qdp_error *err);
/* Uninitialised device memory for this work alone, aligned to 256 bytes. */
qdp_status qdp_work_scratch(qdp_work *work, size_t bytes, void **out, qdp_error *err);
/* Scratch that holds a copy of `bytes` host bytes, which the caller may free at once. */
qdp_status qdp_work_constants(qdp_work *work, const void *host, size_t bytes, const void **out,
                              qdp_error *err);
/* Gives a kernel a place to report bad rows. Row i of its input becomes row i of `result`,
 * which the work has declared as written. */
qdp_status qdp_work_report(qdp_work *work, qdp_buffer *result, qdp_checked_rows rows,
                           qdp_row_report *out, qdp_error *err);
qdp_status qdp_work_launch(qdp_work *work, const qdp_kernel *kernel, const void *args,
                           qdp_error *err);
/* The same for a kernel of about so many operations. On the CPU, a caller that would wait for a
 * brief one runs it itself. */
qdp_status qdp_work_launch_sized(qdp_work *work, const qdp_kernel *kernel, const void *args,
                                 double operations, qdp_error *err);
/* Launches a copy between two declared views of one shape. With `rows` it gathers those rows. */
qdp_status qdp_work_copy(qdp_work *work, const qdp_layout *to, const qdp_layout *from,
                         const int64_t *rows, qdp_error *err);
/* Copies bytes within the memory that the work's device can reach. */
qdp_status qdp_work_transfer(qdp_work *work, void *to, const void *from, size_t bytes,
                             qdp_error *err);

/* Lends an internal stream for the length of one call. It is an idle one unless many are busy. */
qdp_status qdp_stream_borrow(qdp_device *device, qdp_stream **out, qdp_error *err);
void qdp_stream_give_back(qdp_stream *stream);
