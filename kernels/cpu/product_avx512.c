#include "kernels/cpu/product_task.h"

#ifdef __x86_64__
#define QDP_NARROW 1
#define QDP_VECTOR_BYTES 64
#include "kernels/cpu/product_states.h"

QDP_TARGET_AVX512 void qdp_product_task_avx512(void *args, int64_t task, int slot) {
    (void)slot;
    write_task_body(args, task);
}
#endif
