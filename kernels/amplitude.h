/* The amplitude engine's kernel. It fills a row up with `pad`, and divides it by its L2 norm. */
#pragma once

#include "kernels/encode.h"
#include "kernels/norm.h"

QDP_BEGIN_C

QDP_DECLARE_KERNEL(amplitude);
size_t qdp_cpu_amplitude_scratch(const qdp_encode_args *args);
size_t qdp_cuda_amplitude_scratch(const qdp_encode_args *args, const qdp_traits *traits);

static inline qdp_squares qdp_padding_squares(const qdp_encode_args *args) {
    return qdp_repeated_squares(args->pad, ((int64_t)1 << args->qubits) - args->in.width);
}

QDP_END_C
