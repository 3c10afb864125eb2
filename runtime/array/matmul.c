#include "array/matmul.h"

qdp_status qdp_matmul_begin(qdp_work *work, qdp_matmul_args *args, qdp_error *err) {
    return qdp_work_scratch(work, QDP_MATMUL_WORKSPACE, &args->workspace, err);
}

qdp_status qdp_matmul_columns(qdp_work *work, qdp_matmul_args *args, int a_first, int b_first,
                              int depth, qdp_error *err) {
    static const qdp_kernel kernel = QDP_GPU_KERNEL(matmul, qdp_matmul_args);
    const size_t size = qdp_dtype_size(args->dtype);
    qdp_matmul_args part = *args;
    part.a = (const char *)args->a + (size_t)a_first * size;
    part.b = (const char *)args->b + (size_t)b_first * size;
    part.depth = depth;
    args->add = true;
    return qdp_work_launch(work, &kernel, &part, err);
}
