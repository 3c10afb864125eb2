/* Writes a job's labels to a .csv or .npy file. A .npy file's dtype is known only after the last
 * label, so its labels go to a temporary file first. There each is a digit for its kind, its text,
 * and a zero. */
#include "qdp/label_sink.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/paths.h"
#include "base/text.h"
#include "io/arrays/npy.h"
#include "io/csv/floats.h"
#include "io/labels/list.h"
#include "io/outfile.h"

struct qdp_label_sink {
    qdp_outfile *file;
    qdp_outfile *temporary; /* for a .npy file only */
    int64_t rows;
};

/* ---- A .csv file ---- */

static bool may_be_formula(const char *text) {
    text += strspn(text, " \t\r\n");
    if (!*text || !strchr("=+-@", *text)) return false;
    const char *rest = text + 1;
    if (*text == '=' || *text == '@') return true;
    double value;
    return *rest && !qdp_csv_parse_float(rest, rest + strlen(rest), '.', &value);
}

/* Writes a label in such a way that no spreadsheet takes it for a formula. */
static void put_csv_line(FILE *stream, const char *text) {
    const size_t size = strlen(text);
    const bool guarded = may_be_formula(text);
    const bool quoted = guarded || size == 0 || strchr(" #`", text[0]) || text[size - 1] == ' ' ||
                        strpbrk(text, "\",;|\t\r\n");
    if (quoted) (void)fputs(guarded ? "\"'" : "\"", stream);
    for (; *text; text++) {
        if (*text == '"') (void)fputc('"', stream);
        (void)fputc(*text, stream);
    }
    (void)fputs(quoted ? "\"\n" : "\n", stream);
}

/* ---- A .npy file ---- */

typedef struct {
    qdp_label_kind kind;
    bool has_long_integer; /* one that a real cannot hold */
    int64_t count;
    size_t characters; /* of the longest label */
    qdp_outfile *npy;
    qdp_converter to_utf32;
    char *item;
    size_t item_bytes;
} array;

static qdp_status damaged(qdp_error *err) {
    return qdp_fail(err, QDP_EDATA, "the labels written so far are damaged");
}

typedef qdp_status label_visitor(array *out, qdp_label_kind kind, const char *text, qdp_error *err);

static qdp_status visit_labels(FILE *labels, label_visitor *visit, array *out, qdp_error *err) {
    char *label = NULL;
    size_t room = 0;
    qdp_status status = fseek(labels, 0, SEEK_SET) == 0 ? QDP_OK : damaged(err);
    while (status == QDP_OK && getdelim(&label, &room, '\0', labels) > 0)
        status = *label ? visit(out, (qdp_label_kind)(*label - '0'), label + 1, err) : damaged(err);
    if (status == QDP_OK && !feof(labels))
        status = qdp_fail_system(err, errno, "cannot read the labels back");
    free(label);
    return status;
}

static qdp_status measure(array *out, qdp_label_kind kind, const char *text, qdp_error *err) {
    if (kind == QDP_LABELS_INTEGER && !qdp_label_fits_real(strtoll(text, NULL, 10)))
        out->has_long_integer = true;
    size_t characters = 0;
    for (size_t left = strlen(text); left > 0;) {
        uint32_t codes[256];
        const qdp_converted done = qdp_convert(&out->to_utf32, text, left, codes, sizeof codes);
        if (done.read == 0) return damaged(err);
        characters += done.written / sizeof *codes;
        text += done.read;
        left -= done.read;
    }
    if (characters > out->characters) out->characters = characters;
    if (kind > out->kind) out->kind = kind;
    out->count++;
    return QDP_OK;
}

static qdp_status store(array *out, qdp_label_kind kind, const char *text, qdp_error *err) {
    (void)kind;
    char *item = memset(out->item, 0, out->item_bytes);
    qdp_label number = {0};
    if (out->kind == QDP_LABELS_INTEGER) number.integer = strtoll(text, NULL, 10);
    if (out->kind == QDP_LABELS_REAL)
        qdp_csv_parse_float(text, text + strlen(text), '.', &number.real);
    if (out->kind == QDP_LABELS_TEXT)
        qdp_convert(&out->to_utf32, text, strlen(text), item, out->item_bytes);
    else memcpy(item, &number, sizeof number);
    return qdp_outfile_append(out->npy, item, out->item_bytes, err);
}

