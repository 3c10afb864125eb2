/* Turns an elementwise operation into launches that go through memory in a good order. */
#include "core/elementwise.h"

#include <stdlib.h>

#include "core/loop.h"

enum { OUT, FIRST_INPUT };

typedef struct {
    qdp_work *work;
    const qdp_elementwise *job;
    const qdp_layout *out;
} launches;

static qdp_status launch(const qdp_loop *piece, void *context, qdp_error *err) {
    static const qdp_kernel kernel = QDP_KERNEL(elementwise, qdp_elementwise_args);
    const launches *all = context;
    const qdp_elementwise *job = all->job;
    qdp_elementwise_args args = {
        .operation = job->operation,
        .dtype = job->dtype,
        .count = (uint32_t)qdp_loop_count(piece),
        .out = qdp_loop_walk(piece, OUT, all->out->data, all->out->dtype),
        .numbers = {job->numbers[0], job->numbers[1]},
        .atol = job->atol,
        .rtol = job->rtol,
    };
    for (int i = 0; i < 2; i++) {
        const qdp_layout *in = job->in[i];
        args.in[i] = qdp_loop_walk(piece, FIRST_INPUT + i, in ? in->data : NULL,
                                   in ? in->dtype : QDP_FLOAT64);
    }
    return qdp_work_launch_sized(all->work, &kernel, &args, args.count, err);
}

/* The axis along which an input is transposed: its values lie closer together along that one than
 * along the result's fastest. It is 0 if there is none. */
static int transposed_axis(const qdp_loop *loop) {
    for (int view = FIRST_INPUT; view < QDP_LOOP_VIEWS; view++) {
        int closest = 0;
        for (int k = 1; k < loop->axes; k++) {
            const int64_t stride = llabs(loop->axis[k].strides[view]);
            if (stride && stride < llabs(loop->axis[closest].strides[view])) closest = k;
        }
        if (closest) return closest;
    }
    return 0;
}

/* Goes through a transposed input in tiles, so that both views use whole cache lines at a time. */
static qdp_status launch_tiled(qdp_loop loop, int across, launches *all, qdp_error *err) {
    const bool gpu = qdp_is_gpu(all->work->device);
    /* A GPU's tile is the 8 KiB that one block takes. Short rows fill such a block as they are. */
    const int64_t width = (gpu ? 128 : 2048) / (int64_t)qdp_dtype_size(all->job->dtype);
    const int64_t height = 64;
    if (gpu && across == 1 && loop.axis[0].length <= 384)
        return qdp_loop_pieces(&loop, launch, all, err);
    qdp_loop_insert(&loop, 1, qdp_loop_remove(&loop, across));
    qdp_loop bands[2] = {loop};
    bands[1] = qdp_loop_split(&bands[0], 1, qdp_least(height, loop.axis[1].length));
    for (int i = 0; i < 2; i++) {
        qdp_loop *tiles = &bands[i];
        /* A low band gets wider tiles, which hold as many items as the others. */
        const int64_t wanted = width * (height / qdp_most(tiles->axis[1].length, 1));
        const qdp_loop rest = qdp_loop_split(tiles, 0, qdp_least(wanted, tiles->axis[0].length));
        qdp_loop_insert(tiles, 1, qdp_loop_remove(tiles, 2));
        QDP_TRY(qdp_loop_pieces(tiles, launch, all, err));
        QDP_TRY(qdp_loop_pieces(&rest, launch, all, err));
    }
    return QDP_OK;
}

qdp_status qdp_work_elementwise(qdp_work *work, const qdp_elementwise *job, const qdp_layout *out,
                                qdp_error *err) {
    enum { FITS_THE_CACHE = 1 << 16 };
    qdp_loop loop = {.axes = out->shape.ndim};
    for (int k = 0; k < loop.axes; k++) {
        const int axis = loop.axes - 1 - k;
        loop.axis[k] = (qdp_loop_axis){out->shape.dims[axis], {out->strides[axis]}};
        for (int i = 0; i < 2; i++) {
            const qdp_layout *in = job->in[i];
            const int own = in ? in->shape.ndim - 1 - k : -1;
            /* NOLINTNEXTLINE(*.ArrayBound): a shape has at most QDP_MAX_DIMS axes */
            if (own >= 0 && in->shape.dims[own] != 1)
                loop.axis[k].strides[FIRST_INPUT + i] = in->strides[own];
        }
    }
    qdp_loop_simplify(&loop);
    launches all = {work, job, out};
    const int across = qdp_loop_count(&loop) > FITS_THE_CACHE ? transposed_axis(&loop) : 0;
    return across ? launch_tiled(loop, across, &all, err)
                  : qdp_loop_pieces(&loop, launch, &all, err);
}
