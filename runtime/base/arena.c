/* An arena is a list of allocations and handles that are freed together. */
#include "base/arena.h"

#include <stdlib.h>
#include <string.h>

struct qdp_arena_block {
    struct qdp_arena_block *older;
    void *handle;
    void (*release)(void *);
};

qdp_status qdp_arena_adopt(qdp_arena *arena, void *handle, void (*release)(void *),
                           qdp_error *err) {
    struct qdp_arena_block *block = handle ? malloc(sizeof *block) : NULL;
    if (!block) {
        release(handle);
        return qdp_no_host_memory(err);
    }
    *block = (struct qdp_arena_block){arena->newest, handle, release};
    arena->newest = block;
    return QDP_OK;
}

void *qdp_arena_allocate(qdp_arena *arena, size_t bytes) {
    void *memory = calloc(bytes ? bytes : 1, 1);
    return qdp_arena_adopt(arena, memory, free, NULL) == QDP_OK ? memory : NULL;
}

qdp_status qdp_arena_keep(qdp_arena *arena, const char **text, qdp_error *err) {
    if (!*text) return QDP_OK;
    char *copy = strdup(*text);
    QDP_TRY(qdp_arena_adopt(arena, copy, free, err));
    *text = copy;
    return QDP_OK;
}

void qdp_arena_free(qdp_arena *arena) {
    while (arena->newest) {
        struct qdp_arena_block *block = arena->newest;
        arena->newest = block->older;
        block->release(block->handle);
        free(block);
    }
}
