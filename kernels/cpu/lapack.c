/* Finds BLAS and LAPACK. */
#include "kernels/cpu/lapack.h"

#include <dlfcn.h>

#include "base/threads.h"
#include "kernels/libraries.h"

qdp_lapack_routines qdp_lapack;

static void limit_threads(void *handle) {
    void (*set_threads)(int) = (void (*)(int))dlsym(handle, "openblas_set_num_threads");
    int (*get_threads)(void) = (int (*)(void))dlsym(handle, "openblas_get_num_threads");
    if (set_threads && get_threads && get_threads() > qdp_thread_count())
        set_threads(qdp_thread_count());
}

qdp_library *qdp_lapack_library(void) {
    static const char *const files[] = {"libopenblas.so.0", "liblapack.so.3", NULL};
    static const char *const symbols[] = {"sgemm_",  "dgemm_",  "cgemm_", "zgemm_",
                                          "dgesv_",  "zgesv_",  "dsyrk_", "dsyevd_",
                                          "zheevd_", "dsyevr_", NULL};
    static qdp_library library = {
        files, symbols, &qdp_lapack,
        "matrices on the CPU and PCA need OpenBLAS or another LAPACK: install Debian's "
        "libopenblas0-pthread or conda-forge's libopenblas",
        .prepare = limit_threads};
    return &library;
}

qdp_status qdp_lapack_load(qdp_error *err) { return qdp_load_library(qdp_lapack_library(), err); }
