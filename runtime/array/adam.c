/* The Adam optimiser's step. */
#include "kernels/adam.h"

#include "array/inputs.h"
#include "core/internal.h"

static qdp_status check(const qdp_layout *weights, const qdp_layout *gradient,
                        const qdp_adam_options *options, qdp_error *err) {
    if (weights->dtype != QDP_FLOAT32 && weights->dtype != QDP_FLOAT64)
        return qdp_fail(err, QDP_EINVAL, "Adam needs weights of float32 or float64, not %s",
                        qdp_dtype_name(weights->dtype));
    if (!qdp_shapes_equal(weights->shape, gradient->shape) || qdp_dtype_is_complex(gradient->dtype))
        return qdp_fail(err, QDP_EINVAL,
                        "the gradient must be real and have the weights' shape, %s, not %s %s",
                        qdp_format_shape(weights->shape).text,
                        qdp_format_shape(gradient->shape).text, qdp_dtype_name(gradient->dtype));
    if (!(options->rate >= 0 && options->epsilon > 0 && isfinite(options->rate + options->epsilon)))
        return qdp_fail(err, QDP_EINVAL,
                        "Adam needs a rate of at least 0 and an epsilon above 0, not %g and %g",
                        options->rate, options->epsilon);
    if (!(options->beta1 >= 0 && options->beta1 < 1 && options->beta2 >= 0 && options->beta2 < 1))
        return qdp_fail(err, QDP_EINVAL,
                        "beta1 and beta2 must be at least 0 and below 1, not %g and %g",
                        options->beta1, options->beta2);
    return QDP_OK;
}

static qdp_status enqueue(qdp_work *work, qdp_buffer *weights, qdp_buffer *gradient,
                          qdp_buffer *state, const qdp_adam_options *options, qdp_error *err) {
    static const qdp_kernel kernel = QDP_KERNEL(adam, qdp_adam_args);
    qdp_layout slope;
    QDP_TRY(qdp_array_input(work, gradient, &slope, err));
    const qdp_region read = qdp_region_of(&slope), written = qdp_region_of(&weights->layout);
    if (qdp_regions_overlap(&read, &written)) {
        const qdp_layout given = slope;
        QDP_TRY(qdp_array_scratch(work, QDP_FLOAT64, given.shape, &slope, err));
        QDP_TRY(qdp_work_copy(work, &slope, &given, NULL, err));
    }
    QDP_TRY(qdp_work_read(work, weights, err)); /* so that they keep their row errors */
    QDP_TRY(qdp_work_write(work, weights, err));
    QDP_TRY(qdp_work_write(work, state, err));
    qdp_adam_args args = {qdp_copy_args_of(&weights->layout, &slope, NULL),
                          state->layout.data,
                          options->rate,
                          options->beta1,
                          options->beta2,
                          .epsilon = options->epsilon};
    QDP_TRY(qdp_work_report(work, weights, (qdp_checked_rows){.rows = args.views.count},
                            &args.report, err));
    return qdp_work_launch_sized(work, &kernel, &args, (double)args.views.count, err);
}

qdp_status qdp_adam_step(qdp_buffer *weights, qdp_buffer *gradient, qdp_buffer *state,
                         const qdp_adam_options *options, qdp_stream *stream, qdp_error *err) {
    qdp_device *device = weights->layout.device;
    QDP_TRY(check(&weights->layout, &gradient->layout, options, err));
    const qdp_shape rows = {2, {3, qdp_buffer_count(weights)}};
    if (qdp_check_out(state, device, QDP_FLOAT64, rows, NULL) != QDP_OK ||
        !qdp_buffer_is_compact(state))
        return qdp_fail(err, QDP_EINVAL, "Adam's state must be a compact buffer, %s float64 on %s",
                        qdp_format_shape(rows).text, device->name);
    qdp_work work;
    QDP_TRY(qdp_work_begin(&work, device, stream, err));
    return qdp_work_end(&work, enqueue(&work, weights, gradient, state, options, err), err);
}
