/* Keeps freed memory for reuse. The fault on a fresh page takes several times as long as a kernel
 * takes to fill it. Pinning a page takes far longer still, and unpinning it stalls the GPU, as
 * cudaFree does. The cache never touches its blocks, so they may be a GPU's. */
#pragma once

#include "base/common.h"

QDP_BEGIN_C

enum { QDP_CACHE_CLASSES = 8 * 64 };

/* The cached blocks of one size. There is room for the lent ones too, so a return cannot fail. */
typedef struct {
    void **blocks;
    size_t cached, existing, room;
} qdp_cache_class;

/* The owner sets the first three fields and leaves the rest zero. */
typedef struct {
    void *(*obtain)(void *context, size_t bytes);
    void (*surrender)(void *context, void *memory);
    void *context;
    qdp_cache_class classes[QDP_CACHE_CLASSES];
    size_t cached_bytes, lent_bytes, most_lent_bytes;
} qdp_cache;

/* Aligned as `obtain` aligns, up to 256 bytes. NULL when the system has no more. */
void *qdp_cache_take(qdp_cache *cache, size_t bytes);
/* Takes a block back, and never frees it. */
void qdp_cache_give(qdp_cache *cache, void *memory, size_t bytes);
/* Surrenders blocks, largest first, until at most `keep_bytes` are cached. */
void qdp_cache_shrink(qdp_cache *cache, size_t keep_bytes);
size_t qdp_cache_bytes(qdp_cache *cache);

QDP_END_C
