/* What the core, the back ends and the kernels agree on. Compiles as C and as CUDA C++. */
#pragma once

#include "base/element.h"

QDP_BEGIN_C

enum { QDP_MAX_GPUS = 64 };

/* What a kernel may assume of its device. */
typedef struct {
    bool gpu;
    bool pools;          /* memory can be freed in a stream's order */
    int cluster_blocks;  /* the most thread blocks in a cluster; 1 before Hopper */
    int ordinal;         /* the CUDA device, already current at a launch */
    int capability;      /* 90 for sm_90 */
    int processors;      /* multiprocessors, or CPU threads */
    size_t shared_bytes; /* the most shared memory that a block may ask for */
    size_t cache_bytes;  /* L2 */
} qdp_traits;

/* Of a block's shared memory, this much is left for a kernel's own variables. */
enum { QDP_SPARE_SHARED_BYTES = 1 << 10 };

typedef struct {
    void *stream; /* a cudaStream_t */
    const qdp_traits *traits;
} qdp_gpu_queue;

/* One operation on both back ends. Its arguments are a plain struct that is copied at the launch.
 * `cpu` runs later, on the stream's thread, and cannot fail: its memory comes with its arguments.
 * `cuda` only enqueues, and must be fit for graph capture. */
typedef struct {
    const char *name;
    size_t args_bytes;
    void (*cpu)(const void *args);
    qdp_status (*cuda)(const void *args, qdp_gpu_queue queue, qdp_error *err);
} qdp_kernel;

/* Tell a GPU's compiler to unroll the next loop, or not to. */
#ifdef __CUDACC__
#define QDP_UNROLL_LOOP _Pragma("unroll")
#define QDP_KEEP_LOOP _Pragma("unroll 1")
#else
#define QDP_UNROLL_LOOP
#define QDP_KEEP_LOOP
#endif

#if QDP_WITH_CUDA
#define QDP_IF_CUDA(function) function
#else
#define QDP_IF_CUDA(function) NULL
#endif

/* Declares qdp_cpu_NAME and qdp_cuda_NAME; QDP_KERNEL pairs them in an initialiser. */
#define QDP_DECLARE_KERNEL(name)                                                                   \
    void qdp_cpu_##name(const void *args);                                                         \
    QDP_DECLARE_GPU_KERNEL(name)
#define QDP_KERNEL(name, args_type)                                                                \
    {#name, sizeof(args_type), qdp_cpu_##name, QDP_IF_CUDA(qdp_cuda_##name)}
/* The same for a step that only a GPU takes. */
#define QDP_DECLARE_GPU_KERNEL(name)                                                               \
    qdp_status qdp_cuda_##name(const void *args, qdp_gpu_queue queue, qdp_error *err)
#define QDP_GPU_KERNEL(name, args_type)                                                            \
    {#name, sizeof(args_type), NULL, QDP_IF_CUDA(qdp_cuda_##name)}

/* A matrix on the kernel's device. Strides are in elements and of any sign; `data` is aligned to
 * its dtype (for a complex one, to a part of it) and to nothing more. */
typedef struct {
    const void *data;
    int64_t rows, width;
    int64_t row_stride, column_stride;
    qdp_dtype dtype;
} qdp_rows;

QDP_SHARED double qdp_feature(const qdp_rows *in, int64_t row, int64_t column) {
    return qdp_load_real(in->data, in->dtype, row * in->row_stride + column * in->column_stride);
}

static inline qdp_rows qdp_some_rows(const qdp_rows *in, int64_t first, int64_t count) {
    qdp_rows part = *in;
    part.data =
        (const char *)in->data + first * in->row_stride * (int64_t)qdp_dtype_size(in->dtype);
    part.rows = count;
    return part;
}

/* Why a row is bad. Where a row has several faults, the lowest is reported. */
typedef enum {
    QDP_ROW_FINE,
    QDP_ROW_NAN,
    QDP_ROW_INFINITE,
    QDP_ROW_ZERO,       /* amplitude */
    QDP_ROW_NEGATIVE,   /* basis */
    QDP_ROW_FRACTIONAL, /* basis */
    QDP_ROW_TOO_LARGE,  /* basis */
    QDP_ROW_NOT_A_BIT,  /* a plan with `bits` */
    QDP_ROW_BAD_WEIGHT, /* the row is fine, but a weight is not finite */
    QDP_ROW_BAD_ANGLE,  /* finite features gave an angle that is not */
    /* Solvers and optimisers report their faults in the same way. */
    QDP_ROW_BAD_MATRIX,
    QDP_ROW_BAD_RIGHT_SIDE,
    QDP_ROW_ASYMMETRIC,
    QDP_ROW_SINGULAR,
    QDP_ROW_NO_CONVERGENCE,
    QDP_ROW_BAD_GRADIENT,
} qdp_row_fault;

/* Where a kernel reports bad rows: host memory that the device can reach. */
typedef struct {
    uint64_t *lowest;  /* the least (row << 8 | fault); NULL when nobody checks */
    uint8_t *bad;      /* a byte a row, or NULL */
    int64_t first_row; /* of this launch, within the call */
} qdp_row_report;

/* Call it for bad rows only, since on a GPU each call crosses the bus. */
QDP_SHARED void qdp_report_row(const qdp_row_report *report, int64_t row, qdp_row_fault fault) {
    if (!report->lowest) return;
    row += report->first_row;
    const uint64_t key = (uint64_t)row << 8 | (uint64_t)fault;
#ifdef __CUDA_ARCH__
    if (report->bad) report->bad[row] = 1;
    if (key < *(volatile uint64_t *)report->lowest)
        atomicMin((unsigned long long *)report->lowest, (unsigned long long)key);
#else
    if (report->bad) __atomic_store_n(&report->bad[row], 1, __ATOMIC_RELAXED);
    uint64_t seen = __atomic_load_n(report->lowest, __ATOMIC_RELAXED);
    while (key < seen && !__atomic_compare_exchange_n(report->lowest, &seen, key, true,
                                                      __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
#endif
}

QDP_END_C
