#include "circuit/list.h"

#include <stdlib.h>
#include <string.h>

void qdp_list_push(qdp_list *list, const void *element, size_t bytes, bool *failed) {
    if (list->count == list->capacity) {
        const bool can_grow = !*failed && list->capacity < INT32_MAX / 4;
        const int32_t capacity = 2 * list->capacity + 16;
        void *data = can_grow ? realloc(list->data, (size_t)capacity * bytes) : NULL;
        if (!data) {
            *failed = true;
            return;
        }
        list->data = data;
        list->capacity = capacity;
    }
    memcpy((char *)list->data + (size_t)list->count++ * bytes, element, bytes);
}

static size_t aligned(size_t bytes) { return (bytes + 15) & ~(size_t)15; }

void *qdp_pack_sections(qdp_extent header, const qdp_extent *sections, int count, size_t *offsets,
                        size_t *size) {
    *size = aligned(header.bytes);
    for (int s = 0; s < count; s++) {
        offsets[s] = *size;
        *size += aligned(sections[s].bytes);
    }
    char *block = calloc(*size, 1);
    if (!block) return NULL;
    memcpy(block, header.data, header.bytes);
    for (int s = 0; s < count; s++)
        if (sections[s].bytes) memcpy(block + offsets[s], sections[s].data, sections[s].bytes);
    return block;
}
