/* The CPU's product-state kernel, compiled for arithmetic in float. */
#define QDP_NARROW 1
#include "kernels/cpu/product_states.h"

QDP_VECTORISED(write_task, (const qdp_encode_args *args, int64_t task), (args, task))

void qdp_product_task_float(void *args, int64_t task, int slot) {
    (void)slot;
    write_task(args, task);
}
