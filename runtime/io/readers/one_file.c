/* Opens one file of a source: finds its format, picks an archive's array and applies options. */
#include "io/readers/readers.h"

#include <string.h>

#include "base/options.h"
#include "io/bytes/remote.h"
#include "io/formats.h"

qdp_status qdp_input_request(qdp_input *input, int64_t index, qdp_open_request *request,
                             qdp_error *err) {
    const char *path = input->listing.files[index].path;
    *request = (qdp_open_request){.path = path,
                                  .options = &input->options,
                                  .labels_only = input->labels_only,
                                  .verify = input->verify,
                                  .labels_elsewhere = input->labels_elsewhere};
    QDP_TRY(qdp_is_remote(path)
                ? qdp_remote_open(path, input->options.storage, &request->bytes, err)
                : qdp_bytes_open_file(path, &request->bytes, err));
    QDP_TRY(qdp_require_unchanged(&input->listing.files[index], err));
    QDP_TRY(qdp_bytes_gunzip(&request->bytes, err));
    if (input->options.format)
        QDP_TRY(qdp_format_named(input->options.format, &input->format, err));
    else QDP_TRY(qdp_format_of_file(path, false, request->bytes, &input->format, err));
    return input->format->needs_seek ? qdp_bytes_make_seekable(&request->bytes, err) : QDP_OK;
}

static qdp_status refuse_foreign_options(const qdp_format *format, const qdp_source_options *o,
                                         qdp_error *err) {
    qdp_source_options own = *o;
    own.charset = NULL; /* it may be meant for the source's other file, so source.c checks it */
    const char *option = NULL;
    for (const qdp_option *row = qdp_source_option_table.rows; row->name && !option; row++)
        if (row->text_only && !format->text && qdp_option_is_set(row, &own)) option = row->name;
    if (format->holds == QDP_HOLDS_ARRAY && o->key) option = "key";
    if (!option) return QDP_OK;
    qdp_fail(err, QDP_EINVAL, "the option `%s` means nothing for the %s format", option,
             format->name);
    return qdp_with_option(err, QDP_EINVAL, option);
}

/* Finds the array named `key` or, without a key, the only array other than `taken`. */
static qdp_status find_array(const qdp_names *keys, const char *key, int64_t taken, int64_t *index,
                             qdp_error *err) {
    if (keys->count == 0) return qdp_fail(err, QDP_EDATA, "it holds no array");
    if (key) {
        *index = qdp_names_find(keys, key);
        const qdp_names later = {keys->items + *index + 1, keys->count - *index - 1};
        if (qdp_names_find(&later, key) >= 0)
            return qdp_fail(err, QDP_EDATA, "it has several arrays named '%s'", key);
        if (*index >= 0) return QDP_OK;
        return qdp_fail(err, QDP_EINVAL, "it has no array '%s', only %s", key,
                        qdp_names_phrase(keys).text);
    }
    *index = taken == 0;
    if (keys->count - (taken >= 0) == 1) return QDP_OK;
    if (keys->count == 1) return qdp_fail(err, QDP_EINVAL, "it holds no array but the labels");
    return qdp_fail(err, QDP_EINVAL, "it holds the arrays %s: choose one with `key`",
                    qdp_names_phrase(keys).text);
}

static qdp_status open_array(qdp_archive *archive, int64_t index, qdp_reader **out,
                             qdp_error *err) {
    const char *key = archive->keys.items[index];
    const qdp_status status = archive->open(archive, index, out, err);
    if (status == QDP_OK || !*key) return status;
    return qdp_fail_within(err, status, "array '%s'", qdp_printable(key, strlen(key)).text);
}

static qdp_status open_label_array(qdp_archive *archive, int64_t index, const qdp_column *column,
                                   qdp_reader **reader, qdp_error *err) {
    QDP_TRY(open_array(archive, index, reader, err));
    QDP_TRY(qdp_select_array_labels(reader, column, err));
    (*reader)->label_name = strdup(archive->keys.items[index]);
    return (*reader)->label_name ? QDP_OK : qdp_no_host_memory(err);
}

static qdp_status read_archive(qdp_archive *archive, const qdp_open_request *request,
                               qdp_reader **reader, qdp_error *err) {
    qdp_source_options options = *request->options;
    const char *label_key = options.label ? options.label->name : NULL;
    if (label_key) options.label = NULL;
    int64_t label_index = -1, index = 0;
    if (label_key || request->labels_only)
        QDP_TRY(qdp_with_option(err, find_array(&archive->keys, label_key, -1, &label_index, err),
                                "label"));
    if (request->labels_only)
        return open_label_array(archive, label_index, options.label, reader, err);

    QDP_TRY(qdp_with_option(err, find_array(&archive->keys, options.key, label_index, &index, err),
                            "key"));
    QDP_TRY(open_array(archive, index, reader, err));
    QDP_TRY(qdp_select_array_columns(reader, &options, err));
    if (!label_key) return QDP_OK;
    qdp_reader *labels = NULL;
    const qdp_status status = open_label_array(archive, label_index, NULL, &labels, err);
    if (status == QDP_OK) return qdp_attach_labels(reader, labels, NULL, err);
    qdp_reader_close(labels);
    return status;
}

qdp_status qdp_open_request_as(const qdp_format *format, const qdp_open_request *request,
                               qdp_reader **reader, qdp_error *err) {
    QDP_TRY(refuse_foreign_options(format, request->options, err));
    if (format->holds == QDP_HOLDS_ARCHIVE) {
        qdp_archive *archive = NULL;
        qdp_status status = format->open_archive(request, &archive, err);
        if (status == QDP_OK) status = read_archive(archive, request, reader, err);
        qdp_archive_close(archive);
        return status;
    }
    QDP_TRY(format->open(request, reader, err));
    if (format->holds == QDP_HOLDS_TABLE) return QDP_OK;
    if (request->labels_only) return qdp_select_array_labels(reader, request->options->label, err);
    return qdp_select_array_columns(reader, request->options, err);
}

qdp_status qdp_input_open_file(qdp_input *input, int64_t index, qdp_reader **out, qdp_error *err) {
    const char *path = input->listing.files[index].path;
    if (strcmp(path, "-") == 0) path = "standard input";
    qdp_open_request request;
    qdp_reader *reader = NULL;
    qdp_status status = qdp_input_request(input, index, &request, err);
    if (status == QDP_OK) status = qdp_open_request_as(input->format, &request, &reader, err);
    qdp_bytes_release(request.bytes);
    if (status != QDP_OK) {
        qdp_reader_close(reader);
        return qdp_fail_within(err, status, "%s", path);
    }
    reader->path = path;
    *out = reader;
    return QDP_OK;
}

qdp_status qdp_input_open(qdp_input *input, qdp_reader **out, qdp_error *err) {
    if (input->listing.several) return qdp_input_open_many(input, out, err);
    return qdp_input_open_file(input, 0, out, err);
}
