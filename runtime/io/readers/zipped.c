/* Reads one table or array out of a zip archive, as if it were a file of its own. */
#include <string.h>
#include <strings.h>

#include "base/options.h"
#include "base/paths.h"
#include "io/arrays/zip.h"
#include "io/foreign.h"
#include "io/formats.h"
#include "io/readers/readers.h"

static bool starts_as(const char *name, const char *start) {
    return strncasecmp(name, start, strlen(start)) == 0;
}

/* Leaves out folders, hidden files, and what the archiver of macOS adds. */
static bool is_file(const char *name) {
    const char *base = qdp_base_name(name);
    return *base && *base != '.' && !starts_as(name, "__MACOSX/");
}

static bool is_data(const char *name) {
    const char *base = qdp_base_name(name);
    return is_file(name) && qdp_format_of_path(name) && !starts_as(base, "readme") &&
           !starts_as(base, "license") && !starts_as(base, "licence");
}

static bool is_workbook(const qdp_names *names) {
    return qdp_names_find(names, "xl/workbook.xml") >= 0 ||
           qdp_names_find(names, "xl/workbook.bin") >= 0 ||
           (qdp_names_find(names, "mimetype") >= 0 && qdp_names_find(names, "content.xml") >= 0);
}

/* The ways to look for the member, from the most exact on. The first two go by `key`. */
typedef enum { BY_PATH, BY_NAME, ANY_DATA, ANY_FILE } criterion;

static bool meets(const char *name, criterion wanted, const char *key) {
    switch (wanted) {
    case BY_PATH: return strcmp(name, key) == 0;
    case BY_NAME: return is_file(name) && strcmp(qdp_base_name(name), key) == 0;
    case ANY_DATA: return is_data(name);
    default: return is_file(name);
    }
}

/* Lists the members that meet the first criterion that any does. `*last` is the last of them. */
static qdp_status find_members(const qdp_names *names, const char *key, qdp_names *found,
                               int64_t *last, qdp_error *err) {
    const criterion first = key ? BY_PATH : ANY_DATA;
    for (criterion wanted = first; wanted <= first + 1 && found->count == 0; wanted++) {
        for (int64_t i = 0; i < names->count; i++) {
            if (!meets(names->items[i], wanted, key)) continue;
            QDP_TRY(qdp_names_add(found, names->items[i], strlen(names->items[i]), err));
            *last = i;
        }
    }
    return QDP_OK;
}

static qdp_status choose_member(const qdp_names *names, const qdp_open_request *request,
                                qdp_names *found, int64_t *index, qdp_error *err) {
    const char *key = request->options->key;
    QDP_TRY(find_members(names, key, found, index, err));
    if (found->count == 1) return QDP_OK;
    const bool is_absent = found->count == 0;
    if (is_absent) QDP_TRY(find_members(names, NULL, found, index, err));
    if (found->count == 0) return qdp_fail(err, QDP_EDATA, "the archive holds no file");
    if (is_absent)
        qdp_fail(err, QDP_EINVAL, "it has no file %s, only %s", qdp_quoted(key, strlen(key)).text,
                 qdp_names_phrase(found).text);
    else
        qdp_fail(err, QDP_EINVAL, "it holds the files %s: %s", qdp_names_phrase(found).text,
                 request->labels_only ? "unpack the one with the labels" : "choose one with `key`");
    return qdp_with_option(err, QDP_EINVAL, "key");
}

/* The caller releases member->bytes, even on failure. */
static qdp_status open_member(qdp_zip *zip, int64_t index, qdp_open_request *member,
                              qdp_reader **out, qdp_error *err) {
    uint32_t crc;
    const qdp_format *format;
    QDP_TRY(qdp_zip_member(zip, index, member->verify, &member->bytes, &crc, err));
    /* Two layers of compression would multiply the ratio that each may have. */
    if (!member->bytes->inflated) QDP_TRY(qdp_bytes_gunzip(&member->bytes, err));
    else if (qdp_has_suffix(qdp_zip_names(zip)->items[index], ".gz"))
        return qdp_fail(err, QDP_EDATA, "it is compressed twice: unpack the archive");
    QDP_TRY(
        qdp_format_of_file(qdp_zip_names(zip)->items[index], true, member->bytes, &format, err));
    if (format == &qdp_format_zip || format->holds == QDP_HOLDS_ARCHIVE)
        return qdp_fail(err, QDP_EDATA, "it is an archive within an archive: unpack it");
    if (format->needs_seek) QDP_TRY(qdp_bytes_make_seekable(&member->bytes, err));
    return qdp_open_request_as(format, member, out, err);
}

static qdp_status read_zip(qdp_zip *zip, const qdp_open_request *request, qdp_reader **out,
                           qdp_error *err) {
    const qdp_names *names = qdp_zip_names(zip);
    if (is_workbook(names))
        return qdp_refuse_workbook(qdp_plain_path(request->path, request->bytes), err);
    qdp_names found = {0};
    int64_t index = 0;
    qdp_status status = choose_member(names, request, &found, &index, err);
    qdp_names_free(&found);
    QDP_TRY(status);

    qdp_source_options options = *request->options;
    options.key = NULL;
    qdp_open_request member = *request;
    member.options = &options;
    member.bytes = NULL;
    status = open_member(zip, index, &member, out, err);
    qdp_bytes_release(member.bytes);
    const qdp_phrase name = qdp_printable(names->items[index], strlen(names->items[index]));
    if (status != QDP_OK) return qdp_fail_within(err, status, "%s", name.text);

    int64_t files = 0;
    for (int64_t i = 0; i < names->count; i++) files += is_file(names->items[i]);
    if (files == 1 || request->options->key) return QDP_OK;
    return qdp_reader_note(*out, err, "read %s, and left out the archive's other files", name.text);
}

static qdp_status open_zip(const qdp_open_request *request, qdp_reader **out, qdp_error *err) {
    qdp_zip *zip;
    qdp_status status = qdp_zip_open(request->bytes, &zip, err);
    if (status == QDP_OK) status = read_zip(zip, request, out, err);
    qdp_zip_close(zip);
    return status;
}

/* It takes the options of text files on behalf of its member, whose own format checks them. */
const qdp_format qdp_format_zip = {
    .name = "zip",
    .extensions = ".zip",
    .holds = QDP_HOLDS_TABLE,
    .text = true,
    .secondary = true,
    .needs_seek = true,
    .open = open_zip,
};
