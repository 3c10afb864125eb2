/* The steps around a solver on the CPU. */
#include "kernels/solver_checks.h"
#include "kernels/cpu/each.h"

/* Rows that share cache lines stay in one task. */
QDP_CPU_EACH(solver_checks, qdp_least(args->solver.n, 256))
