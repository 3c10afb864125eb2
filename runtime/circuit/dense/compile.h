/* The layers family: its two compilers and its two kernels. */
#ifndef QDP_CIRCUIT_DENSE_COMPILE_H
#define QDP_CIRCUIT_DENSE_COMPILE_H

#include "circuit/dense/builder.h"

QDP_BEGIN_C

/* Each uses up the schedule's actions. */
void qdp_dense_compile_cpu(qdp_builder *builder, const qdp_schedule *schedule, qdp_dtype dtype);
void qdp_dense_compile_gpu(qdp_builder *builder, const qdp_schedule *schedule, qdp_dtype dtype,
                           const qdp_traits *traits);

QDP_END_C
#endif
