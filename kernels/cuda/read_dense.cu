// The dense engine on a GPU, where it reads states in place of writing them.
#include "kernels/cuda/dense_launch.cuh"

qdp_status qdp_cuda_read_dense(const void *arguments, qdp_gpu_queue queue, qdp_error *err) {
    using namespace qdp::dense;
    const auto &args = *static_cast<const qdp_read_rows_args *>(arguments);
    return args.reading.kind == QDP_READ_OVERLAP
               ? run<Overlap>(args.encode, args.reading, queue, err)
               : run<Read>(args.encode, args.reading, queue, err);
}
