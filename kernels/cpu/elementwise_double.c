/* The CPU's elementwise loops, compiled for double. */
typedef double real;
#include "kernels/cpu/elementwise_loops.h"

void qdp_elementwise_double(const qdp_elementwise_args *args, void *out, const void *a,
                            const void *b, int64_t count) {
    compute(args, out, a, b, count);
}
