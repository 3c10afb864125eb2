/* Tells whether two paths lead to one file, so that no output is written over an input. */
#pragma once

#include "base/common.h"

/* The absolute path that a write to `name` would reach, with every symbolic link followed. The file
 * need not exist. The caller frees the result. On failure it is NULL, and errno is set. */
char *qdp_resolve_path(const char *name);
/* Whether both paths exist and are one file. */
bool qdp_same_file(const char *a, const char *b);
/* Refuses to write `path` if it is a file given to qdp_protect_file. `name` is for the message. */
qdp_status qdp_refuse_protected_file(const char *path, const char *name, qdp_error *err);
