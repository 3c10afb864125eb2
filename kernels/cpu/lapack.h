/* The routines of BLAS and LAPACK that qdp calls, by their Fortran interface: matrices are in
 * column-major order, and each letter's length follows the other arguments. */
#pragma once

#include "base/common.h"

typedef void qdp_gemm(const char *trans_a, const char *trans_b, const int *m, const int *n,
                      const int *k, const void *alpha, const void *a, const int *lda, const void *b,
                      const int *ldb, const void *beta, void *c, const int *ldc, size_t, size_t);
typedef void qdp_gesv(const int *n, const int *nrhs, void *a, const int *lda, int *pivots, void *b,
                      const int *ldb, int *info);

typedef struct {
    qdp_gemm *gemm[4]; /* for float32, float64, complex64 and complex128 */
    qdp_gesv *dgesv, *zgesv;
    void (*dsyrk)(const char *uplo, const char *trans, const int *n, const int *k,
                  const double *alpha, const double *a, const int *lda, const double *beta,
                  double *c, const int *ldc, size_t, size_t);
    void (*dsyevd)(const char *job, const char *uplo, const int *n, void *a, const int *lda,
                   double *w, void *work, const int *lwork, int *iwork, const int *liwork,
                   int *info, size_t, size_t);
    void (*zheevd)(const char *job, const char *uplo, const int *n, void *a, const int *lda,
                   double *w, void *work, const int *lwork, double *rwork, const int *lrwork,
                   int *iwork, const int *liwork, int *info, size_t, size_t);
    void (*dsyevr)(const char *job, const char *range, const char *uplo, const int *n, double *a,
                   const int *lda, const double *vl, const double *vu, const int *il, const int *iu,
                   const double *abstol, int *m, double *w, double *z, const int *ldz, int *isuppz,
                   double *work, const int *lwork, int *iwork, const int *liwork, int *info, size_t,
                   size_t, size_t);
} qdp_lapack_routines;

/* Valid once qdp_lapack_load has succeeded. */
extern qdp_lapack_routines qdp_lapack;
qdp_status qdp_lapack_load(qdp_error *err);
