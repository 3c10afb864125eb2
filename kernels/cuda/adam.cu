// Adam on a GPU.
#include "kernels/adam.h"
#include "kernels/cuda/each.cuh"

QDP_CUDA_EACH(adam)
