/* Solves the support vector problem of two classes with LIBSVM, which is loaded on first use. */
#pragma once

#include <svm.h>

#include "base/library.h"

/* A row is in LIBSVM's form for a precomputed kernel. Its first node holds the row's own number,
 * counted from 1, and node k holds the kernel's value with the row whose number is k. */
typedef struct {
    struct svm_node **rows; /* those of the positive class come first */
    int count, positive;
    double C;
} qdp_binary_problem;

qdp_library *qdp_libsvm_library(void);
qdp_status qdp_libsvm_load(qdp_error *err);

/* Gives a weight for each row and an intercept. The weighted sum of a new row's kernel values, plus
 * the intercept, is above zero for the positive class. Several threads may call it at once. */
qdp_status qdp_libsvm_solve(const qdp_binary_problem *problem, double *weights, double *intercept,
                            qdp_error *err);
