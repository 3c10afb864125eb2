/* The chain's sweeps in double. */
typedef double real;

#include "kernels/cpu/chain_overlaps.h"
#include "kernels/cpu/chain_script.h"

void qdp_chain_overlaps_double(const qdp_chain_overlaps_args *args) { run_overlaps(args); }

void qdp_chain_script_double(const qdp_chain_script_args *args) { run_scripts(args); }
