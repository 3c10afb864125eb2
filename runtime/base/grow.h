/* Arrays that grow by one item at a time. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "base/common.h"

/* Makes room for item number `count` of an array that only this function has allocated.
 * `array` is the address of the array's pointer. */
static inline qdp_status qdp_grow(void *array, int64_t count, size_t item_bytes, qdp_error *err) {
    if (count & (count - 1)) return QDP_OK; /* the capacity is the next power of two */
    void *items;
    memcpy((void *)&items, array, sizeof items);
    void *grown = realloc(items, (size_t)qdp_most(1, 2 * count) * item_bytes);
    if (!grown) return qdp_no_host_memory(err);
    memcpy(array, (void *)&grown, sizeof grown);
    return QDP_OK;
}
