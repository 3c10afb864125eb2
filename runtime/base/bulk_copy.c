#include "base/bulk_copy.h"

#include "base/simd.h"

/* A core's prefetcher stops at the end of a page, so a block's pages are copied side by side. */
enum { LINE = 64, STEP = 2 * LINE, PAGE = 4096, BLOCK = 4 * PAGE };

typedef void line_copier(char *to, const char *from);

QDP_INLINE void copy_blocks(char *to, const char *from, size_t bytes, line_copier *copy_line) {
    for (size_t block = 0; block < bytes; block += BLOCK) {
        for (size_t column = block; column < block + PAGE; column += STEP) {
            for (size_t step = column; step < column + BLOCK; step += PAGE) {
                for (size_t at = step; at < step + STEP; at += LINE) {
                    __builtin_prefetch((const void *)((uintptr_t)from + at + BLOCK), 0, 2);
                    copy_line(to + at, from + at);
                }
            }
        }
    }
}

QDP_INLINE void copy_line_in_parts(char *to, const char *from) { qdp_stream_copy(to, from, LINE); }

#if QDP_STREAMING_STORES
#include <immintrin.h>

QDP_TARGET_AVX512 QDP_INLINE void copy_line_whole(char *to, const char *from) {
    _mm512_stream_si512((void *)to, _mm512_loadu_si512(from));
}

QDP_TARGET_AVX512 static void copy_blocks_avx512(char *to, const char *from, size_t bytes) {
    copy_blocks(to, from, bytes, copy_line_whole);
}
#else
static void copy_blocks_avx512(char *to, const char *from, size_t bytes) {
    copy_blocks(to, from, bytes, copy_line_in_parts);
}
#endif

void qdp_bulk_copy(void *restrict to, const void *restrict from, size_t bytes) {
    const size_t in_blocks = bytes / BLOCK * BLOCK;
    if (qdp_simd_level() == QDP_SIMD_AVX512) copy_blocks_avx512(to, from, in_blocks);
    else copy_blocks(to, from, in_blocks, copy_line_in_parts);
    memcpy((char *)to + in_blocks, (const char *)from + in_blocks, bytes - in_blocks);
    qdp_stream_fence();
}
