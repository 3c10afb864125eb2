#include "kernels/floor.h"
#include "core/work.h"
#include "qdp/floor.h"

static const qdp_kernel floor_kernel = QDP_KERNEL(floor, qdp_floor_args);

static bool is_plain(const qdp_buffer *buffer, const qdp_device *device) {
    const qdp_layout *layout = qdp_buffer_layout(buffer);
    return layout->device == device && qdp_buffer_is_compact(buffer) &&
           (uintptr_t)layout->data % QDP_FLOOR_UNIT == 0;
}

static qdp_status enqueue(qdp_work *work, qdp_buffer *in, qdp_buffer *out, qdp_error *err) {
    QDP_TRY(qdp_work_read(work, in, err));
    QDP_TRY(qdp_work_write(work, out, err));
    const qdp_floor_args args = {
        .in = qdp_buffer_layout(in)->data,
        .out = qdp_buffer_layout(out)->data,
        .in_units = (int64_t)(qdp_buffer_nbytes(in) / QDP_FLOOR_UNIT),
        .out_units = (int64_t)(qdp_buffer_nbytes(out) / QDP_FLOOR_UNIT),
    };
    return args.out_units == 0 ? QDP_OK : qdp_work_launch(work, &floor_kernel, &args, err);
}

qdp_status qdp_floor(qdp_buffer *in, qdp_buffer *out, qdp_stream *stream, qdp_error *err) {
    qdp_device *device = qdp_buffer_layout(out)->device;
    if (!is_plain(in, device) || !is_plain(out, device))
        return qdp_fail(err, QDP_EINVAL,
                        "the floor needs two compact buffers on one device, aligned to 16 bytes");
    if (qdp_buffer_layout(out)->read_only)
        return qdp_fail(err, QDP_EINVAL, "the floor's output is read-only");
    qdp_work work;
    QDP_TRY(qdp_work_begin(&work, device, stream, err));
    return qdp_work_end(&work, enqueue(&work, in, out, err), err);
}
