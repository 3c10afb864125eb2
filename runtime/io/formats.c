#include "io/formats.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/options.h"
#include "base/paths.h"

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

enum { SNIFFED_BYTES = 512 };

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

/* Refuses files that would otherwise be tried as CSV, and be misread or get a confusing error. */
static qdp_status refuse_foreign(const uint8_t *start, size_t size, qdp_error *err) {
    static const char resave[] = "save the array as .npy, Parquet or CSV";
    static const char unpack[] = "only gzip is read, so unpack it, or pipe it to standard input";
    static const struct {
        const char *what, *advice, *magics[6];
        bool text;
    } kinds[] = {
        {"compressed with zstd", unpack, {"\x28\xb5\x2f\xfd"}, false},
        {"compressed with xz", unpack, {"\xfd\x37\x7a\x58\x5a"}, false},
        {"compressed with lz4", unpack, {"\x04\x22\x4d\x18"}, false},
        {"compressed with bzip2", unpack, {"BZh91AY&SY"}, false},
        {"an HDF5 file", resave, {"\x89HDF\r\n"}, false},
        {"a MATLAB file", resave, {"MATLAB 5.0 MAT-file", "MATLAB 7.3 MAT-file"}, false},
        {"a Matrix Market file", resave, {"%%MatrixMarket"}, true},
        {"JSON or a printed array", resave, {"[[", "[{", "[\n", "{\"", "{\n"}, true},
        {"a web page", "download the data itself", {"<!DOCTYPE", "<!doctype", "<html"}, true},
        {"a Git LFS pointer", "run `git lfs pull`", {"version https://git-lfs"}, true},
    };
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        /* A safetensors file starts with a length, whose first bytes may happen to match. */
        if (kinds[i].text && size > 0 && memchr(start, 0, size)) continue;
        for (const char *const *magic = kinds[i].magics; *magic; magic++)
            if (qdp_starts_with(start, size, *magic))
                return qdp_fail(err, QDP_EDATA, "it is %s: %s", kinds[i].what, kinds[i].advice);
    }
    return QDP_OK;
}

static const qdp_format *sniff(const qdp_format *named, const uint8_t *start, size_t size) {
    /* A text file may start with another format's magic letters, but then it has no zero bytes. */
    if (named && named->text && !memchr(start, 0, size)) return named;
    if (named && named->recognises && named->recognises(start, size)) return named;
    for (int i = 0; inputs[i]; i++)
        if (inputs[i]->recognises && inputs[i]->recognises(start, size)) return inputs[i];
    return named ? named : &qdp_format_csv;
}

qdp_status qdp_format_of_file(const char *path, qdp_bytes *bytes, const qdp_format **out,
                              qdp_error *err) {
    const uint8_t *start;
    size_t size;
    QDP_TRY(qdp_bytes_peek(bytes, SNIFFED_BYTES, &start, &size, err));
    QDP_TRY(refuse_foreign(start, size, err));
    const qdp_format *named = qdp_format_of_path(path);
    if (size == 0 && !(named && named->text)) return qdp_fail(err, QDP_EDATA, "the file is empty");
    *out = sniff(named, start, size);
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
