/* The CPU's product-state kernel, compiled for arithmetic in double. */
#define QDP_NARROW 0
#include "kernels/cpu/product_states.h"

QDP_VECTORISED(write_task, (const qdp_encode_args *args, int64_t task), (args, task))

void qdp_product_task_double(void *args, int64_t task, int slot) {
    (void)slot;
    write_task(args, task);
}
