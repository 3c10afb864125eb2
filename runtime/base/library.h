/* Shared libraries that are loaded on first use, so that only their users need to have them. */
#pragma once

#include "base/common.h"

QDP_BEGIN_C

typedef struct {
    const char *const *files;      /* tried in order; the list ends with NULL */
    const char *const *symbols;    /* so does this one */
    void *functions;               /* a struct with a pointer for each symbol, in the same order */
    const char *advice;            /* says what needs the library, and how to get it */
    void (*prepare)(void *handle); /* if set, runs once after the loading */
    bool loaded;
} qdp_library;

/* Fills in the library's functions. It is never unloaded. */
qdp_status qdp_load_library(qdp_library *library, qdp_error *err);

QDP_END_C
