/* Vectors of amplitudes as they lie in the output, and the stores that put them there. */
#include "kernels/cpu/product_lanes.h"

typedef enum { CACHED, STREAMED, STREAMED_LINES /* for output aligned to them */ } store_kind;

typedef struct {
    char *next;
    bool narrows; /* doubles become complex64 */
    store_kind kind;
} writer;

LANE_INLINE writer writer_at(const qdp_encode_args *args, int64_t amplitude, bool whole_vectors) {
    const size_t size = qdp_dtype_size(args->dtype);
    writer out = {(char *)args->out + (size_t)amplitude * size,
                  !QDP_NARROW && args->dtype == QDP_COMPLEX64, CACHED};
    const bool whole_lines = whole_vectors && (uintptr_t)out.next % sizeof(lanes) == 0;
    if (qdp_worth_streaming((size_t)(args->in.rows << args->qubits) * size))
        out.kind = whole_lines ? STREAMED_LINES : STREAMED;
    return out;
}

/* Writes the first `count` amplitudes of a vector. */
LANE_INLINE void write_vector(writer *out, const lanes *values, size_t count) {
    const narrowed narrow = __builtin_convertvector((wides)*values, narrowed);
    const void *from = out->narrows ? (const void *)&narrow : values;
    const size_t bytes = 2 * count * (out->narrows ? sizeof(float) : sizeof(real));
    if (out->kind == CACHED) memcpy(out->next, from, bytes);
#if QDP_VECTOR_BYTES == 64 && QDP_STREAMING_STORES
    else if (out->kind == STREAMED_LINES) _mm512_stream_ps((float *)out->next, *values);
#endif
    else qdp_stream_copy(out->next, from, bytes);
    out->next += bytes;
}

/* Interleaved values, and the same times i: a product with those is two real multiplies. */
typedef struct {
    lanes plain, turned;
} interleaved;

#define PARTNER(i, unused) ((i) ^ 1)
#define IF_EVEN(i, value) ((i) % 2 ? 0 : (value))

LANE_INLINE void prepare(const lanes *values, interleaved *out) {
    out->plain = *values;
    const lanes swapped = __builtin_shufflevector(*values, *values, EACH_LANE(PARTNER, 0));
    out->turned = (lanes)((words)swapped ^ (words){EACH_LANE(IF_EVEN, SIGN)});
}
