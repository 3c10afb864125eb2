/* Compiles plans into the programs that the kernels interpret. */
#pragma once

#include "circuit/schedule.h"
#include "kernels/kernel.h"

/* A program is one block that holds no pointers, so that it can be copied to a device. */
typedef struct {
    void *bytes; /* from malloc */
    size_t size;
    int passes; /* how many times each state is written to memory */
} qdp_program;

/* The values that angles may read: the features, the weights and the derived features. */
static inline int64_t qdp_plan_columns(const qdp_plan *plan) {
    return (int64_t)plan->width + plan->weight_count + plan->derived_count;
}

/* The values in a row of data. */
static inline int32_t qdp_plan_row_width(const qdp_plan *plan) {
    return plan->amplitudes ? plan->amplitudes : plan->width;
}

/* The columns of the rows that the state starts from. */
static inline qdp_rows qdp_plan_loaded_columns(const qdp_plan *plan, qdp_rows in) {
    in.data = (const char *)in.data +
              plan->others_before * in.column_stride * (int64_t)qdp_dtype_size(in.dtype);
    in.width -= plan->others_before + plan->others_after;
    return in;
}

/* Whether some angle depends on the row. */
bool qdp_plan_reads_features(const qdp_plan *plan);

/* The size of the block that qdp_plan_copy makes. */
size_t qdp_plan_bytes(const qdp_plan *plan);
/* Such a plan, with its arrays in a copy of the block that starts at `block`. */
qdp_plan qdp_plan_moved(const qdp_plan *plan, const void *block);

/* Compiles a plan of one layer, in the format of kernels/product.h. */
qdp_status qdp_compile_product(const qdp_plan *plan, qdp_dtype dtype, qdp_program *out,
                               qdp_error *err);
/* Compiles any plan that fits a mask, in the format of kernels/dense.h. */
qdp_status qdp_compile_dense(const qdp_plan *plan, qdp_dense_start start, qdp_dense_end end,
                             qdp_dtype dtype, const qdp_traits *traits, qdp_program *out,
                             qdp_error *err);
