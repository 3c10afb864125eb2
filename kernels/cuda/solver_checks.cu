// The steps around a solver on a GPU.
#include "kernels/cuda/each.cuh"
#include "kernels/solver_checks.h"

QDP_CUDA_EACH(solver_checks)
