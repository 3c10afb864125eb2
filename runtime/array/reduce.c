/* Reductions, as stages that each reduce the longest axis that is left. A long axis is cut into
 * parts, which threads share, and the parts' results are an axis for the next stage. */
#include "kernels/reduce.h"

#include <stdlib.h>

#include "array/inputs.h"
#include "core/loop.h"

/* The views of a stage's loop. An axis is to be reduced if its stride in OUT is 0. */
enum { IN, OUT, POSITION };

typedef struct {
    qdp_work *work;
    qdp_reduce_args args; /* whose walks give only the data and the dtype */
} stage;

static int64_t inner_results(const qdp_loop *kept, int64_t step) {
    if (!kept->axes || llabs(kept->axis[0].strides[IN]) >= llabs(step)) return 1;
    return kept->axis[0].length;
}

static qdp_status launch(const qdp_loop *piece, void *context, qdp_error *err) {
    static const qdp_kernel kernel = QDP_KERNEL(reduce, qdp_reduce_args);
    const stage *own = context;
    qdp_reduce_args args = own->args;
    args.count = (uint32_t)qdp_loop_count(piece);
    args.inner = (uint32_t)inner_results(piece, args.step);
    args.in = qdp_loop_walk(piece, IN, args.in.data, args.in.dtype);
    args.out = qdp_loop_walk(piece, OUT, args.out.data, args.out.dtype);
    args.positions = qdp_loop_walk(piece, POSITION, NULL, QDP_INT64);
    args.first_position = piece->start[POSITION];
    return qdp_work_launch_sized(own->work, &kernel, &args, (double)args.count * args.length, err);
}

/* Reduces axis `at` of the loop, and keeps all the others. */
static qdp_status reduce_axis(stage own, qdp_loop loop, int at, qdp_error *err) {
    const qdp_loop_axis axis = qdp_loop_remove(&loop, at);
    if (!axis.length) return QDP_OK;
    own.args.length = (uint32_t)axis.length;
    own.args.step = axis.strides[IN];
    own.args.position_step = axis.strides[POSITION];
    qdp_loop_simplify(&loop);
    return qdp_loop_pieces(&loop, launch, &own, err);
}

/* How many values of axis `at` one part takes. It depends on the shape alone. */
static int64_t part_length(const qdp_work *work, const qdp_loop *loop, int at) {
    const int64_t length = loop->axis[at].length, inner = at ? loop->axis[0].length : 1;
    if (!qdp_is_gpu(work->device)) return qdp_least(length, qdp_most((1 << 16) / inner, 256));
    /* A block has 256 lanes for up to 64 neighbouring results, or else 8 lanes for each of 32. */
    const int64_t steps = qdp_least(qdp_most(qdp_loop_count(loop) >> 22, 16), 64);
    return qdp_least(length, steps * (inner <= 64 ? 256 / inner : 8));
}

static qdp_status reduce_loop(stage own, qdp_loop loop, qdp_error *err) {
    qdp_loop_simplify(&loop);
    int at = -1, reduced_axes = 0;
    for (int k = 0; k < loop.axes; k++) {
        if (loop.axis[k].strides[OUT]) continue;
        reduced_axes++;
        if (at < 0 || loop.axis[k].length > loop.axis[at].length) at = k;
    }
    if (at < 0) {
        at = 0;
        qdp_loop_insert(&loop, at, (qdp_loop_axis){.length = 1});
    }
    const int64_t part = part_length(own.work, &loop, at);
    const int64_t parts = qdp_parts_of(loop.axis[at].length, part);
    if (parts == 1 && reduced_axes <= 1) return reduce_axis(own, loop, at, err);

    /* The partial results are compact, with the parts in the place of the reduced axis. */
    const bool pairs = own.args.fold == QDP_FOLD_ARGMAX;
    qdp_loop next = {.axes = loop.axes, .start = {[OUT] = loop.start[OUT]}};
    int64_t doubles = pairs ? 2 : 1;
    for (int k = 0; k < loop.axes; k++) {
        const int64_t length = k == at ? parts : loop.axis[k].length;
        next.axis[k] = (qdp_loop_axis){length, {[IN] = doubles, [OUT] = loop.axis[k].strides[OUT]}};
        if (k != at) loop.axis[k].strides[OUT] = doubles;
        doubles *= length;
    }
    qdp_walk partial = {.dtype = QDP_FLOAT64};
    QDP_TRY(qdp_work_scratch(own.work, (size_t)doubles * sizeof(double), &partial.data, err));
    stage first = own;
    first.args.out = partial;
    first.args.divisor = 1;
    first.args.writes_pairs = pairs;
    loop.start[OUT] = 0;
    qdp_loop rest = qdp_loop_split(&loop, at, part);
    loop.axis[at + 1].strides[OUT] = next.axis[at].strides[IN];
    rest.start[OUT] = (parts - 1) * next.axis[at].strides[IN];
    QDP_TRY(reduce_axis(first, loop, at, err));
    QDP_TRY(reduce_axis(first, rest, at, err));
    own.args.in = partial;
    own.args.reads_pairs = pairs;
    return reduce_loop(own, next, err);
}

