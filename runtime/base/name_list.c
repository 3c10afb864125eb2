#include "base/name_list.h"

#include <stdlib.h>
#include <string.h>

#include "base/grow.h"

qdp_status qdp_names_add(qdp_names *names, const char *text, size_t size, qdp_error *err) {
    QDP_TRY(qdp_grow((void *)&names->items, names->count, sizeof *names->items, err));
    char *copy = strndup(text, size);
    if (!copy) return qdp_no_host_memory(err);
    names->items[names->count++] = copy;
    return QDP_OK;
}

int64_t qdp_names_find(const qdp_names *names, const char *text) {
    for (int64_t i = 0; i < names->count; i++)
        if (strcmp(names->items[i], text) == 0) return i;
    return -1;
}

void qdp_names_free(qdp_names *names) {
    for (int64_t i = 0; i < names->count; i++) free(names->items[i]);
    free((void *)names->items);
    *names = (qdp_names){0};
}
