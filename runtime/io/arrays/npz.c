/* NumPy's .npz: a zip of .npy files. */
#include <stdlib.h>
#include <string.h>

#include "base/grow.h"
#include "base/paths.h"
#include "io/arrays/npy.h"
#include "io/arrays/zip.h"
#include "io/formats.h"

typedef struct {
    qdp_archive base;
    qdp_zip *zip;
    int64_t *members; /* of each key */
    bool verify;
} npz_archive;

static qdp_status open_array(qdp_archive *archive, int64_t index, qdp_reader **out,
                             qdp_error *err) {
    const npz_archive *self = (npz_archive *)archive;
    qdp_bytes *member;
    uint32_t crc;
    QDP_TRY(qdp_zip_member(self->zip, self->members[index], self->verify, &member, &crc, err));
    const qdp_status status = qdp_npy_open(member, member->inflated ? NULL : &crc, out, err);
    qdp_bytes_release(member);
    return status;
}

static void close_archive(qdp_archive *archive) {
    npz_archive *self = (npz_archive *)archive;
    qdp_zip_close(self->zip);
    free(self->members);
}

static qdp_status list_arrays(npz_archive *self, qdp_error *err) {
    const qdp_names *names = qdp_zip_names(self->zip);
    qdp_names *keys = &self->base.keys;
    for (int64_t i = 0; i < names->count; i++) {
        const char *name = names->items[i];
        /* The archiver of macOS adds a "._" file of attributes for each file. */
        if (!qdp_has_suffix(name, ".npy") || strncmp(qdp_base_name(name), "._", 2) == 0) continue;
        QDP_TRY(qdp_grow((void *)&self->members, keys->count, sizeof *self->members, err));
        self->members[keys->count] = i;
        QDP_TRY(qdp_names_add(keys, name, strlen(name) - strlen(".npy"), err));
    }
    if (qdp_names_find(keys, "format") < 0 || qdp_names_find(keys, "shape") < 0 ||
        qdp_names_find(keys, "data") < 0)
        return QDP_OK;
    return qdp_fail(err, QDP_EDATA, "it is a SciPy sparse matrix: save its toarray() instead");
}

static qdp_status open_archive(const qdp_open_request *request, qdp_archive **out, qdp_error *err) {
    npz_archive *self = malloc(sizeof *self);
    if (!self) return qdp_no_host_memory(err);
    *self = (npz_archive){{.open = open_array, .close = close_archive}, .verify = request->verify};
    *out = &self->base;
    QDP_TRY(qdp_zip_open(request->bytes, &self->zip, err));
    return list_arrays(self, err);
}

static bool recognises(const uint8_t *start, size_t size) {
    return qdp_zip_starts_with(start, size, ".npy");
}

const qdp_format qdp_format_npz = {.name = "npz",
                                   .extensions = ".npz",
                                   .holds = QDP_HOLDS_ARCHIVE,
                                   .needs_seek = true,
                                   .recognises = recognises,
                                   .open_archive = open_archive};