static qdp_status write_array(FILE *labels, array *out, qdp_error *err) {
    QDP_TRY(qdp_converter_open(&out->to_utf32, "UTF-8", "UTF-32LE", err));
    QDP_TRY(visit_labels(labels, measure, out, err));
    if (out->kind == QDP_LABELS_REAL && out->has_long_integer) out->kind = QDP_LABELS_TEXT;
    out->item_bytes = out->kind == QDP_LABELS_TEXT ? out->characters * sizeof(uint32_t) : 8;
    char descr[32], header[QDP_NPY_HEADER_ROOM];
    if (out->kind == QDP_LABELS_TEXT) (void)snprintf(descr, sizeof descr, "<U%zu", out->characters);
    else (void)snprintf(descr, sizeof descr, "<%c8", out->kind == QDP_LABELS_REAL ? 'f' : 'i');
    const size_t header_bytes = qdp_npy_header(descr, (qdp_shape){1, {out->count}}, header);
    QDP_TRY(qdp_outfile_begin(out->npy, header_bytes, (double)out->count * (double)out->item_bytes,
                              NULL, err));
    out->item = malloc(out->item_bytes);
    if (!out->item) return qdp_no_host_memory(err);
    QDP_TRY(visit_labels(labels, store, out, err));
    return qdp_outfile_commit(out->npy, header, err);
}

/* Writes the temporary file's labels as int64, float64 or NumPy's strings, and commits `npy`. */
static qdp_status write_npy(qdp_outfile *temporary, qdp_outfile *npy, qdp_error *err) {
    FILE *labels;
    QDP_TRY(qdp_outfile_read_back(temporary, &labels, err));
    array out = {.characters = 1, .npy = npy};
    const qdp_status status = write_array(labels, &out, err);
    (void)fclose(labels);
    qdp_converter_close(&out.to_utf32);
    free(out.item);
    return status;
}

/* ---- The sink ---- */

static qdp_outfile *growing_file(const qdp_label_sink *sink) {
    return sink->temporary ? sink->temporary : sink->file;
}

qdp_status qdp_label_sink_open(const char *path, qdp_label_sink **out, qdp_error *err) {
    const bool is_npy = qdp_has_suffix(path, ".npy");
    if (!is_npy && !qdp_has_suffix(path, ".csv"))
        return qdp_fail(err, QDP_EINVAL, "%s: labels go to a .csv or a .npy file", path);
    qdp_label_sink *sink = calloc(1, sizeof *sink);
    if (!sink) return qdp_no_host_memory(err);
    char temporary[PATH_MAX + sizeof ".spool"];
    (void)snprintf(temporary, sizeof temporary, "%s.spool", path);
    qdp_status status = qdp_outfile_open(path, &sink->file, err);
    if (status == QDP_OK && is_npy) status = qdp_outfile_open(temporary, &sink->temporary, err);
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
        if (text && sink->temporary) (void)fprintf(stream, "%d%s%c", (int)kind, text, '\0');
        else if (text) put_csv_line(stream, text);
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
    if (from || sink->temporary) return QDP_OK;
    if (!name || !*name) name = "label";
    const qdp_labels header = {QDP_LABELS_TEXT, 1, &(qdp_label){.text = 0}, .text = (char *)name};
    return write_texts(sink, &header, QDP_LABELS_TEXT, err);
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
    if (!sink->temporary) return qdp_outfile_commit(sink->file, "", err);
    QDP_TRY(write_npy(sink->temporary, sink->file, err));
    qdp_outfile_discard(sink->temporary);
    return QDP_OK;
}

void qdp_label_sink_close(qdp_label_sink *sink) {
    if (!sink) return;
    qdp_outfile_close(sink->temporary);
    qdp_outfile_close(sink->file);
    free(sink);
}
