/* Copies and fills on the CPU. */
#include "kernels/copy.h"

#include "base/threads.h"

enum { PIECE = 1 << 16 }; /* elements that a thread takes at a time */

/* Copies `count` elements along the last axis, starting at element `first` of the view. */
static void copy_run(const qdp_copy_args *args, int64_t first, int64_t count) {
    const int last = args->shape.ndim - 1;
    const int64_t to = qdp_offset_of(&args->shape, &args->to, NULL, first);
    const int64_t from = qdp_offset_of(&args->shape, &args->from, args->rows, first);
    const int64_t to_step = args->to.strides[last], from_step = args->from.strides[last];
    if (args->to.dtype == args->from.dtype && to_step == 1 && from_step == 1) {
        const int64_t size = (int64_t)qdp_dtype_size(args->to.dtype);
        memcpy((char *)args->to.data + to * size, (const char *)args->from.data + from * size,
               (size_t)(count * size));
        return;
    }
    for (int64_t i = 0; i < count; i++)
        qdp_copy_element(args, to + i * to_step, from + i * from_step);
}

static void copy_piece(void *context, int64_t piece, int slot) {
    (void)slot;
    const qdp_copy_args *args = context;
    const int ndim = args->shape.ndim;
    const int64_t run = args->rows && ndim == 1 ? 1 : args->shape.dims[ndim - 1];
    const int64_t end = qdp_least(args->count, (piece + 1) * PIECE);
    for (int64_t i = piece * PIECE, count; i < end; i += count) {
        count = qdp_least(run - i % run, end - i);
        copy_run(args, i, count);
    }
}

void qdp_cpu_copy(const void *packed) {
    qdp_copy_args args = *(const qdp_copy_args *)packed;
    qdp_parallel_for((args.count + PIECE - 1) / PIECE, copy_piece, &args);
}

static void fill_piece(void *context, int64_t piece, int slot) {
    (void)slot;
    const qdp_fill_args *args = context;
    const int64_t first = piece * PIECE, count = qdp_least(args->count - first, PIECE);
    if (args->kind != QDP_FILL_VALUE || args->shape.ndim > 1 || args->to.strides[0] != 1) {
        for (int64_t i = 0; i < count; i++) qdp_fill_element(args, first + i);
        return;
    }
    const int64_t size = (int64_t)qdp_dtype_size(args->to.dtype);
    char *start = (char *)args->to.data + first * size;
    qdp_fill_element(args, first);
    for (int64_t done = 1; done < count; done *= 2)
        memcpy(start + done * size, start, (size_t)(qdp_least(done, count - done) * size));
}

void qdp_cpu_fill(const void *packed) {
    qdp_fill_args args = *(const qdp_fill_args *)packed;
    qdp_parallel_for((args.count + PIECE - 1) / PIECE, fill_piece, &args);
}
