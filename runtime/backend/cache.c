#include "backend/cache.h"

#include <stdlib.h>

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
    qdp_cache_class *same = &cache->classes[size_class];
    same->blocks[same->cached++] = block;
    if (size_of(size_class) > LARGEST_CUT) cache->cached_bytes += size_of(size_class);
}

static void *pop(qdp_cache *cache, int size_class) {
    qdp_cache_class *same = &cache->classes[size_class];
    if (!same->cached) return NULL;
    if (size_of(size_class) > LARGEST_CUT) cache->cached_bytes -= size_of(size_class);
    return same->blocks[--same->cached];
}

/* Counts `count` more blocks as existing, and makes room for them. */
static bool make_room(qdp_cache_class *same, size_t count) {
    const size_t needed = same->existing + count;
    if (needed > same->room) {
        void **grown = (void **)reallocarray((void *)same->blocks, 2 * needed, sizeof *grown);
        if (!grown) return false;
        same->blocks = grown;
        same->room = 2 * needed;
    }
    same->existing = needed;
    return true;
}

/* Gives a new block. If it is cut from a slab, the rest of that is cached. The caller holds the
 * lock, which is let go while the system is asked. */
static void *obtain_block(qdp_cache *cache, int size_class) {
    const size_t size = size_of(size_class), count = size <= LARGEST_CUT ? SLAB / size : 1;
    const size_t lent = cache->lent_bytes + size;
    const size_t spare = cache->most_lent_bytes > lent ? cache->most_lent_bytes - lent : 0;
    if (!make_room(&cache->classes[size_class], count)) return NULL;
    pthread_mutex_unlock(&lock);
    if (size > LARGEST_CUT) qdp_cache_shrink(cache, spare + SLACK);
    char *first = cache->obtain(cache->context, count * size);
    pthread_mutex_lock(&lock);
    if (!first) cache->classes[size_class].existing -= count;
    for (size_t i = 1; first && i < count; i++) push(cache, size_class, first + i * size);
    return first;
}

void *qdp_cache_take(qdp_cache *cache, size_t bytes) {
    const int size_class = class_of(bytes);
    pthread_mutex_lock(&lock);
    void *block = pop(cache, size_class);
    if (!block) block = obtain_block(cache, size_class);
    if (block) cache->lent_bytes += size_of(size_class);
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
            cache->classes[c].existing--;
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
