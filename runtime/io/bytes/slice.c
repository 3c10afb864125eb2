/* A byte stream that is a range of another, such as one member of an archive. */
#include <stdlib.h>

#include "io/bytes/bytes.h"

typedef struct {
    qdp_bytes base;
    int64_t offset;
} slice;

static qdp_status read_slice(qdp_bytes *bytes, int64_t offset, void *into, size_t size, size_t *got,
                             qdp_error *err) {
    return bytes->inner->ops->read(bytes->inner, ((slice *)bytes)->offset + offset, into, size, got,
                                   err);
}

qdp_status qdp_bytes_slice(qdp_bytes *whole, int64_t offset, int64_t size, qdp_bytes **out,
                           qdp_error *err) {
    static const qdp_bytes_ops ops = {.read = read_slice};
    if (offset < 0 || size < 0 || offset > whole->size || size > whole->size - offset)
        return qdp_fail(err, QDP_EDATA, "the file is shorter than its header says");
    slice *self = malloc(sizeof *self);
    if (!self) return qdp_no_host_memory(err);
    self->base = (qdp_bytes){.ops = &ops, .size = size, .seekable = true, .remote = whole->remote};
    self->base.inner = qdp_bytes_retain(whole);
    self->offset = offset;
    *out = &self->base;
    return QDP_OK;
}
