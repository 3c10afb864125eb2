#include "kernels/parts.h"

#include "kernels/cuda/each.cuh"

QDP_CUDA_EACH_WITH(add_parts, 4)
