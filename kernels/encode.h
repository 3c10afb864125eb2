/* The arguments of every kernel that turns rows into states. */
#pragma once

#include "kernels/kernel.h"
#include "qdp/plan.h"

/* The caller has checked the width, and has refused zero rows and sizes that overflow. A kernel
 * writes every amplitude, and fills a bad row with NaN in both parts. The bits of a state depend
 * only on its row, the width, the qubits and the dtypes. */
typedef struct {
    qdp_rows in; /* a plan's derived features lie in the columns past its width */
    void *out;   /* [in.rows, 2^qubits], compact, aligned to 16 bytes */
    qdp_dtype dtype;
    int qubits;
    double pad;
    qdp_row_report report;
    void *scratch;              /* uninitialised, aligned to 64 bytes */
    const void *program;        /* the compiled plan, in host memory */
    const void *device_program; /* the same bytes on the kernel's device, aligned to 64 bytes */
} qdp_encode_args;
