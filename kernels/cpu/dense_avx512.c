/* The tile's sweeps for complex64, 16 lanes at a time. */
#include "kernels/cpu/dense_tile.h"

#ifdef __x86_64__
typedef float real;
typedef qdp_word32 word;
typedef float reals __attribute__((vector_size(64), aligned(4), may_alias));
typedef uint32_t words __attribute__((vector_size(64), aligned(4), may_alias));
typedef int32_t signed_words __attribute__((vector_size(64)));

enum { LANE_BITS = 4 };
#define EACH_LANE(f, x)                                                                            \
    {f(0, x), f(1, x), f(2, x),  f(3, x),  f(4, x),  f(5, x),  f(6, x),  f(7, x),                  \
     f(8, x), f(9, x), f(10, x), f(11, x), f(12, x), f(13, x), f(14, x), f(15, x)}

#include "kernels/cpu/dense_sweeps.h"

QDP_TARGET_AVX512 void qdp_run_tile_avx512(const qdp_tile_job *job) { run_tile_body(job); }
#endif
