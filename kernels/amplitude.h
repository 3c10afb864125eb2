/* The amplitude engine's kernel. It fills a row up with `pad`, and divides it by its L2 norm. */
#pragma once

#include "kernels/norm.h"
#include "kernels/reading.h"

QDP_BEGIN_C

QDP_DECLARE_KERNEL(amplitude);
size_t qdp_cpu_amplitude_scratch(const qdp_encode_args *args);
size_t qdp_cuda_amplitude_scratch(const qdp_encode_args *args, const qdp_traits *traits);

static inline qdp_squares qdp_padding_squares(const qdp_encode_args *args) {
    return qdp_repeated_squares(args->pad, ((int64_t)1 << args->qubits) - args->in.width);
}

/* A block that reads states holds a quarter of the most amplitudes, or one state if that is more.
 */
static inline int qdp_amplitude_most_read_bits(qdp_dtype dtype) {
    return dtype == QDP_COMPLEX64 ? QDP_MOST_READING_BITS : QDP_MOST_READING_BITS - 1;
}

static inline int qdp_amplitude_block_bits(const qdp_encode_args *args) {
    const int least = qdp_amplitude_most_read_bits(args->dtype) - 2;
    return args->qubits > least ? args->qubits : least;
}

static inline size_t qdp_amplitude_shared_bytes(const qdp_encode_args *args,
                                                qdp_reading_kind kind) {
    const int block_bits = qdp_amplitude_block_bits(args);
    return (qdp_dtype_size(args->dtype) << block_bits) +
           qdp_sums_bytes(kind, qdp_reading_bits(args->qubits), block_bits,
                          block_bits - QDP_SLICE_BITS, args->dtype);
}

QDP_END_C
