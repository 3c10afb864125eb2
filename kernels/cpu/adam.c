/* Adam on the CPU. */
#include "kernels/adam.h"
#include "kernels/cpu/each.h"

QDP_CPU_EACH(adam, 16)
