#include "kernels/matmul.h"

#include <cblas.h>
#include <dlfcn.h>
#include <pthread.h>

static __typeof__(cblas_sgemm) *sgemm;
static __typeof__(cblas_dgemm) *dgemm;
static qdp_error load_error;

static void load(void) {
    void *library = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL);
    if (library) {
        sgemm = (__typeof__(sgemm))dlsym(library, "cblas_sgemm");
        dgemm = (__typeof__(dgemm))dlsym(library, "cblas_dgemm");
    }
    if (!sgemm || !dgemm) qdp_fail(&load_error, QDP_EDEVICE, "%s", dlerror());
}

qdp_status qdp_load_cpu_matmul(qdp_error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (sgemm && dgemm) return QDP_OK;
    return qdp_fail(err, QDP_EDEVICE,
                    "overlaps on the CPU need OpenBLAS (the package libopenblas0): %s",
                    load_error.text);
}

void qdp_cpu_matmul(const void *packed) {
    const qdp_matmul_args *g = packed;
    if (g->dtype == QDP_FLOAT32)
        sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, g->rows, g->columns, g->depth, 1, g->a,
              g->a_pitch, g->b, g->b_pitch, g->add, g->c, g->c_pitch);
    else
        dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, g->rows, g->columns, g->depth, 1, g->a,
              g->a_pitch, g->b, g->b_pitch, g->add, g->c, g->c_pitch);
}
