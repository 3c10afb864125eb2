/* The growing arrays from which a compiler packs a program. */
#pragma once

#include "base/common.h"

/* It starts zeroed. */
typedef struct {
    void *data;
    int32_t count, capacity;
} qdp_list;

/* Appends a copy of the element. Once memory has run out, *failed is set and no list grows. */
void qdp_list_push(qdp_list *list, const void *element, size_t bytes, bool *failed);

typedef struct {
    const void *data;
    size_t bytes;
} qdp_extent;

/* Joins a header and sections in one block from malloc, or gives NULL. It first sets `offsets`,
 * which may lie in the header. Each section is aligned to 16 bytes. */
void *qdp_pack_sections(qdp_extent header, const qdp_extent *sections, int count, size_t *offsets,
                        size_t *size);
