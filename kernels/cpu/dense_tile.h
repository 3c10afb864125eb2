/* One tile of one pass on the CPU. It starts in scratch memory, and each step sweeps over it there.
 */
#pragma once

#include "base/simd.h"
#include "kernels/dense.h"

enum { QDP_PHASE_BYTES = 16 << 10 }; /* half of the smallest L1 */

/* A record mixes phases with real numbers, so these types may alias them. */
typedef uint32_t qdp_word32 __attribute__((may_alias));
typedef uint64_t qdp_word64 __attribute__((may_alias));

typedef struct {
    const qdp_dense_program *program;
    const qdp_pass *pass;
    int bits;     /* the header's tile_bits */
    bool streams; /* stores bypass the cache */
    bool bad;     /* the tile is only to be filled with NaN */
    void *row;
    uint64_t origin;
    /* With another state, the result is not stored. `sum` gets the tile's part of their inner
     * product. */
    const void *other;
    void *sum;
    void *amplitudes, *phases, *record; /* scratch, aligned to 64 bytes; the record is filled */
} qdp_tile_job;

void qdp_run_tile_float(const qdp_tile_job *job);
void qdp_run_tile_double(const qdp_tile_job *job);
void qdp_run_tile_avx512(const qdp_tile_job *job); /* x86-64 alone */
