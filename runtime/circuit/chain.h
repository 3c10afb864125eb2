/* Packs a circuit that lua/qdp/circuit/chain has lowered into the chain engine's program. */
#pragma once

#include "circuit/compile.h"
#include "circuit/list.h"
#include "kernels/chain.h"

typedef enum { QDP_OVERLAP_SWEEP, QDP_MEASURING_SWEEP, QDP_SWEEP_KINDS } qdp_sweep_kind;

/* The arrays hold the records of kernels/chain.h. */
typedef struct {
    int32_t slots, matrix_count;
    double products; /* the complex multiplications of one sweep */
    qdp_extent steps, tables, factors, marks;
} qdp_lowered_sweep;

typedef struct {
    qdp_plan plan; /* its folds belong to no layer, and it has none */
    qdp_lowered_sweep sweeps[QDP_SWEEP_KINDS];
    const int32_t *site_of_bit; /* for each bit of an amplitude's index, its place in the chain */
} qdp_lowered_chain;

qdp_status qdp_compile_chain(const qdp_lowered_chain *chain, qdp_program *out, qdp_error *err);

/* These read a program on the host. `base` is the address of the copy that a kernel will read. */
qdp_sweep qdp_sweep_in(const void *program, qdp_sweep_kind kind, const void *base);
qdp_chain_tables_args qdp_gates_in(const void *program, const void *base); /* and folds */
double qdp_sweep_products(const void *program, qdp_sweep_kind kind);
const qdp_chain_mark *qdp_marks_in(const void *program); /* by site */
const int32_t *qdp_sites_in(const void *program);        /* by bit */
