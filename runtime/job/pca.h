/* Principal components of a stream of rows. */
#pragma once

#include "kernels/kernel.h"

/* The matrix whose eigenvectors are found has this many rows at most: the fewer of the data's rows
 * and columns. */
enum { QDP_MOST_PCA_SIZE = 8192 };

/* Start it as zero with `width` and `components` set, and end it with qdp_pca_free. */
typedef struct {
    int64_t width, components;
    /* The results, from qdp_pca_finish. */
    double *mean;
    double *axes; /* [components, width] */
    double *variance, *variance_ratio;

    /* The rest is private. */
    double *origin; /* the first row, which is taken from all so that a constant column is 0 */
    double *held;   /* the rows that are not in `scatter` yet, with room for one more */
    int64_t held_rows, room;
    double *scatter; /* of the other rows about their mean, in its lower triangle; or NULL */
    int64_t scattered_rows;
} qdp_pca;

/* Refuses sizes that cannot work. `rows` is -1 if it is unknown. */
qdp_status qdp_pca_check(int64_t rows, int64_t width, int64_t components, qdp_error *err);
/* Leaves out a row with a value that is not finite. */
qdp_status qdp_pca_add(qdp_pca *pca, const qdp_rows *rows, qdp_error *err);
qdp_status qdp_pca_finish(qdp_pca *pca, qdp_error *err);
void qdp_pca_free(qdp_pca *pca);
