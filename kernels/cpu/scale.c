/* Scaling columns on the CPU. */
#include "kernels/scale.h"

#include "base/threads.h"

enum { ELEMENTS_A_TASK = 1 << 15 };

static void scale_part(void *context, int64_t task, int slot) {
    (void)slot;
    const qdp_scale_args args = *(const qdp_scale_args *)context;
    const int64_t first = task * ELEMENTS_A_TASK, left = args.in.rows * args.in.width - first;
    int64_t row = first / args.in.width, column = first % args.in.width;
    for (int64_t i = 0; i < left && i < ELEMENTS_A_TASK; i++) {
        qdp_scale_element(&args, row, column);
        if (++column < args.in.width) continue;
        column = 0;
        row++;
    }
}

void qdp_cpu_scale(const void *untyped) {
    qdp_scale_args args = *(const qdp_scale_args *)untyped;
    const int64_t elements = args.in.rows * args.in.width;
    qdp_parallel_for((elements + ELEMENTS_A_TASK - 1) / ELEMENTS_A_TASK, scale_part, &args);
}
