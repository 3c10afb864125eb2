#include "job/bad_row_file.h"

#include <limits.h>
#include <stdlib.h>

static qdp_status open_file(qdp_outfile **file, const char *checkpoint_path,
                            const qdp_sink_mark *from, qdp_error *err) {
    char path[2 * PATH_MAX];
    (void)snprintf(path, sizeof path, "%s" QDP_BAD_ROWS_SUFFIX, checkpoint_path);
    QDP_TRY(qdp_outfile_open(path, file, err));
    return qdp_outfile_begin(*file, 0, 0, from, err);
}

qdp_status qdp_bad_rows_save(qdp_outfile **file, const char *checkpoint_path,
                             qdp_checkpoint *checkpoint, qdp_error *err) {
    const int64_t saved = checkpoint->bad_row_file.rows, count = checkpoint->bad_row_count;
    if (saved == count) return QDP_OK;
    if (!*file) QDP_TRY(open_file(file, checkpoint_path, NULL, err));
    QDP_TRY(qdp_outfile_append(*file, checkpoint->bad_rows + saved,
                               (size_t)(count - saved) * sizeof(int64_t), err));
    QDP_TRY(qdp_outfile_sync(*file, err));
    checkpoint->bad_row_file = qdp_outfile_mark(*file);
    checkpoint->bad_row_file.rows = count;
    return QDP_OK;
}

qdp_status qdp_bad_rows_load(qdp_outfile **file, const char *checkpoint_path,
                             qdp_checkpoint *checkpoint, qdp_error *err) {
    const size_t count = checkpoint->bad_row_file.bytes / sizeof(int64_t);
    checkpoint->bad_row_file.rows = (int64_t)count;
    if (count == 0) return QDP_OK;
    QDP_TRY(open_file(file, checkpoint_path, &checkpoint->bad_row_file, err));
    checkpoint->bad_rows = calloc(count, sizeof(int64_t));
    if (!checkpoint->bad_rows) return qdp_no_host_memory(err);
    FILE *saved = NULL;
    QDP_TRY(qdp_outfile_read_back(*file, &saved, err));
    checkpoint->bad_row_count = (int64_t)fread(checkpoint->bad_rows, sizeof(int64_t), count, saved);
    (void)fclose(saved);
    if (checkpoint->bad_row_count == (int64_t)count) return QDP_OK;
    return qdp_fail(err, QDP_EIO, "%s: cannot read its bad rows", checkpoint_path);
}
