/* Stores vectors of amplitudes, whose real and imaginary parts alternate, to the output. */
#include "kernels/cpu/product_lanes.h"

typedef struct {
    char *next;
    bool narrows;   /* the amplitudes are computed in double, and stored as complex64 */
    bool streaming; /* the stores bypass the cache */
} writer;

QDP_INLINE writer writer_at(const qdp_encode_args *args, int64_t amplitude) {
    const size_t size = qdp_dtype_size(args->dtype);
    return (writer){(char *)args->out + (size_t)amplitude * size,
                    !QDP_NARROW && args->dtype == QDP_COMPLEX64,
                    qdp_worth_streaming((size_t)(args->in.rows << args->qubits) * size)};
}

/* Writes the first `count` amplitudes of a vector. */
QDP_INLINE void write_vector(writer *out, const lanes *values, size_t count) {
    const narrowed narrow = __builtin_convertvector((wides)*values, narrowed);
    const void *from = out->narrows ? (const void *)&narrow : values;
    const size_t bytes = 2 * count * (out->narrows ? sizeof(float) : sizeof(real));
    if (out->streaming) qdp_stream_copy(out->next, from, bytes);
    else memcpy(out->next, from, bytes);
    out->next += bytes;
}

/* Complex values, and the same values times i. Multiplying them by a + bi is then plain * a +
 * turned * b, which needs no shuffle. */
typedef struct {
    lanes plain, turned;
} interleaved;

#define PARTNER(i, unused) ((i) ^ 1)
#define IF_EVEN(i, value) ((i) % 2 ? 0 : (value))

QDP_INLINE void prepare(const lanes *values, interleaved *out) {
    out->plain = *values;
    const lanes swapped = __builtin_shufflevector(*values, *values, EACH_LANE(PARTNER, 0));
    out->turned = (lanes)((words)swapped ^ (words){EACH_LANE(IF_EVEN, SIGN)});
}
