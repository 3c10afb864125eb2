/* The CPU's elementwise loops, compiled for float. */
typedef float real;
#include "kernels/cpu/elementwise_loops.h"

void qdp_elementwise_float(const qdp_elementwise_args *args, void *out, const void *a,
                           const void *b, int64_t count) {
    compute(args, out, a, b, count);
}
