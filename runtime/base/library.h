/* Shared libraries that are loaded on first use, so that only their users need to have them. */
#pragma once

#include <limits.h>

#include "base/common.h"

QDP_BEGIN_C

typedef struct {
    const char *const *files;      /* tried in order; the list ends with NULL */
    const char *const *symbols;    /* so does this one */
    void *functions;               /* a struct with a pointer for each symbol, in the same order */
    const char *advice;            /* says what needs the library, and how to get it */
    void (*prepare)(void *handle); /* if set, runs once after the loading */
    /* Only NVIDIA's libraries have these: their folders in pip's packages and in the toolkit. */
    const char *pip_folder, *toolkit_folder;
    const char *path; /* where it was found, or NULL while it is not loaded */
} qdp_library;

/* Fills in the library's functions, and never unloads it. See docs/installing.md for the paths. */
qdp_status qdp_load_library(qdp_library *library, qdp_error *err);

/* Loads folder/subfolder/file. NULL if that fails, or if the folder is NULL or empty. */
void *qdp_load_in(const char *folder, const char *subfolder, const char *file);
/* The file of a loaded library. */
const char *qdp_path_of_library(void *handle);
/* The folder that holds libqdp. */
bool qdp_own_folder(char folder[PATH_MAX]);
/* The folder of a package of the `python3` that is on the path. The name is one plain word. */
bool qdp_python_package_folder(const char *name, char folder[PATH_MAX]);

QDP_END_C
