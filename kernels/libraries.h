/* The libraries that kernels load on first use. */
#pragma once

#include "base/library.h"

QDP_BEGIN_C

qdp_library *qdp_lapack_library(void);
/* Only a build with CUDA has these two. */
qdp_library *qdp_cublas_library(void);
qdp_library *qdp_cusolver_library(void);

QDP_END_C
