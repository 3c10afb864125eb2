/* The metadata of buffers. It belongs to rows of memory, so every view of those rows has the same,
 * and a write through one view clears it for all the others. */
#pragma once

#include <stdatomic.h>
#include <sys/queue.h>

#include "qdp/buffer.h"

/* Immutable JSON text, shared by the rows that carry it. */
typedef struct {
    atomic_int references;
    char json[];
} qdp_meta;

/* Gives NULL when out of memory. The other two accept NULL. */
qdp_meta *qdp_meta_create(const char *json);
qdp_meta *qdp_meta_retain(qdp_meta *meta);
void qdp_meta_release(qdp_meta *meta);

/* Which rows of one allocation carry which metadata. It is private, and starts as zero. */
typedef LIST_HEAD(, qdp_meta_span) qdp_meta_map;

/* The metadata that all rows of a view carry, or NULL. Here and below the view is not empty. */
qdp_meta *qdp_meta_map_find_locked(const qdp_meta_map *map, const qdp_layout *view);
/* Gives the view's rows `meta`, which may be NULL. Other rows that they overlap lose theirs.
 * Returns false when out of memory, and then more rows may have lost their metadata. */
bool qdp_meta_map_set_locked(qdp_meta_map *map, const qdp_layout *view, qdp_meta *meta);
void qdp_meta_map_free_locked(qdp_meta_map *map);
