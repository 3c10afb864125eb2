/* A support vector classifier on a Gram matrix. As in scikit-learn, each pair of classes has a
 * machine of its own, and a row goes to the class with the most votes, or the first of those.
 * The pairs are solved side by side on the host's threads. */
#pragma once

#include "qdp/buffer.h"

/* The rows that a classifier is trained on. Every class from 0 to `classes` - 1 must occur. */
typedef struct {
    const int32_t *class_of;
    int32_t rows, classes;
} qdp_svm_labels;

typedef struct qdp_svm qdp_svm;

/* Here and below, `gram` is a compact host matrix of finite float32 or float64 values, and has a
 * column for each training row. */
qdp_status qdp_svm_train(qdp_buffer *gram, const qdp_svm_labels *labels, double C, qdp_svm **out,
                         qdp_error *err);
void qdp_svm_free(qdp_svm *svm);
/* Gives a class for each row of `gram`. */
qdp_status qdp_svm_predict(const qdp_svm *svm, qdp_buffer *gram, int32_t *classes, qdp_error *err);

typedef struct {
    const int32_t *fold_of; /* for each row; -1 for one that is never held out */
    int32_t folds;
    const double *C;
    int32_t settings; /* the number of values of C */
} qdp_svm_validation;

/* Predicts each row from the rows outside its fold. `classes` gets a list of rows for each C. */
qdp_status qdp_svm_validate(qdp_buffer *gram, const qdp_svm_labels *labels,
                            const qdp_svm_validation *validation, int32_t *classes, qdp_error *err);
