/* The chain engine's kernels on the CPU. */
#include "kernels/chain_tables.h"
#include "kernels/cpu/chain_tasks.h"
#include "kernels/cpu/each.h"

QDP_CPU_EACH(chain_tables, 256)

void qdp_cpu_chain_overlaps(const void *packed) {
    const qdp_chain_overlaps_args *args = packed;
    (args->sweep.real == QDP_FLOAT32 ? qdp_chain_overlaps_float : qdp_chain_overlaps_double)(args);
}

void qdp_cpu_chain_script(const void *packed) {
    const qdp_chain_script_args *args = packed;
    (args->sweep.real == QDP_FLOAT32 ? qdp_chain_script_float : qdp_chain_script_double)(args);
}