static const struct {
    const char *name;
    qdp_fold fold;
} reductions[QDP_REDUCE_COUNT] = {
    [QDP_REDUCE_SUM] = {"sum", QDP_FOLD_SUM},
    [QDP_REDUCE_MEAN] = {"mean", QDP_FOLD_SUM},
    [QDP_REDUCE_MIN] = {"min", QDP_FOLD_MIN},
    [QDP_REDUCE_MAX] = {"max", QDP_FOLD_MAX},
    [QDP_REDUCE_ARGMAX] = {"argmax", QDP_FOLD_ARGMAX},
    [QDP_REDUCE_ARGMAX_FROM_1] = {"argmax", QDP_FOLD_ARGMAX},
};

/* A complex sum is the sum of the real and the imaginary parts, as one more axis that is kept. */
static qdp_loop loop_of(const qdp_layout *in, int axis, bool positions) {
    const int64_t parts = qdp_dtype_is_complex(in->dtype) ? 2 : 1;
    qdp_loop loop = {.axes = 1, .axis = {{parts, {[IN] = 1, [OUT] = 1}}}};
    int64_t results = parts, values = 1;
    for (int k = in->shape.ndim - 1; k >= 0; k--) {
        const int64_t length = in->shape.dims[k];
        const bool reduced = axis == QDP_ALL_AXES || axis == k;
        loop.axis[loop.axes++] = (qdp_loop_axis){length,
                                                 {[IN] = in->strides[k] * parts,
                                                  [OUT] = reduced ? 0 : results,
                                                  [POSITION] = reduced && positions ? values : 0}};
        *(reduced ? &values : &results) *= length;
    }
    return loop;
}

static qdp_status enqueue(qdp_work *work, qdp_reduction reduction, qdp_buffer *buffer, int axis,
                          const qdp_call *call, qdp_buffer **result, qdp_error *err) {
    const qdp_shape given = buffer->layout.shape;
    qdp_shape shape = {0, {1}};
    for (int k = 0; k < given.ndim && axis != QDP_ALL_AXES; k++)
        if (k != axis) shape.dims[shape.ndim++] = given.dims[k];
    if (!shape.ndim) shape.ndim = 1;
    const int64_t values = axis == QDP_ALL_AXES ? qdp_buffer_count(buffer) : given.dims[axis];
    if (!values && reduction != QDP_REDUCE_SUM)
        return qdp_fail(err, QDP_EINVAL, "there is no %s of no values: the shape is %s",
                        reductions[reduction].name, qdp_format_shape(given).text);
    const qdp_fold fold = reductions[reduction].fold;
    const qdp_dtype dtype = fold == QDP_FOLD_ARGMAX ? QDP_INT64 : qdp_working_dtype(buffer, NULL);
    qdp_layout in, out;
    QDP_TRY(qdp_array_input(work, buffer, &in, err));
    QDP_TRY(qdp_array_output(work, call, dtype, shape, result, &out, err));
    if (!values) return qdp_array_fill(work, &out, 0, err);
    if (!qdp_buffer_count(buffer)) return QDP_OK;
    const stage own = {work,
                       {.fold = fold,
                        .in = {in.data, qdp_part_dtype(in.dtype)},
                        .out = {out.data, qdp_part_dtype(dtype)},
                        .divisor = reduction == QDP_REDUCE_MEAN ? (double)values : 1}};
    qdp_loop loop = loop_of(&in, axis, fold == QDP_FOLD_ARGMAX);
    loop.start[POSITION] = reduction == QDP_REDUCE_ARGMAX_FROM_1;
    return reduce_loop(own, loop, err);
}

qdp_status qdp_reduce(qdp_reduction reduction, qdp_buffer *buffer, int axis, const qdp_call *call,
                      qdp_buffer **out, qdp_error *err) {
    const qdp_layout *layout = &buffer->layout;
    if ((unsigned)reduction >= QDP_REDUCE_COUNT)
        return qdp_fail(err, QDP_EINVAL, "%d is not a reduction", (int)reduction);
    if (axis < QDP_ALL_AXES || axis >= layout->shape.ndim)
        return qdp_fail(err, QDP_EINVAL, "a buffer of shape %s has no axis %.0f; axes count from 1",
                        qdp_format_shape(layout->shape).text, (double)axis + 1);
    if (qdp_dtype_is_complex(layout->dtype) && reductions[reduction].fold != QDP_FOLD_SUM)
        return qdp_fail(err, QDP_EINVAL,
                        "complex numbers have no order, and so no %s: take their abs or their "
                        "real part first",
                        reductions[reduction].name);
    qdp_work work;
    QDP_TRY(qdp_array_begin(&work, call, buffer, NULL, err));
    qdp_buffer *result = NULL;
    const qdp_status status = enqueue(&work, reduction, buffer, axis, call, &result, err);
    return qdp_work_finish(&work, status, &result, out, err);
}
