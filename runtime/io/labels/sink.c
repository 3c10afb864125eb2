/* Writes a job's labels to a .csv or .npy file. */
#include "qdp/label_sink.h"

#include <stdlib.h>
#include <string.h>

#include "base/paths.h"
#include "base/text.h"
#include "io/labels/file_forms.h"

struct qdp_label_sink {
    qdp_outfile *file;
    qdp_outfile *spool; /* for a .npy file only */
    int64_t rows;
};

static qdp_outfile *growing_file(const qdp_label_sink *sink) {
    return sink->spool ? sink->spool : sink->file;
}

static qdp_status open_spool(qdp_label_sink *sink, const char *path, qdp_error *err) {
    char *spool_path;
    if (asprintf(&spool_path, "%s.spool", path) < 0) return qdp_no_host_memory(err);
    const qdp_status status = qdp_outfile_open(spool_path, &sink->spool, err);
    free(spool_path);
    return status;
}

qdp_status qdp_label_sink_open(const char *path, qdp_label_sink **out, qdp_error *err) {
    const bool is_npy = qdp_has_suffix(path, ".npy");
    if (!is_npy && !qdp_has_suffix(path, ".csv"))
        return qdp_fail(err, QDP_EINVAL, "%s: labels go to a .csv or a .npy file", path);
    qdp_label_sink *sink = calloc(1, sizeof *sink);
    if (!sink) return qdp_no_host_memory(err);
    qdp_status status = qdp_outfile_open(path, &sink->file, err);
    if (status == QDP_OK && is_npy) status = open_spool(sink, path, err);
    if (status == QDP_OK) *out = sink;
    else qdp_label_sink_close(sink);
    return status;
}

static qdp_status write_texts(qdp_label_sink *sink, const qdp_labels *texts, qdp_label_kind kind,
                              qdp_error *err) {
    char *bytes = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&bytes, &size);
    if (!stream) return qdp_no_host_memory(err);
    qdp_status status = QDP_OK;
    for (int64_t i = 0; status == QDP_OK && i < texts->count; i++) {
        char *text = NULL; /* a script's own labels may be any bytes */
        status = qdp_utf8_copy(texts->text + texts->values[i].text, &text, err);
        if (text && sink->spool) qdp_put_spooled_label(stream, kind, text);
        else if (text) qdp_put_label_line(stream, text);
        free(text);
    }
    const bool failed = ferror(stream) != 0;
    if (fclose(stream) != 0 || failed || !bytes) status = qdp_no_host_memory(err);
    if (status == QDP_OK) status = qdp_outfile_append(growing_file(sink), bytes, size, err);
    free(bytes);
    return status;
}

qdp_status qdp_label_sink_begin(qdp_label_sink *sink, const char *name, const qdp_sink_mark *from,
                                qdp_error *err) {
    QDP_TRY(qdp_outfile_begin(growing_file(sink), 0, 0, from, err));
    sink->rows = from ? from->rows : 0;
    if (from || sink->spool) return QDP_OK;
    if (!name || !*name) name = "label";
    qdp_labels header = {0};
    qdp_status status = qdp_labels_add_text(&header, name, strlen(name), err);
    if (status == QDP_OK) status = write_texts(sink, &header, QDP_LABELS_TEXT, err);
    qdp_labels_free(&header);
    return status;
}

qdp_status qdp_label_sink_append(qdp_label_sink *sink, const qdp_labels *labels, qdp_error *err) {
    /* Every label is written as text, so the file does not depend on the size of a batch. */
    qdp_labels texts = {.kind = QDP_LABELS_TEXT};
    qdp_status status = qdp_labels_add_from(&texts, labels, 0, labels->count, err);
    if (status == QDP_OK) status = write_texts(sink, &texts, labels->kind, err);
    if (status == QDP_OK) sink->rows += labels->count;
    qdp_labels_free(&texts);
    return status;
}

qdp_status qdp_label_sink_sync(qdp_label_sink *sink, qdp_sink_mark *mark, qdp_error *err) {
    QDP_TRY(qdp_outfile_sync(growing_file(sink), err));
    *mark = qdp_outfile_mark(growing_file(sink));
    mark->rows = sink->rows;
    return QDP_OK;
}

qdp_status qdp_label_sink_commit(qdp_label_sink *sink, qdp_error *err) {
    if (!sink->spool) return qdp_outfile_commit(sink->file, "", err);
    QDP_TRY(qdp_unspool_labels(sink->spool, sink->file, err));
    qdp_outfile_discard(sink->spool);
    return QDP_OK;
}

void qdp_label_sink_close(qdp_label_sink *sink) {
    if (!sink) return;
    qdp_outfile_close(sink->spool);
    qdp_outfile_close(sink->file);
    free(sink);
}
