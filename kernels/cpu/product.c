/* Product states on the CPU: picks the precision, and shares the tasks out among the threads. */
#include "kernels/cpu/product_task.h"

void qdp_cpu_product(const void *arguments) {
    qdp_encode_args args = *(const qdp_encode_args *)arguments;
    const bool narrow = ((const qdp_product_program *)args.program)->narrow;
    qdp_parallel_body *task = narrow ? qdp_product_task_float : qdp_product_task_double;
    const int64_t amplitudes = args.in.rows << args.qubits;
    qdp_parallel_for(((amplitudes - 1) >> QDP_PRODUCT_TASK_BITS) + 1, task, &args);
}
