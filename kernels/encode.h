/* The four kernel families that encode, behind one interface. */
#ifndef QDP_KERNELS_ENCODE_H
#define QDP_KERNELS_ENCODE_H

#include "kernels/kernel.h"
#include "qdp/plan.h"

QDP_BEGIN_C

/* The core has checked the width, and refused zero rows and sizes that overflow. A kernel writes
 * every amplitude, fills a bad row with NaN in both parts, and gives bits that depend on the row,
 * its width, the qubits and the dtypes alone. */
typedef struct {
    qdp_rows in;
    void *out; /* [in.rows, 2^qubits], compact, aligned to 16 bytes */
    qdp_dtype dtype;
    int qubits;
    double pad;
    qdp_row_report report;
    void *scratch;              /* uninitialised, aligned to 64 bytes */
    const void *program;        /* what `compile` made, in host memory */
    const void *device_program; /* the same bytes on the kernel's device, aligned to 64 bytes */
} qdp_encode_args;

/* A plan in the form that one family runs on one device: one block, holding no pointers. */
typedef struct {
    void *bytes; /* from malloc */
    size_t size;
    int passes; /* how many times each state is written to memory */
} qdp_program;

typedef struct {
    qdp_kernel kernel; /* takes qdp_encode_args */
    /* NULL for a family with no plan. Takes well under a millisecond for common plans. */
    qdp_status (*compile)(const qdp_plan *plan, qdp_dtype dtype, const qdp_traits *traits,
                          qdp_program *out, qdp_error *err);
    /* NULL for none. Reads only in.rows, in.width, in.dtype, dtype, qubits and program, and never
     * shrinks as the rows grow. */
    size_t (*scratch_bytes)(const qdp_encode_args *args, const qdp_traits *traits);
} qdp_family;

extern const qdp_family qdp_amplitude_family;
extern const qdp_family qdp_basis_family;
extern const qdp_family qdp_product_family; /* plans of one layer */
extern const qdp_family qdp_dense_family;   /* every other plan */

QDP_END_C
#endif
