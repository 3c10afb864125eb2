/* The CPU's memory. Linux grants more than it has and kills the process that touches it, so a large
 * block is checked against what is really free. */
#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "backend/cache.h"
#include "backend/cpu/cpu.h"
#include "base/address_space.h"

enum { ALIGNMENT = 256, HUGE_PAGE = 2 << 20, WORTH_CHECKING = 64 << 20 };

#if defined(__SANITIZE_ADDRESS__)
#define WORTH_CACHING SIZE_MAX /* a cache would hide overruns and late uses */
#else
#define WORTH_CACHING ((size_t)128 << 10)
#endif

static _Atomic uint64_t total_bytes; /* as last read; opening the device reads it */

static qdp_memory_info system_memory(void) {
    qdp_memory_info info = qdp_system_memory("");
    const uint64_t mappable = qdp_address_space_left();
    if (mappable < info.free_bytes) info.free_bytes = mappable;
    total_bytes = info.total_bytes;
    return info;
}

static void *obtain(void *context, size_t bytes) {
    (void)context;
    if (bytes >= WORTH_CHECKING && bytes > system_memory().free_bytes) return NULL;
    void *memory;
    if (posix_memalign(&memory, bytes >= HUGE_PAGE ? HUGE_PAGE : ALIGNMENT, bytes)) return NULL;
    if (bytes >= HUGE_PAGE) (void)madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

static void surrender(void *context, void *memory) {
    (void)context;
    free(memory);
}

static qdp_cache cache = {.obtain = obtain, .surrender = surrender};

void *qdp_heap_allocate(void *context, size_t bytes) {
    return bytes < WORTH_CACHING ? obtain(context, bytes) : qdp_cache_take(&cache, bytes);
}

void qdp_heap_deallocate(void *context, void *memory, size_t bytes) {
    if (bytes < WORTH_CACHING) {
        surrender(context, memory);
        return;
    }
    qdp_cache_give(&cache, memory, bytes);
    if (bytes >= HUGE_PAGE) qdp_cache_shrink(&cache, total_bytes / 8);
}

void qdp_heap_trim(void *context) {
    (void)context;
    qdp_cache_shrink(&cache, 0);
    malloc_trim(0);
}

uint64_t qdp_heap_spare_bytes(void *context) {
    (void)context;
    return qdp_cache_bytes(&cache);
}

qdp_memory_info qdp_heap_info(void *context) {
    qdp_memory_info info = system_memory();
    info.free_bytes += qdp_heap_spare_bytes(context);
    return info;
}
