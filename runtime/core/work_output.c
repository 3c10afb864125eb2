/* Where a kernel writes its result: a new buffer, the caller's `out`, or a temporary output. */
#include <stdlib.h>

#include "core/internal.h"

enum { RESULT_ALIGNMENT = 16 };

qdp_status qdp_check_out(const qdp_buffer *given, const qdp_device *device, qdp_dtype dtype,
                         qdp_shape shape, qdp_error *err) {
    const qdp_layout *layout = &given->layout;
    if (layout->read_only) return qdp_fail(err, QDP_EINVAL, "`out` is read-only");
    if (layout->device == device && layout->dtype == dtype &&
        qdp_shapes_equal(layout->shape, shape))
        return QDP_OK;
    return qdp_fail(err, QDP_EINVAL, "`out` is %s %s on %s, but the result is %s %s on %s",
                    qdp_format_shape(layout->shape).text, qdp_dtype_name(layout->dtype),
                    layout->device->name, qdp_format_shape(shape).text, qdp_dtype_name(dtype),
                    device->name);
}

/* Compares addresses and not allocations, since two imports may be the same memory. */
static bool overlaps_input(const qdp_work *work, const qdp_buffer *buffer) {
    const qdp_region region = qdp_region_of(&buffer->layout);
    for (const qdp_use *claim = work->claims; claim; claim = claim->next)
        if (!claim->write && qdp_regions_overlap(&claim->region, &region)) return true;
    return false;
}

static qdp_status add_temporary_output(qdp_work *work, qdp_buffer *result, void **memory,
                                       qdp_error *err) {
    qdp_temporary_output *output = malloc(sizeof *output);
    if (!output) return qdp_no_host_memory(err);
    const qdp_status status =
        qdp_work_buffer(work, result->layout.dtype, result->layout.shape, &output->temporary, err);
    if (status != QDP_OK) {
        free(output);
        return status;
    }
    output->result = qdp_buffer_retain(result);
    output->next = work->temporary_outputs;
    work->temporary_outputs = output;
    *memory = output->temporary->layout.data;
    return QDP_OK;
}

qdp_status qdp_work_output(qdp_work *work, qdp_buffer *given, qdp_dtype dtype, qdp_shape shape,
                           qdp_meta *meta, qdp_buffer **result, void **memory, qdp_error *err) {
    if (!given) {
        QDP_TRY(qdp_work_buffer(work, dtype, shape, result, err));
        *memory = (*result)->layout.data;
        return meta ? qdp_work_set_meta(work, *result, meta, err) : QDP_OK;
    }
    QDP_TRY(qdp_check_out(given, work->device, dtype, shape, err));
    *memory = given->layout.data;
    if (!qdp_buffer_is_compact(given) || (uintptr_t)*memory % RESULT_ALIGNMENT ||
        overlaps_input(work, given))
        QDP_TRY(add_temporary_output(work, given, memory, err));
    QDP_TRY(qdp_work_write_with_meta(work, given, meta, err));
    *result = qdp_buffer_retain(given);
    return QDP_OK;
}
