/* The names of the operations that qdp/array.h applies to buffers. */
#ifndef QDP_OPERATIONS_H
#define QDP_OPERATIONS_H

typedef enum {
    /* These take two values. */
    QDP_MATH_ADD,
    QDP_MATH_SUB,
    QDP_MATH_MUL,
    QDP_MATH_DIV,
    QDP_MATH_POW,
    /* These take one. */
    QDP_MATH_NEG,
    QDP_MATH_CONJ,
    QDP_MATH_ABS,
    QDP_MATH_SQRT,
    QDP_MATH_EXP,
    QDP_MATH_LOG,
    QDP_MATH_SIN,
    QDP_MATH_COS,
    QDP_MATH_TAN,
    QDP_MATH_ASIN,
    QDP_MATH_ACOS,
    QDP_MATH_ATAN,
    QDP_MATH_TANH,
    QDP_MATH_COUNT
} qdp_operation;

typedef enum {
    QDP_REDUCE_SUM,
    QDP_REDUCE_MEAN,
    QDP_REDUCE_MIN,
    QDP_REDUCE_MAX,
    QDP_REDUCE_ARGMAX,        /* positions count from 0 */
    QDP_REDUCE_ARGMAX_FROM_1, /* positions count from 1, as in Lua */
    QDP_REDUCE_COUNT
} qdp_reduction;

#endif
