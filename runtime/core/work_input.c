/* A work's input, as the matrix that kernels take. */
#include "core/work.h"

qdp_status qdp_work_input(qdp_work *work, qdp_buffer *data, int64_t rows, qdp_rows *out,
                          qdp_error *err) {
    int64_t width = rows == 1 ? data->layout.shape.dims[0] : 1;
    for (int axis = 1; axis < data->layout.shape.ndim; axis++)
        width *= data->layout.shape.dims[axis];
    const qdp_shape matrix = {2, {rows, width}};
    qdp_layout layout = data->layout;
    if (layout.device == work->device && qdp_layout_reshape(&layout, matrix)) {
        QDP_TRY(qdp_work_read(work, data, err));
    } else {
        qdp_buffer *copy = NULL;
        QDP_TRY(qdp_buffer_to(data, work->device, layout.dtype, &(qdp_call){work->stream, NULL},
                              &copy, err));
        layout = copy->layout;
        qdp_layout_reshape(&layout, matrix);
        const qdp_status status = qdp_work_read(work, copy, err);
        qdp_buffer_release(copy);
        QDP_TRY(status);
    }
    /* Kernels pick fast paths by the strides, so an axis of one element gets a compact stride. */
    *out = (qdp_rows){layout.data,
                      rows,
                      width,
                      rows > 1 ? layout.strides[0] : width,
                      width > 1 ? layout.strides[1] : 1,
                      layout.dtype};
    return QDP_OK;
}
