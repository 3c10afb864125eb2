/* Copying many bytes that this core will not read again. */
#ifndef QDP_BASE_BULK_COPY_H
#define QDP_BASE_BULK_COPY_H

#include <stddef.h>

/* memcpy with non-temporal stores, which bypass the cache. `to` is aligned to 64 bytes. */
void qdp_bulk_copy(void *restrict to, const void *restrict from, size_t bytes);

#endif
