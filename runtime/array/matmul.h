/* Matrix products within a work on a GPU. */
#pragma once

#include "core/work.h"
#include "kernels/matmul.h"

/* Gives `args` the workspace that cuBLAS needs. Call it once before the products. */
qdp_status qdp_matmul_begin(qdp_work *work, qdp_matmul_args *args, qdp_error *err);
/* Enqueues the product of `depth` columns of each operand, from these columns on. It sets
 * `args->add`, so that the next product is added to this one. */
qdp_status qdp_matmul_columns(qdp_work *work, qdp_matmul_args *args, int a_first, int b_first,
                              int depth, qdp_error *err);
