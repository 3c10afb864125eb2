/* Adds up partial sums in a tree, whose order depends on their number alone. */
#pragma once

#include "kernels/kernel.h"

QDP_BEGIN_C

enum { QDP_PARTS_A_SUM = 64 };

/* One level of the tree. */
typedef struct {
    const void *parts; /* [rows, count, width] */
    qdp_dtype dtype;   /* float32 or float64 */
    int64_t rows, count, width;
    void *out; /* [rows, count / QDP_PARTS_A_SUM rounded up, pitch] */
    qdp_dtype out_dtype;
    int64_t pitch;
    const int32_t *places; /* NULL, or each sum's column in `out`, where -1 drops it */
} qdp_add_parts_args;

QDP_DECLARE_KERNEL(add_parts);

QDP_SHARED int64_t qdp_sums_of_parts(int64_t count) { return qdp_parts_of(count, QDP_PARTS_A_SUM); }

QDP_SHARED int64_t qdp_add_parts_items(const qdp_add_parts_args *args) {
    return args->rows * qdp_sums_of_parts(args->count) * args->width;
}

/* Loads 16 values before it adds them, so that a GPU waits for memory once for all of them. */
#define QDP_ADD_IN_ORDER(sum, from, stride, count)                                                 \
    do {                                                                                           \
        int i = 0;                                                                                 \
        for (; i + 16 <= (count); i += 16) {                                                       \
            double values[16];                                                                     \
            QDP_UNROLL_LOOP                                                                        \
            for (int j = 0; j < 16; j++) values[j] = (from)[(i + j) * (stride)];                   \
            QDP_UNROLL_LOOP                                                                        \
            for (int j = 0; j < 16; j++) (sum) += values[j];                                       \
        }                                                                                          \
        for (; i < (count); i++) (sum) += (from)[i * (stride)];                                    \
    } while (0)

/* Adds up column k of a row's parts, from part `group` * QDP_PARTS_A_SUM on. */
QDP_SHARED void qdp_add_some_parts(const qdp_add_parts_args *args, int64_t row, int64_t group,
                                   int64_t k) {
    const int64_t column = args->places ? args->places[k] : k, first = group * QDP_PARTS_A_SUM;
    if (column < 0) return;
    const int64_t at = (row * args->count + first) * args->width + k;
    const int count = (int)(args->count - first < QDP_PARTS_A_SUM ? args->count - first
                                                                  : (int64_t)QDP_PARTS_A_SUM);
    double sum = 0;
    if (args->dtype == QDP_FLOAT32)
        QDP_ADD_IN_ORDER(sum, (const float *)args->parts + at, args->width, count);
    else QDP_ADD_IN_ORDER(sum, (const double *)args->parts + at, args->width, count);
    const int64_t line = row * qdp_sums_of_parts(args->count) + group;
    qdp_store(args->out, args->out_dtype, line * args->pitch + column, sum, 0);
}

QDP_SHARED void qdp_add_parts_item(const qdp_add_parts_args *args, int64_t item) {
    const int64_t line = item / args->width, groups = qdp_sums_of_parts(args->count);
    qdp_add_some_parts(args, line / groups, line % groups, item % args->width);
}

QDP_END_C
