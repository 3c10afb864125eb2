// The tables of a chain's sweep on a GPU.
#include "kernels/chain_tables.h"

#include "kernels/cuda/each.cuh"

QDP_CUDA_EACH_WITH(chain_tables, 2)
