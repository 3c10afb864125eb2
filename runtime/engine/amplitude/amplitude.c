#include "kernels/amplitude.h"

static size_t scratch_bytes(const qdp_encode_args *args, const qdp_traits *traits) {
#if QDP_WITH_CUDA
    if (traits->gpu) return qdp_cuda_amplitude_scratch(args, traits);
#else
    (void)traits;
#endif
    return qdp_cpu_amplitude_scratch(args);
}

const qdp_family qdp_amplitude_family = {
    .kernel = QDP_KERNEL(amplitude, qdp_encode_args),
    .scratch_bytes = scratch_bytes,
};
