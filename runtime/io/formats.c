#include "io/formats.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/options.h"
#include "base/paths.h"
#include "io/foreign.h"

/* clang-format off */
static const qdp_format *const inputs[] = {
    &qdp_format_csv,
    &qdp_format_parquet,
    &qdp_format_arrow,
    &qdp_format_npy,
    &qdp_format_dlpack,
    &qdp_format_npz,
    &qdp_format_safetensors,
    &qdp_format_torch,
    &qdp_format_tensorproto,
    &qdp_format_idx,
    &qdp_format_arff,
    &qdp_format_jsonl,
    &qdp_format_zip,
    NULL,
};

static const qdp_output_format *const outputs[] = {
    &qdp_output_dlpack,
    &qdp_output_npy,
    &qdp_output_safetensors,
    &qdp_output_csv,
    &qdp_output_tsv,
    NULL,
};
/* clang-format on */

enum { SNIFFED_BYTES = 512, SNIFFED_COMMENT_BYTES = 64 << 10 };

/* Whether the first `size` characters of `text` end in one of the words of `extensions`. */
static bool ends_in(const char *text, size_t size, const char *extensions) {
    for (const char *word = extensions; *word; word += strspn(word, " ")) {
        const size_t length = strcspn(word, " ");
        if (size >= length && strncasecmp(text + size - length, word, length) == 0) return true;
        word += length;
    }
    return false;
}

static bool answers_to(const char *wanted, const char *name, const char *extensions) {
    char dotted[32];
    (void)snprintf(dotted, sizeof dotted, ".%s", wanted);
    return strcasecmp(wanted, name) == 0 || ends_in(dotted, strlen(dotted), extensions);
}

static void add_word(qdp_phrase *list, const char *word) {
    const size_t used = strlen(list->text);
    (void)snprintf(list->text + used, sizeof list->text - used, "%s%s", used ? ", " : "", word);
}

qdp_status qdp_format_named(const char *name, const qdp_format **out, qdp_error *err) {
    qdp_phrase names = {""};
    for (int i = 0; inputs[i]; i++) {
        add_word(&names, inputs[i]->name);
        if (!answers_to(name, inputs[i]->name, inputs[i]->extensions)) continue;
        *out = inputs[i];
        return QDP_OK;
    }
    qdp_fail(err, QDP_EINVAL, "unknown format '%s': the formats are %s", name, names.text);
    return qdp_with_option(err, QDP_EINVAL, "format");
}

const qdp_format *qdp_format_of_path(const char *path) {
    const size_t size = strlen(path) - (qdp_has_suffix(path, ".gz") ? 3 : 0);
    for (int i = 0; inputs[i]; i++)
        if (ends_in(path, size, inputs[i]->extensions)) return inputs[i];
    return NULL;
}

static const qdp_format *sniff(const qdp_format *named, const uint8_t *start, size_t size) {
    /* A text file may start with another format's magic letters, but then it has no zero bytes. */
    if (named && named->text && !memchr(start, 0, size)) {
        if (qdp_format_arff.recognises(start, size)) return &qdp_format_arff;
        return qdp_format_jsonl.recognises(start, size) ? &qdp_format_jsonl : named;
    }
    if (named && named->recognises && named->recognises(start, size)) return named;
    for (int i = 0; inputs[i]; i++)
        if (inputs[i]->recognises && inputs[i]->recognises(start, size)) return inputs[i];
    /* An .npz or a torch file is a zip too, whatever its first member is. */
    if ((!named || named->holds == QDP_HOLDS_TABLE) && qdp_starts_with(start, size, "PK\3\4"))
        return &qdp_format_zip;
    return named ? named : &qdp_format_csv;
}

qdp_status qdp_format_of_file(const char *path, bool member, qdp_bytes *bytes,
                              const qdp_format **out, qdp_error *err) {
    const uint8_t *start;
    size_t size;
    QDP_TRY(qdp_bytes_peek(bytes, SNIFFED_BYTES, &start, &size, err));
    /* An ARFF file may describe its data at length before the line that it is known by. */
    if (size > 0 && start[0] == '%' && !memchr(start, 0, size))
        QDP_TRY(qdp_bytes_peek(bytes, SNIFFED_COMMENT_BYTES, &start, &size, err));
    const qdp_format *named = qdp_format_of_path(path);
    if (size == 0 && !(named && named->text)) return qdp_fail(err, QDP_EDATA, "the file is empty");
    const qdp_format *format = sniff(named, start, size);
    /* JSON Lines start as the JSON documents do that are refused. */
    if (format != &qdp_format_jsonl || size == 0 || start[0] != '{')
        QDP_TRY(qdp_refuse_foreign(member ? NULL : qdp_plain_path(path, bytes), start, size, err));
    *out = format;
    return QDP_OK;
}

qdp_status qdp_output_format_for(const char *path, const char *name, const qdp_output_format **out,
                                 qdp_error *err) {
    qdp_phrase names = {""};
    for (int i = 0; outputs[i]; i++) {
        const qdp_output_format *format = outputs[i];
        if (name ? answers_to(name, format->name, format->extensions)
                 : ends_in(path, strlen(path), format->extensions)) {
            *out = format;
            return QDP_OK;
        }
        add_word(&names, format->extensions);
    }
    if (name)
        return qdp_fail(err, QDP_EINVAL, "cannot write the format '%s', only %s", name, names.text);
    return qdp_fail(err, QDP_EINVAL, "%s: an output's name must end in one of %s", path,
                    names.text);
}
