/* The parts of a file's path. */
#pragma once

#include <stdbool.h>
#include <string.h>
#include <strings.h>

/* Upper and lower case count as equal. */
static inline bool qdp_has_suffix(const char *text, const char *suffix) {
    const size_t size = strlen(text), tail = strlen(suffix);
    return size >= tail && strcasecmp(text + size - tail, suffix) == 0;
}

static inline const char *qdp_base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
