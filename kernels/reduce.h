/* Reduces one strided axis, in double precision. runtime/array/reduce.c builds every reduction from
 * stages of this kernel. */
#pragma once

#include "kernels/walk.h"

QDP_BEGIN_C

typedef enum { QDP_FOLD_SUM, QDP_FOLD_MIN, QDP_FOLD_MAX, QDP_FOLD_ARGMAX } qdp_fold;

typedef struct {
    qdp_fold fold;
    uint32_t count;  /* of results */
    uint32_t length; /* of the reduced axis */
    int64_t step;    /* its stride in `in` */
    /* The number of results in a row whose values lie closer together than `step`, or 1. */
    uint32_t inner;
    qdp_walk in, out; /* `in` is real, and gives the first value of each result */
    double divisor;   /* of a sum */

    /* The rest is for QDP_FOLD_ARGMAX. Value k of result i has the position `first_position` +
     * the offset of i in `positions` + k * `position_step`. */
    qdp_walk positions;
    int64_t first_position, position_step;
    /* Between stages a result is two doubles: the value, and after it its position. */
    bool reads_pairs, writes_pairs;
} qdp_reduce_args;

QDP_DECLARE_KERNEL(reduce);

/* The best value so far, or the sum. */
typedef struct {
    double value, position;
} qdp_folded;

QDP_SHARED void qdp_store_folded(const qdp_reduce_args *args, qdp_fold fold, int64_t at,
                                 qdp_folded result) {
    void *out = args->out.data;
    if (fold == QDP_FOLD_SUM && args->divisor != 1) result.value /= args->divisor;
    if (fold == QDP_FOLD_ARGMAX && args->writes_pairs) ((qdp_folded *)out)[at / 2] = result;
    else if (fold == QDP_FOLD_ARGMAX) ((int64_t *)out)[at] = (int64_t)result.position;
    else if (args->out.dtype == QDP_FLOAT32) ((float *)out)[at] = (float)result.value;
    else ((double *)out)[at] = result.value;
}

QDP_END_C
