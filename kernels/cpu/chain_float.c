/* The chain's sweeps in float. */
typedef float real;

#include "kernels/cpu/chain_overlaps.h"
#include "kernels/cpu/chain_script.h"

void qdp_chain_overlaps_float(const qdp_chain_overlaps_args *args) { run_overlaps(args); }

void qdp_chain_script_float(const qdp_chain_script_args *args) { run_scripts(args); }
