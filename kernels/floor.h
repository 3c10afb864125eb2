/* The floor kernel, against which `qdp bench` times encoders. It does the least that any encoder
 * must do: it reads the input once and writes the output once. */
#pragma once

#include "kernels/kernel.h"

QDP_BEGIN_C

enum { QDP_FLOOR_UNIT = 16 }; /* bytes; the alignment of both pointers */

/* The output is mixed from the input, so that the compiler cannot drop a read. It is never all
 * zeros, which memory may move faster than other data. */
typedef struct {
    const void *in;
    void *out;
    int64_t in_units, out_units;
} qdp_floor_args;

QDP_DECLARE_KERNEL(floor);

QDP_END_C
