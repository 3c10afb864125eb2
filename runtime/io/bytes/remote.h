/* Objects at s3:// and gs:// addresses, through the Arrow plug-in. `storage` is the option of that
 * name: a JSON object, or NULL. */
#ifndef QDP_IO_BYTES_REMOTE_H
#define QDP_IO_BYTES_REMOTE_H

#include "io/bytes/bytes.h"

bool qdp_is_remote(const char *path);

/* Opens an object as a seekable stream. */
qdp_status qdp_remote_open(const char *uri, const char *storage, qdp_bytes **out, qdp_error *err);

typedef qdp_status qdp_remote_visitor(void *context, const char *uri, int64_t size, int64_t time,
                                      qdp_error *err);
/* Visits, in any order, the object at `uri`, the objects that match it as a glob, or all objects
 * under it as a folder. Names below the folder that start with '.' or '_' are left out. */
qdp_status qdp_remote_list(const char *uri, const char *storage, qdp_remote_visitor *visit,
                           void *context, qdp_error *err);

#endif
