#include "io/labels/file_forms.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/errors.h"
#include "base/text.h"
#include "io/arrays/npy.h"
#include "io/csv/floats.h"

static bool may_be_formula(const char *text) {
    text += strspn(text, " \t\r\n");
    if (!*text || !strchr("=+-@", *text)) return false;
    const char *rest = text + 1;
    if (*text == '=' || *text == '@') return true;
    double value;
    return *rest && !qdp_csv_parse_float(rest, rest + strlen(rest), '.', &value);
}

void qdp_put_label_line(FILE *stream, const char *text) {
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

/* In the spool a label is a digit for its kind, its text, and a zero. */
void qdp_put_spooled_label(FILE *stream, qdp_label_kind kind, const char *text) {
    (void)fprintf(stream, "%d%s%c", (int)kind, text, '\0');
}

typedef struct {
    qdp_label_kind kind;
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

static qdp_status visit_spool(FILE *spool, label_visitor *visit, array *out, qdp_error *err) {
    char *label = NULL;
    size_t room = 0;
    qdp_status status = fseek(spool, 0, SEEK_SET) == 0 ? QDP_OK : damaged(err);
    while (status == QDP_OK && getdelim(&label, &room, '\0', spool) > 0)
        status = *label ? visit(out, (qdp_label_kind)(*label - '0'), label + 1, err) : damaged(err);
    if (status == QDP_OK && !feof(spool))
        status = qdp_fail_system(err, errno, "cannot read the labels back");
    free(label);
    return status;
}

static qdp_status measure(array *out, qdp_label_kind kind, const char *text, qdp_error *err) {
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

static qdp_status write_array(FILE *spool, array *out, qdp_error *err) {
    QDP_TRY(qdp_converter_open(&out->to_utf32, "UTF-8", "UTF-32LE", err));
    QDP_TRY(visit_spool(spool, measure, out, err));
    out->item_bytes = out->kind == QDP_LABELS_TEXT ? out->characters * sizeof(uint32_t) : 8;
    char descr[32], header[QDP_NPY_HEADER_ROOM];
    if (out->kind == QDP_LABELS_TEXT) (void)snprintf(descr, sizeof descr, "<U%zu", out->characters);
    else (void)snprintf(descr, sizeof descr, "<%c8", out->kind == QDP_LABELS_REAL ? 'f' : 'i');
    const size_t header_bytes = qdp_npy_header(descr, (qdp_shape){1, {out->count}}, header);
    QDP_TRY(qdp_outfile_begin(out->npy, header_bytes, (double)out->count * (double)out->item_bytes,
                              NULL, err));
    out->item = malloc(out->item_bytes);
    if (!out->item) return qdp_no_host_memory(err);
    QDP_TRY(visit_spool(spool, store, out, err));
    return qdp_outfile_commit(out->npy, header, err);
}

qdp_status qdp_unspool_labels(qdp_outfile *spool, qdp_outfile *npy, qdp_error *err) {
    FILE *labels;
    QDP_TRY(qdp_outfile_read_back(spool, &labels, err));
    array out = {.characters = 1, .npy = npy};
    const qdp_status status = write_array(labels, &out, err);
    (void)fclose(labels);
    qdp_converter_close(&out.to_utf32);
    free(out.item);
    return status;
}
