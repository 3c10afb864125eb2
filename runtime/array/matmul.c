/* Matrix products: their shapes, and views in the form that BLAS takes. */
#include "kernels/matmul.h"

#include <limits.h>

#include "array/inputs.h"
#include "kernels/cpu/lapack.h"

/* A vector is a row on the left of a product, and a column on the right. */
static qdp_layout as_matrix(qdp_layout view, bool on_left) {
    const int64_t length = view.shape.dims[0];
    if (view.shape.ndim == 1)
        qdp_layout_reshape(&view, (qdp_shape){2, {on_left ? 1 : length, on_left ? length : 1}});
    return view;
}

/* The pitch of a matrix whose items lie side by side along `axis`, or else 0. */
static int pitch_along(const qdp_layout *view, int axis) {
    const int64_t *dims = view->shape.dims;
    const int64_t pitch = dims[!axis] == 1 ? dims[axis] : view->strides[!axis];
    const bool dense = dims[axis] == 1 || view->strides[axis] == 1;
    return dense && pitch >= dims[axis] && pitch <= INT_MAX ? (int)pitch : 0;
}

/* BLAS sees a row-major matrix as its transpose. A view that it cannot read is copied. */
static qdp_status transpose_for_blas(qdp_work *work, qdp_layout view, qdp_dtype dtype,
                                     qdp_blas_matrix *out, qdp_error *err) {
    const bool readable = view.dtype == dtype && (uintptr_t)view.data % qdp_dtype_size(dtype) == 0;
    if (!readable || !(pitch_along(&view, 0) || pitch_along(&view, 1))) {
        qdp_layout copy;
        QDP_TRY(qdp_array_scratch(work, dtype, view.shape, &copy, err));
        QDP_TRY(qdp_work_copy(work, &copy, &view, NULL, err));
        view = copy;
    }
    const bool row_major = pitch_along(&view, 1);
    *out = (qdp_blas_matrix){view.data, pitch_along(&view, row_major), !row_major};
    return QDP_OK;
}

static qdp_status enqueue(qdp_work *work, qdp_buffer *a, qdp_buffer *b, qdp_shape shape,
                          const qdp_call *call, qdp_buffer **result, qdp_error *err) {
    static const qdp_kernel kernel = QDP_KERNEL(matmul, qdp_matmul_args);
    if (!qdp_is_gpu(work->device)) QDP_TRY(qdp_lapack_load(err));
    qdp_matmul_args args = {.dtype = qdp_working_dtype(a, b)};
    qdp_layout left, right, out;
    QDP_TRY(qdp_array_input(work, a, &left, err));
    QDP_TRY(qdp_array_input(work, b, &right, err));
    QDP_TRY(qdp_array_output(work, call, args.dtype, shape, result, &out, err));
    if (!qdp_buffer_count(a) || !qdp_buffer_count(b)) return qdp_array_fill(work, &out, 0, err);
    left = as_matrix(left, true), right = as_matrix(right, false);
    /* The result's transpose is the product of the transposes, in the other order. */
    QDP_TRY(transpose_for_blas(work, right, args.dtype, &args.a, err));
    QDP_TRY(transpose_for_blas(work, left, args.dtype, &args.b, err));
    args.m = (int)right.shape.dims[1];
    args.n = (int)left.shape.dims[0];
    args.k = (int)left.shape.dims[1];
    args.c = out.data;
    if (qdp_is_gpu(work->device))
        QDP_TRY(qdp_work_scratch(work, QDP_CUBLAS_WORKSPACE, &args.workspace, err));
    return qdp_work_launch_sized(work, &kernel, &args, (double)args.m * args.n * args.k, err);
}

qdp_status qdp_matmul(qdp_buffer *a, qdp_buffer *b, const qdp_call *call, qdp_buffer **out,
                      qdp_error *err) {
    const qdp_shape left = a->layout.shape, right = b->layout.shape;
    qdp_shape shape = {0, {1}};
    if (left.ndim == 2) shape.dims[shape.ndim++] = left.dims[0];
    if (right.ndim == 2) shape.dims[shape.ndim++] = right.dims[1];
    if (!shape.ndim) shape.ndim = 1;
    const char *fault = NULL;
    if (left.ndim > 2 || right.ndim > 2) fault = "matmul takes matrices and vectors";
    else if (left.dims[left.ndim - 1] != right.dims[0])
        fault = "the first must have as many columns as the second has rows";
    else if (qdp_most(right.dims[0], qdp_most(shape.dims[0], shape.dims[shape.ndim - 1])) > INT_MAX)
        fault = "each size must be below 2^31";
    if (fault)
        return qdp_fail(err, QDP_EINVAL, "cannot multiply shapes %s and %s: %s",
                        qdp_format_shape(left).text, qdp_format_shape(right).text, fault);
    qdp_work work;
    QDP_TRY(qdp_array_begin(&work, call, a, b, err));
    qdp_buffer *result = NULL;
    const qdp_status status = enqueue(&work, a, b, shape, call, &result, err);
    return qdp_work_finish(&work, status, &result, out, err);
}
