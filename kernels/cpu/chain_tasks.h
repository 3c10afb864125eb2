/* The chain's sweeps on the CPU, in each precision. */
#pragma once

#include "kernels/chain_memory.h"

void qdp_chain_overlaps_float(const qdp_chain_overlaps_args *args);
void qdp_chain_overlaps_double(const qdp_chain_overlaps_args *args);
void qdp_chain_script_float(const qdp_chain_script_args *args);
void qdp_chain_script_double(const qdp_chain_script_args *args);
