/* Linear systems and eigenvalues on the CPU. */
#include "kernels/solver.h"

#include "kernels/cpu/lapack.h"

/* The lengths of the work arrays of dsyevd and zheevd. LAPACK documents the least ones, and the
 * first has room for blocks of 64 columns as well. */
typedef struct {
    int numbers, reals, integers;
} work_lengths;

static work_lengths lengths_for(const qdp_solver_args *args) {
    const int n = args->n;
    if (args->is_complex) return (work_lengths){n * (n + 66) + 1, n * (2 * n + 5) + 1, 5 * n + 3};
    return (work_lengths){n * (2 * n + 70) + 1, 0, 5 * n + 3};
}

static size_t doubles_of(const qdp_solver_args *args, int numbers) {
    return (size_t)numbers << args->is_complex;
}

size_t qdp_cpu_solver_workspace(const qdp_solver_args *args) {
    if (args->b) return 0;
    const work_lengths lengths = lengths_for(args);
    return (doubles_of(args, lengths.numbers) + (size_t)lengths.reals) * sizeof(double) +
           (size_t)lengths.integers * sizeof(int);
}

void qdp_cpu_solver(const void *packed) {
    const qdp_solver_args *args = packed;
    const int *n = &args->n;
    if (args->b) {
        qdp_gesv *gesv = args->is_complex ? qdp_lapack.zgesv : qdp_lapack.dgesv;
        gesv(n, &args->columns, args->a, n, args->pivots, args->b, n, args->info);
        return;
    }
    const work_lengths lengths = lengths_for(args);
    double *numbers = args->workspace, *reals = numbers + doubles_of(args, lengths.numbers);
    void *integers = reals + lengths.reals;
    if (args->is_complex)
        qdp_lapack.zheevd("V", "L", n, args->a, n, args->values, numbers, &lengths.numbers, reals,
                          &lengths.reals, integers, &lengths.integers, args->info, 1, 1);
    else
        qdp_lapack.dsyevd("V", "L", n, args->a, n, args->values, numbers, &lengths.numbers,
                          integers, &lengths.integers, args->info, 1, 1);
}
