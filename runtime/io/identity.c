/* Tells which data a source reads, so that a job can be resumed, cannot overwrite its input,
 * and notices when another program does. */
#include <sys/stat.h>

#include "base/hash.h"
#include "base/options.h"
#include "base/paths.h"
#include "io/bytes/remote.h"
#include "io/crc32.h"
#include "io/source.h"

/* Files count by their base names, so that a job may be resumed from another directory or node. */
static uint64_t hash_files(uint64_t hash, const qdp_listing *listing) {
    for (int64_t i = 0; i < listing->count; i++) {
        hash = qdp_hash_text(hash, qdp_base_name(listing->files[i].path));
        hash = qdp_hash_number(hash, (uint64_t)listing->files[i].size);
        hash = qdp_hash_number(hash, (uint64_t)listing->files[i].time);
    }
    return qdp_hash_number(hash, (uint64_t)listing->count);
}

/* A buffer may be large, and its CRC is computed on all threads. */
static void hash_block(void *context, const void *data, size_t size) {
    uint64_t *hash = context;
    *hash = qdp_hash_number(*hash, qdp_crc32(0, data, size));
}

qdp_status qdp_source_fingerprint(qdp_source *source, uint64_t *out, qdp_error *err) {
    uint64_t hash = qdp_options_hash(&qdp_source_option_table, &source->options, 0);
    hash = hash_files(hash, &source->features.listing);
    hash = hash_files(hash, &source->labels.listing);
    hash = qdp_hash_number(hash, source->info.dtype);
    hash = qdp_hash_number(hash, (uint64_t)source->info.width);
    if (source->buffer) {
        qdp_reader *values;
        QDP_TRY(qdp_buffer_reader_open(source->buffer, &values, err));
        const qdp_status status = qdp_reader_scan(values, hash_block, &hash, err);
        qdp_reader_close(values);
        QDP_TRY(status);
    }
    *out = hash;
    return QDP_OK;
}

static qdp_status check_local_files(const qdp_listing *listing, qdp_error *err) {
    for (int64_t i = 0; i < listing->count; i++)
        if (qdp_require_not_rewritten(&listing->files[i], err) != QDP_OK)
            return qdp_fail_within(err, QDP_EDATA, "%s", listing->files[i].path);
    return QDP_OK;
}

qdp_status qdp_source_check_local_files(const qdp_source *source, qdp_error *err) {
    QDP_TRY(check_local_files(&source->features.listing, err));
    return check_local_files(&source->labels.listing, err);
}

/* One listing serves all the objects. If the store does not answer, they count as unchanged. */
static qdp_status check_objects(const qdp_input *input, qdp_error *err) {
    if (!input->path || !qdp_is_remote(input->path)) return QDP_OK;
    qdp_listing now = {0};
    const qdp_listed_file *changed =
        qdp_list_files(input->path, &input->options, &now, NULL) == QDP_OK
            ? qdp_listing_find_change(&input->listing, &now)
            : NULL;
    qdp_listing_free(&now);
    if (!changed) return QDP_OK;
    return qdp_fail(err, QDP_EDATA, "%s: the file changed since the source was opened",
                    changed->path);
}

qdp_status qdp_source_check_files(const qdp_source *source, qdp_error *err) {
    QDP_TRY(qdp_source_check_local_files(source, err));
    QDP_TRY(check_objects(&source->features, err));
    return check_objects(&source->labels, err);
}

bool qdp_source_reads(const qdp_source *source, const char *path) {
    struct stat wanted, file;
    if (stat(path, &wanted) != 0) return false;
    for (int64_t i = 0; i < source->info.file_count; i++) {
        const char *name = source->info.files[i];
        const int found = strcmp(name, "-") == 0 ? fstat(0, &file) : stat(name, &file);
        if (found == 0 && file.st_dev == wanted.st_dev && file.st_ino == wanted.st_ino) return true;
    }
    return false;
}
