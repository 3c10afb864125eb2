#include "backend/cache.h"

#include "base/threads.h"

enum {
    SMALLEST = 256,
    /* Blocks up to this size are cut from a slab, and stay in the cache for good. */
    LARGEST_CUT = 32 << 10,
    SLAB = 256 << 10,
    /* Cached and lent bytes together may exceed the most that was ever lent by this much. */
    SLACK = 128 << 20,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Class c holds (8 + c % 8) << (c / 8) bytes: 8 sizes a doubling, which wastes up to 12%. */
static size_t size_of(int size_class) { return (size_t)(8 + size_class % 8) << (size_class / 8); }

static int class_of(size_t bytes) {
    const size_t last = (bytes < SMALLEST ? SMALLEST : bytes) - 1;
    const int octave = 60 - __builtin_clzll(last);
    if (bytes <= LARGEST_CUT) return 8 * (octave + 1); /* a power of two keeps a cut aligned */
    return 8 * octave + (int)(last >> octave) - 7;
}

static void push(qdp_cache *cache, int size_class, void *block) {
    *(void **)block = cache->blocks[size_class];
    cache->blocks[size_class] = block;
    if (size_of(size_class) > LARGEST_CUT) cache->cached_bytes += size_of(size_class);
}

static void *pop(qdp_cache *cache, int size_class) {
    void *block = cache->blocks[size_class];
    if (!block) return NULL;
    cache->blocks[size_class] = *(void **)block;
    if (size_of(size_class) > LARGEST_CUT) cache->cached_bytes -= size_of(size_class);
    return block;
}

static void *cut_slab(qdp_cache *cache, int size_class) {
    char *slab = cache->obtain(cache->context, SLAB);
    if (!slab) return NULL;
    pthread_mutex_lock(&lock);
    for (size_t at = size_of(size_class); at < SLAB; at += size_of(size_class))
        push(cache, size_class, slab + at);
    pthread_mutex_unlock(&lock);
    return slab;
}

void *qdp_cache_take(qdp_cache *cache, size_t bytes) {
    const int size_class = class_of(bytes);
    const size_t size = size_of(size_class);
    pthread_mutex_lock(&lock);
    void *block = pop(cache, size_class);
    const size_t lent = cache->lent_bytes + size;
    const size_t room = cache->most_lent_bytes > lent ? cache->most_lent_bytes - lent : 0;
    if (!block) {
        pthread_mutex_unlock(&lock);
        if (size <= LARGEST_CUT) {
            block = cut_slab(cache, size_class);
        } else {
            qdp_cache_shrink(cache, room + SLACK);
            block = cache->obtain(cache->context, size);
        }
        pthread_mutex_lock(&lock);
    }
    if (block) cache->lent_bytes += size;
    if (cache->lent_bytes > cache->most_lent_bytes) cache->most_lent_bytes = cache->lent_bytes;
    pthread_mutex_unlock(&lock);
    return block;
}

void qdp_cache_give(qdp_cache *cache, void *memory, size_t bytes) {
    const int size_class = class_of(bytes);
    pthread_mutex_lock(&lock);
    cache->lent_bytes -= size_of(size_class);
    push(cache, size_class, memory);
    pthread_mutex_unlock(&lock);
}

void qdp_cache_shrink(qdp_cache *cache, size_t keep_bytes) {
    pthread_mutex_lock(&lock);
    for (int c = QDP_CACHE_CLASSES - 1; c > class_of(LARGEST_CUT); c--) {
        for (void *block; cache->cached_bytes > keep_bytes && (block = pop(cache, c));) {
            pthread_mutex_unlock(&lock);
            cache->surrender(cache->context, block);
            pthread_mutex_lock(&lock);
        }
    }
    if (keep_bytes == 0) cache->most_lent_bytes = cache->lent_bytes;
    pthread_mutex_unlock(&lock);
}

size_t qdp_cache_bytes(qdp_cache *cache) {
    pthread_mutex_lock(&lock);
    const size_t bytes = cache->cached_bytes;
    pthread_mutex_unlock(&lock);
    return bytes;
}

static void before_fork(void) { pthread_mutex_lock(&lock); }
static void after_fork(void) { pthread_mutex_unlock(&lock); }

QDP_GUARD_INNER_LOCK static void guard_lock(void) {
    pthread_atfork(before_fork, after_fork, after_fork);
}
