// The dense engine on a GPU, where it writes states.
#include "kernels/cuda/dense_launch.cuh"

qdp_status qdp_cuda_dense(const void *arguments, qdp_gpu_queue queue, qdp_error *err) {
    const auto &args = *static_cast<const qdp_encode_args *>(arguments);
    return qdp::dense::run<qdp::dense::Store>(args, {}, queue, err);
}
