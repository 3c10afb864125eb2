/* Copies between pageable host memory and a GPU. One thread cannot keep the link busy, so several
 * fill a ring of pinned slots while the GPU empties it, or the other way round. */
#pragma once

#include "core/work.h"

enum {
    QDP_STAGING_BYTES = 24 << 20, /* of a ring */
    QDP_LONG_UPLOAD = 64 << 20,   /* from this size on, holding blocks back costs little */
};

/* Produces bytes [offset, offset + size) of an upload. Several threads call it at once. */
typedef qdp_status qdp_filler(const void *context, size_t offset, void *into, size_t size,
                              qdp_error *err);

/* Each returns once the host's bytes are read or written. The work must declare both sides. */
qdp_status qdp_stage_up(qdp_work *work, void *device, const void *host, size_t bytes,
                        qdp_error *err);
/* The same for bytes that are not in memory yet, such as a file's. */
qdp_status qdp_stage_filled(qdp_work *work, void *device, qdp_filler *fill, const void *context,
                            size_t bytes, qdp_error *err);
qdp_status qdp_stage_down(qdp_work *work, void *host, const void *device, size_t bytes,
                          qdp_error *err);
/* Frees the rings that are not in use. */
void qdp_staging_trim(qdp_device *device);
