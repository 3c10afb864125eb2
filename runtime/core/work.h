/* One call's work on one stream. Every operation on buffers goes through here, which is where the
 * ordering between streams, lifetimes, graph capture and deferred errors are taken care of:
 *
 *     qdp_work work;
 *     QDP_TRY(qdp_work_begin(&work, device, stream, err));
 *     return qdp_work_end(&work, enqueue(&work, ..., err), err);
 *
 * where `enqueue` declares each buffer before it launches a kernel on it. Work may nest. */
#ifndef QDP_CORE_WORK_H
#define QDP_CORE_WORK_H

#include "core/buffer.h"
#include "kernels/kernel.h"

typedef struct qdp_work {
    qdp_device *device;
    qdp_stream *stream; /* the caller's, or one borrowed for this call */
    /* The rest is private. */
    bool borrowed;
    bool foreign_capture;
    size_t arena_mark;
    struct qdp_use *claims;
    struct qdp_taint *inherited; /* from what it reads */
    struct qdp_taint *reports;   /* its own checks, each over its result */
    struct qdp_temporary_output *temporary_outputs;
} qdp_work;

/* `stream` may be NULL; one of another device is an error. */
qdp_status qdp_work_begin(qdp_work *work, qdp_device *device, qdp_stream *stream, qdp_error *err);
/* Always to be called, with the status so far, and returns the final one. Where no stream was given
 * it waits, and raises a bad row behind what was read or written. */
qdp_status qdp_work_end(qdp_work *work, qdp_status status, qdp_error *err);
/* qdp_work_end for a call that gives a buffer: moves *result to *out, or on failure releases it. */
qdp_status qdp_work_finish(qdp_work *work, qdp_status status, qdp_buffer **result, qdp_buffer **out,
                           qdp_error *err);
/* Whether the work is being recorded into a graph instead of run. */
bool qdp_work_is_captured(const qdp_work *work);

/* Orders the work after conflicting uses of the view, and keeps its memory until the work has run.
 * What is written loses its metadata, and inherits the unseen bad rows of what is read. */
qdp_status qdp_work_read(qdp_work *work, qdp_buffer *buffer, qdp_error *err);
qdp_status qdp_work_write(qdp_work *work, qdp_buffer *buffer, qdp_error *err);
/* Notes that the stream's owner has written the buffer there, as for an import. */
qdp_status qdp_work_produced(qdp_work *work, qdp_buffer *buffer, qdp_error *err);
/* A new compact buffer, declared as written. */
qdp_status qdp_work_buffer(qdp_work *work, qdp_dtype dtype, qdp_shape shape, qdp_buffer **out,
                           qdp_error *err);

/* Declares `data` as read and gives it as a matrix on the work's device, copied there if need be.
 * Its first axis is the rows, unless `rows` is 1 and it is one row. */
qdp_status qdp_work_input(qdp_work *work, qdp_buffer *data, int64_t rows, qdp_rows *out,
                          qdp_error *err);
/* Gives compact memory, aligned to 16 bytes, for a result, and in *result a reference to the buffer
 * that holds it once the work ends: `given`, after checks, or else a new one. The caller releases
 * *result if qdp_work_end fails. Declare the inputs first: `given` may overlap them. */
qdp_status qdp_work_output(qdp_work *work, qdp_buffer *given, qdp_dtype dtype, qdp_shape shape,
                           qdp_buffer **result, void **memory, qdp_error *err);
/* Uninitialised device memory for this work alone, aligned to 256 bytes. */
qdp_status qdp_work_scratch(qdp_work *work, size_t bytes, void **out, qdp_error *err);
/* Scratch that holds a copy of `bytes` host bytes, which the caller may free at once. */
qdp_status qdp_work_constants(qdp_work *work, const void *host, size_t bytes, const void **out,
                              qdp_error *err);
/* Somewhere for a kernel to report the bad ones among the rows that become those of `result`. */
qdp_status qdp_work_report(qdp_work *work, qdp_buffer *result, qdp_check_subject subject,
                           qdp_row_report *out, qdp_error *err);
qdp_status qdp_work_launch(qdp_work *work, const qdp_kernel *kernel, const void *args,
                           qdp_error *err);
/* Copies bytes between memory that the work's device can reach. */
qdp_status qdp_work_transfer(qdp_work *work, void *to, const void *from, size_t bytes,
                             qdp_error *err);

/* Gives a buffer that the work writes its metadata. A captured work does so at each launch too. */
qdp_status qdp_work_set_meta(qdp_work *work, qdp_buffer *buffer, qdp_meta *meta, qdp_error *err);
/* Refuses a given `out` that cannot take the result. */
qdp_status qdp_check_out(const qdp_buffer *given, const qdp_device *device, qdp_dtype dtype,
                         qdp_shape shape, qdp_error *err);

/* Lends an internal stream for the length of one call. */
qdp_status qdp_stream_borrow(qdp_device *device, qdp_stream **out, qdp_error *err);
void qdp_stream_give_back(qdp_stream *stream);

const qdp_traits *qdp_device_traits(const qdp_device *device);

#endif
