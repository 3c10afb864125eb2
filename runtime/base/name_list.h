/* A growing list of strings, which owns its copies of them. */
#pragma once

#include "base/common.h"

/* A zeroed list is empty. */
typedef struct {
    char **items;
    int64_t count;
} qdp_names;

qdp_status qdp_names_add(qdp_names *names, const char *text, size_t size, qdp_error *err);
int64_t qdp_names_find(const qdp_names *names, const char *text); /* -1 if it is not there */
void qdp_names_free(qdp_names *names);
