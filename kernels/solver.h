/* Linear systems and eigenvalues by LAPACK or cuSOLVER, on compact column-major matrices of float64
 * or complex128. */
#pragma once

#include "kernels/kernel.h"

QDP_BEGIN_C

/* The workspace for the eigenvalues of a larger matrix has more items than an int can count. */
enum { QDP_MOST_SOLVER_ROWS = 32000 };

typedef struct {
    bool is_complex;
    int n, columns;
    void *a; /* [n, n]; it is overwritten, for eigenvalues by the vectors */
    void *b; /* [n, columns], which becomes the solution; NULL for eigenvalues */
    double *values;
    int *pivots; /* n of them */
    int *info;   /* two ints; the first becomes LAPACK's code, which is above 0 if it fails */
    void *workspace;
    size_t workspace_bytes;
} qdp_solver_args;

/* The CPU's kernel needs qdp_lapack_load to have succeeded. */
QDP_DECLARE_KERNEL(solver);

size_t qdp_cpu_solver_workspace(const qdp_solver_args *args);

/* A GPU's library is asked how much workspace it needs by a launch, which answers at once. */
typedef struct {
    qdp_solver_args solver;
    size_t *bytes;
} qdp_solver_workspace_args;
QDP_DECLARE_GPU_KERNEL(solver_workspace);

QDP_END_C
