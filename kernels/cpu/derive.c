/* Derived features on the CPU. */
#include "kernels/derive.h"

#include "base/threads.h"

enum { VALUES_A_TASK = 1 << 12 };

static int64_t rows_a_task(const qdp_derive_args *args) {
    return 1 + VALUES_A_TASK / (args->in.width + args->count);
}

static void derive_part(void *context, int64_t task, int slot) {
    (void)slot;
    const qdp_derive_args *args = context;
    const int64_t rows = rows_a_task(args);
    for (int64_t row = task * rows; row < (task + 1) * rows && row < args->in.rows; row++)
        qdp_derive_row(args, row);
}

void qdp_cpu_derive(const void *untyped) {
    qdp_derive_args args = *(const qdp_derive_args *)untyped;
    const int64_t rows = rows_a_task(&args);
    qdp_parallel_for((args.in.rows + rows - 1) / rows, derive_part, &args);
}
