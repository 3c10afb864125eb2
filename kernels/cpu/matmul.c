/* Matrix products by OpenBLAS, which needs protection from two things.
 *
 * Before a fork it stops its threads, and if a product is under way it waits for them for ever. So
 * a fork first waits for qdp's products.
 *
 * It maps a buffer for each thread that multiplies, and tries again for ever if the mapping fails.
 * So under a limit on the address space it gets only the threads that fit, and maps their buffers
 * while there is known to be room. */
#include "kernels/matmul.h"

#include <cblas.h>
#include <dlfcn.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "base/address_space.h"
#include "base/threads.h"

static const char LIBRARY[] = "libopenblas.so.0";

enum {
    BUFFER_BYTES = 136 << 20, /* 128 MiB on x86-64, and a margin for its smaller allocations */
    SHARE_OF_SPACE = 3,       /* its threads may take a third of the address space that is left */
    LONGEST_LOAD_SECONDS = 5,
};

static __typeof__(cblas_sgemm) *sgemm;
static __typeof__(cblas_dgemm) *dgemm;
static int (*stop_threads)(void); /* NULL in builds of OpenBLAS that have none */
static atomic_bool loaded;
static atomic_bool one_at_a_time; /* its buffers are mapped, and a second caller would need more */

static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;
/* Products share this lock, and a fork holds it alone. */
static pthread_rwlock_t products = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

/* ---- Forks ---- */

static _Thread_local bool holds_loading, holds_products;

/* This must run before the handler of OpenBLAS, so it is registered just after that one. */
static void pause_products(void) {
    if (holds_products) return;
    pthread_rwlock_wrlock(&products);
    holds_products = true;
}

/* A fork that began during the load has missed the handlers that the load registered, so this one
 * does their work. Before glibc 2.36 the load cannot register them until the fork has ended, and so
 * the wait has a limit. */
static void before_fork(void) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += LONGEST_LOAD_SECONDS;
    holds_loading = pthread_mutex_timedlock(&loading, &deadline) == 0;
    pause_products();
    if (loaded && stop_threads) stop_threads();
}

static void after_fork(void) {
    if (holds_loading) pthread_mutex_unlock(&loading);
    pthread_rwlock_unlock(&products);
    holds_loading = holds_products = false;
}

/* The locks may count waiters that the child does not have, so they are made anew. */
static void after_fork_in_child(void) {
    after_fork();
    loading = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    products = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
}

QDP_GUARD_OUTER_LOCK static void guard_locks(void) {
    pthread_atfork(before_fork, after_fork, after_fork_in_child);
}

/* ---- Loading ---- */

static qdp_status check_room(qdp_error *err) {
    const uint64_t left = qdp_address_space_left();
    if (left >= BUFFER_BYTES) return QDP_OK;
    return qdp_fail(err, QDP_ENOMEM,
                    "overlaps on the CPU need %s of address space for OpenBLAS, and the process's "
                    "limit leaves %s: raise `ulimit -v` or `ulimit -d`",
                    qdp_format_size(BUFFER_BYTES).text, qdp_format_size((double)left).text);
}

/* The threads that fit the limit, or 0 if OpenBLAS may have one for each of `processors`. */
static int threads_that_fit(int processors) {
    const uint64_t each = BUFFER_BYTES + qdp_thread_stack_bytes();
    const uint64_t fitting = qdp_address_space_left() / SHARE_OF_SPACE / each;
    if (fitting >= (uint64_t)processors) return 0;
    const char *text = getenv("OPENBLAS_NUM_THREADS");
    if (!text) text = getenv("OMP_NUM_THREADS");
    const long wanted = text ? strtol(text, NULL, 10) : 0;
    return (int)qdp_most(1, qdp_least((int64_t)fitting, wanted > 0 ? wanted : processors));
}

/* As it loads, OpenBLAS starts a thread for each further processor that the caller may run on. To
 * get fewer, it is loaded on one processor, and then told how many to start. */
static void *open_library(void) {
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
    if (library) return library; /* the host program chose its threads */
    cpu_set_t allowed, one;
    const int threads = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                            ? threads_that_fit(CPU_COUNT(&allowed))
                            : 0;
    if (threads == 0) return dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    CPU_ZERO(&one);
    CPU_SET((size_t)qdp_most(0, sched_getcpu()), &one);
    (void)sched_setaffinity(0, sizeof one, &one);
    library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    (void)sched_setaffinity(0, sizeof allowed, &allowed);
    void (*set_threads)(int) =
        library ? (void (*)(int))dlsym(library, "openblas_set_num_threads") : NULL;
    if (set_threads && threads > 1) set_threads(threads);
    return library;
}

static qdp_status load(qdp_error *err) {
    QDP_TRY(check_room(err));
    void *library = open_library();
    if (library) {
        stop_threads = (int (*)(void))dlsym(library, "blas_thread_shutdown_");
        sgemm = (__typeof__(sgemm))dlsym(library, "cblas_sgemm");
        dgemm = (__typeof__(dgemm))dlsym(library, "cblas_dgemm");
    }
    if (!sgemm || !dgemm)
        return qdp_fail(err, QDP_EDEVICE,
                        "overlaps on the CPU need OpenBLAS (the package libopenblas0): %s",
                        dlerror());
    pthread_atfork(pause_products, NULL, NULL);
    loaded = true;
    return QDP_OK;
}

/* Runs a product that is large enough to need the buffers, which OpenBLAS then keeps. */
static qdp_status map_buffers(qdp_error *err) {
    enum { SIDE = 512 };
    float *zeros = calloc((size_t)2 * SIDE * SIDE, sizeof *zeros);
    const qdp_status status = zeros ? check_room(err) : qdp_no_host_memory(err);
    if (status == QDP_OK) {
        sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, SIDE, SIDE, SIDE, 1, zeros, SIDE, zeros,
              SIDE, 0, zeros + (size_t)SIDE * SIDE, SIDE);
        one_at_a_time = true;
    }
    free(zeros);
    return status;
}

qdp_status qdp_load_cpu_matmul(qdp_error *err) {
    qdp_status status = QDP_OK;
    if (!loaded) {
        pthread_mutex_lock(&loading);
        if (!loaded) status = load(err);
        pthread_mutex_unlock(&loading);
    }
    if (status != QDP_OK || one_at_a_time || qdp_address_space_left() == QDP_NO_LIMIT)
        return status;
    pthread_rwlock_wrlock(&products);
    if (!one_at_a_time) status = map_buffers(err);
    pthread_rwlock_unlock(&products);
    return status;
}

void qdp_cpu_matmul(const void *packed) {
    const qdp_matmul_args *g = packed;
    if (one_at_a_time) pthread_rwlock_wrlock(&products);
    else pthread_rwlock_rdlock(&products);
    if (g->dtype == QDP_FLOAT32)
        sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, g->rows, g->columns, g->depth, 1, g->a,
              g->a_pitch, g->b, g->b_pitch, g->add, g->c, g->c_pitch);
    else
        dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, g->rows, g->columns, g->depth, 1, g->a,
              g->a_pitch, g->b, g->b_pitch, g->add, g->c, g->c_pitch);
    pthread_rwlock_unlock(&products);
}
