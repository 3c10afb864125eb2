/* Objects at s3:// and gs:// addresses, through the Arrow plug-in. `storage` is the option of that
 * name: a JSON object, or NULL. */
#pragma once

#include "io/file_list.h"

bool qdp_is_remote(const char *path);

/* Opens an object as a seekable stream. */
qdp_status qdp_remote_open(const char *uri, const char *storage, qdp_bytes **out, qdp_error *err);

/* Lists, in any order, the object at `uri`, the objects that match it as a glob, or all objects
 * under it as a folder. Names below the folder that start with '.' or '_' are left out. */
qdp_status qdp_remote_list(const char *uri, const char *storage, qdp_listing *out, qdp_error *err);
