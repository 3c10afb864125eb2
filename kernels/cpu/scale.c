/* Scaling columns on the CPU. */
#include "kernels/scale.h"

#include "base/simd.h"
#include "kernels/cpu/each.h"

/* Each sum takes the columns in order, so a row's result does not depend on its batch. */
QDP_INLINE void project_body(const qdp_scale_args *args, int64_t row, double *restrict out) {
    const int64_t columns = args->columns;
    for (int64_t k = 0; k < columns; k++) out[k] = 0;
    for (int64_t i = 0; i < args->in.width; i++) {
        const double x = qdp_scale_input(args, row, i) - args->mean[i];
        const double *restrict axes = args->axes + i * columns;
        for (int64_t k = 0; k < columns; k++) out[k] += x * axes[k];
    }
}
QDP_VECTORISED(project, (const qdp_scale_args *args, int64_t row, double *out), (args, row, out))

static void scale_row(const void *packed, int64_t row) {
    const qdp_scale_args args = *(const qdp_scale_args *)packed;
    double *out = args.out + row * args.columns;
    if (args.axes) project(&args, row, out);
    for (int64_t k = 0; k < args.columns; k++)
        out[k] = qdp_scaled(&args, args.axes ? out[k] : qdp_scale_input(&args, row, k), k);
}

void qdp_cpu_scale(const void *packed) {
    const qdp_scale_args *args = packed;
    qdp_for_each(args->in.rows, args->in.width, scale_row, args);
}
