/* Opening a source, and reading it at its position. */
#include "io/source.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/descriptors.h"
#include "base/options.h"

void qdp_source_close(qdp_source *source) {
    if (!source) return;
    qdp_reader_close(source->reader);
    qdp_buffer_release(source->buffer);
    qdp_listing_free(&source->features.listing);
    qdp_listing_free(&source->labels.listing);
    qdp_arena_free(&source->arena);
    qdp_names_free(&source->notes);
    free((void *)source->files);
    free(source);
}

/* Splits the options between the features' files and the labels'. */
static qdp_status set_inputs(qdp_source *source, const char *path,
                             const qdp_source_options *options, bool verify, qdp_error *err) {
    if (options) source->options = *options;
    if (!source->options.columns) source->options.column_count = 0;
    QDP_TRY(qdp_options_keep(&qdp_source_option_table, &source->options, &source->arena, err));
    QDP_TRY(qdp_arena_keep(&source->arena, &path, err));
    const qdp_source_options *o = &source->options;
    source->info.name = path;
    source->features = (qdp_input){.path = path, .options = *o, .verify = verify};
    if (!o->label_path) return QDP_OK;
    source->features.labels_elsewhere = true;
    source->features.options.label = NULL;
    source->features.options.label_path = NULL;
    source->labels =
        (qdp_input){.path = o->label_path,
                    .options = {.label = o->label, .storage = o->storage, .charset = o->charset},
                    .labels_only = true,
                    .verify = verify};
    return QDP_OK;
}

static qdp_status list(qdp_input *input, qdp_error *err) {
    if (!input->path) return QDP_OK;
    if (!*input->path) return qdp_fail(err, QDP_EINVAL, "the path of a source is empty");
    const qdp_status status = qdp_list_files(input->path, &input->options, &input->listing, err);
    return status == QDP_OK ? QDP_OK : qdp_fail_within(err, status, "%s", input->path);
}

static qdp_status stack_readers(qdp_source *source, qdp_reader **reader, qdp_error *err) {
    if (source->buffer) QDP_TRY(qdp_buffer_reader_open(source->buffer, reader, err));
    else QDP_TRY(qdp_input_open(&source->features, reader, err));
    if (source->vector_width) QDP_TRY(qdp_vector_as_rows(reader, source->vector_width, err));
    if (!source->labels.path) return QDP_OK;
    qdp_reader *labels;
    QDP_TRY(qdp_input_open(&source->labels, &labels, err));
    return qdp_attach_labels(reader, labels, &source->labels, err);
}

static void drop_reader(qdp_source *source) {
    qdp_reader_close(source->reader);
    source->reader = NULL;
}

static qdp_status add_note(qdp_source *source, const char *note, qdp_error *err) {
    const char *known = source->info.notes;
    char *joined;
    if (asprintf(&joined, "%s%s%s", known ? known : "", known ? "\n" : "", note) < 0)
        return qdp_no_host_memory(err);
    QDP_TRY(qdp_arena_adopt(&source->arena, joined, free, err));
    source->info.notes = joined;
    return qdp_names_add(&source->notes, note, strlen(note), err);
}

qdp_status qdp_source_take_notes(qdp_source *source, qdp_error *err) {
    qdp_names *fresh = &source->reader->notes;
    for (int64_t i = 0; i < fresh->count; i++)
        if (qdp_names_find(&source->notes, fresh->items[i]) < 0)
            QDP_TRY(add_note(source, fresh->items[i], err));
    qdp_names_free(fresh);
    return QDP_OK;
}

static qdp_status open_reader(qdp_source *source, qdp_error *err) {
    drop_reader(source);
    qdp_status status = stack_readers(source, &source->reader, err);
    if (status == QDP_OK) status = qdp_source_take_notes(source, err);
    if (status != QDP_OK) drop_reader(source);
    return status;
}

static void describe_shape(qdp_source *source) {
    source->info.shape = source->reader->shape;
    source->info.width = qdp_reader_width(source->reader);
    source->info.row_bytes = qdp_reader_row_bytes(source->reader);
}

static qdp_status describe_files(qdp_source *source, qdp_error *err) {
    const qdp_listing *listings[] = {&source->features.listing, &source->labels.listing};
    const size_t count = (size_t)(listings[0]->count + listings[1]->count);
    source->files = (const char **)calloc(count + 1, sizeof *source->files);
    if (!source->files) return qdp_no_host_memory(err);
    source->info.files = source->files;
    source->info.repeatable = true;
    for (int which = 0; which < 2; which++) {
        for (int64_t i = 0; i < listings[which]->count; i++) {
            source->files[source->info.file_count++] = listings[which]->files[i].path;
            if (listings[which]->files[i].size < 0) source->info.repeatable = false;
        }
    }
    return QDP_OK;
}

/* `charset` serves the features' files and the labels', so it is enough if either is text. */
static qdp_status refuse_unused_charset(const qdp_source *source, qdp_error *err) {
    const qdp_format *features = source->features.format, *labels = source->labels.format;
    if (!source->options.charset || features->text || (labels && labels->text)) return QDP_OK;
    qdp_fail(err, QDP_EINVAL, "%s: the option `charset` means nothing for the %s format",
             source->info.name, features->name);
    return qdp_with_option(err, QDP_EINVAL, "charset");
}

static qdp_status start(qdp_source *source, qdp_error *err) {
    QDP_TRY(open_reader(source, err));
    QDP_TRY(refuse_unused_charset(source, err));
    const qdp_reader *reader = source->reader;
    qdp_source_info *info = &source->info;
    describe_shape(source);
    info->format = source->buffer ? "buffer" : source->features.format->name;
    info->dtype = reader->dtype;
    info->labelled = reader->labelled;
    info->random_access = reader->random_access;
    source->verbatim = reader->verbatim;
    info->block_rows = reader->block_rows;
    info->label_name = reader->label_name;
    info->column_names = reader->column_names;
    info->meta = reader->meta;
    const char **texts[] = {&info->label_name, &info->column_names, &info->meta};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        QDP_TRY(qdp_arena_keep(&source->arena, texts[i], err));
    return describe_files(source, err);
}

/* Starts the source and hands it over. If that or the set-up (`status`) failed, it closes it. */
static qdp_status finish(qdp_source *source, qdp_status status, qdp_source **out, qdp_error *err) {
    if (status == QDP_OK) status = start(source, err);
    if (status == QDP_OK) *out = source;
    else qdp_source_close(source);
    return status;
}

qdp_status qdp_source_open_with(const char *path, const qdp_source_options *options, bool verify,
                                qdp_source **out, qdp_error *err) {
    qdp_source *source = calloc(1, sizeof *source);
    if (!source) return qdp_no_host_memory(err);
    qdp_reserve_standard_descriptors();
    qdp_status status = set_inputs(source, path, options, verify, err);
    if (status == QDP_OK) status = list(&source->features, err);
    if (status == QDP_OK) status = list(&source->labels, err);
    return finish(source, status, out, err);
}

qdp_status qdp_source_open(const char *path, const qdp_source_options *options, qdp_source **out,
                           qdp_error *err) {
    return qdp_source_open_with(path, options, false, out, err);
}

qdp_status qdp_source_of_buffer(qdp_buffer *buffer, qdp_source **out, qdp_error *err) {
    qdp_source *source = calloc(1, sizeof *source);
    if (!source) return qdp_no_host_memory(err);
    source->info.name = "buffer";
    source->buffer = qdp_buffer_retain(buffer);
    return finish(source, QDP_OK, out, err);
}

static qdp_status require_repeatable(const qdp_source *source, qdp_error *err) {
    if (source->info.repeatable) return QDP_OK;
    return qdp_fail(err, QDP_EINVAL,
                    "%s: standard input or a pipe cannot be read twice: save it to a file first",
                    source->info.name);
}

qdp_status qdp_source_reopen(const qdp_source *source, qdp_source **out, qdp_error *err) {
    QDP_TRY(require_repeatable(source, err));
    qdp_source *copy = calloc(1, sizeof *copy);
    if (!copy) return qdp_no_host_memory(err);
    copy->vector_width = source->vector_width;
    if (source->buffer) copy->buffer = qdp_buffer_retain(source->buffer);
    qdp_status status = set_inputs(copy, source->info.name, &source->options, false, err);
    if (status == QDP_OK)
        status = qdp_listing_copy(&source->features.listing, &copy->features.listing, err);
    if (status == QDP_OK)
        status = qdp_listing_copy(&source->labels.listing, &copy->labels.listing, err);
    QDP_TRY(finish(copy, status, out, err));
    if (copy->info.shape.dims[0] < 0) copy->info.shape.dims[0] = source->info.shape.dims[0];
    return QDP_OK;
}

const qdp_source_info *qdp_source_describe(const qdp_source *source) { return &source->info; }

int64_t qdp_source_position(const qdp_source *source) { return source->position; }

/* Opens the data again, unless the present reader can still reach `row`. */
static qdp_status ready_for(qdp_source *source, int64_t row, qdp_error *err) {
    const qdp_reader *reader = source->reader;
    if (reader && (reader->random_access || reader->position <= row)) return QDP_OK;
    QDP_TRY(require_repeatable(source, err));
    QDP_TRY(open_reader(source, err));
    reader = source->reader;
    if (reader->dtype == source->info.dtype && qdp_reader_width(reader) == source->info.width &&
        reader->random_access == source->info.random_access &&
        (reader->shape.dims[0] < 0 || source->info.shape.dims[0] < 0 ||
         reader->shape.dims[0] == source->info.shape.dims[0]))
        return QDP_OK;
    drop_reader(source);
    qdp_fail(err, QDP_EDATA, "%s: the data changed since it was opened", source->info.name);
    return QDP_EDATA;
}

/* Rows from a file that has been rewritten must not follow rows from before. So the files are
 * checked after each read, or with many files after enough reads to pay for that. They are always
 * checked after the last row, and after a failure, which a change may explain. */
static qdp_status check_after_read(qdp_source *source, bool always, qdp_error *err) {
    enum { FILES_A_READ = 4 };
    if (!always && ++source->unchecked_reads * FILES_A_READ < source->info.file_count)
        return QDP_OK;
    source->unchecked_reads = 0;
    return qdp_source_check_local_files(source, err);
}

static qdp_status read_rows(qdp_source *source, const qdp_read *rows, int64_t *count,
                            qdp_error *err) {
    QDP_TRY(ready_for(source, rows->first, err));
    const int64_t labels_before = rows->labels ? rows->labels->count : 0;
    qdp_status status = qdp_reader_read(source->reader, rows, count, err);
    const int64_t total = source->reader->shape.dims[0];
    const bool ended =
        status != QDP_OK || (!rows->indices && total >= 0 && rows->first + *count >= total);
    if (status != QDP_EINTERRUPT && check_after_read(source, ended, err) != QDP_OK)
        status = QDP_EDATA;
    if (status == QDP_OK) status = qdp_source_take_notes(source, err);
    if (status != QDP_OK) {
        drop_reader(source);
        if (rows->labels) rows->labels->count = labels_before;
    } else if (source->info.shape.dims[0] < 0) {
        source->info.shape.dims[0] = source->reader->shape.dims[0];
    }
    return status;
}

static qdp_status read_on(qdp_source *source, qdp_read rows, int64_t *count, qdp_error *err) {
    if (rows.count < 0)
        return qdp_fail(err, QDP_EINVAL, "cannot read %" PRId64 " rows", rows.count);
    rows.first = source->position;
    int64_t got = 0;
    QDP_TRY(read_rows(source, &rows, &got, err));
    source->position += got;
    *count = got;
    return QDP_OK;
}

qdp_status qdp_source_read(qdp_source *source, int64_t most, void *into, qdp_labels *labels,
                           int64_t *count, qdp_error *err) {
    return read_on(source, (qdp_read){.count = most, .into = into, .labels = labels}, count, err);
}

qdp_status qdp_source_upload(qdp_source *source, int64_t most, qdp_work *work, void *into,
                             qdp_labels *labels, int64_t *count, qdp_error *err) {
    const qdp_read rows = {.count = most, .into = into, .labels = labels, .upload = work};
    return read_on(source, rows, count, err);
}

qdp_status qdp_source_seek(qdp_source *source, int64_t row, qdp_error *err) {
    if (row < 0) return qdp_fail(err, QDP_EINVAL, "there is no row %" PRId64, row + 1);
    QDP_TRY(ready_for(source, row, err));
    source->position = row;
    return QDP_OK;
}

qdp_status qdp_source_gather(qdp_source *source, const int64_t *rows, int64_t count, void *into,
                             qdp_labels *labels, qdp_error *err) {
    const qdp_source_info *info = &source->info;
    if (!info->random_access)
        return qdp_fail(err, QDP_EINVAL, "%s: its rows can only be read in order", info->name);
    for (int64_t i = 0; i < count; i++)
        if (rows[i] < 0 || rows[i] >= info->shape.dims[0])
            return qdp_fail(err, QDP_EINVAL, "%s: there is no row %" PRId64 " among its %" PRId64,
                            info->name, rows[i] + 1, info->shape.dims[0]);
    const qdp_read listed = {.count = count, .indices = rows, .into = into, .labels = labels};
    int64_t got;
    return read_rows(source, &listed, &got, err);
}

qdp_status qdp_source_as_one_row(qdp_source *source, qdp_error *err) {
    if (source->info.shape.ndim != 1 || source->info.labelled) return QDP_OK;
    int64_t values;
    QDP_TRY(qdp_source_count_rows(source, &values, err));
    if (values == 0) return QDP_OK;
    QDP_TRY(qdp_source_seek(source, 0, err));
    const int64_t each = source->reader->file_rows;
    if (each < 0)
        return qdp_fail(err, QDP_EDATA,
                        "%s: each one-dimensional file is a row, but their lengths differ",
                        source->info.name);
    source->reader->shape.dims[0] = values;
    QDP_TRY(qdp_vector_as_rows(&source->reader, each ? each : values, err));
    source->vector_width = source->reader->shape.dims[1];
    describe_shape(source);
    return QDP_OK;
}

qdp_status qdp_source_count_rows(qdp_source *source, int64_t *rows, qdp_error *err) {
    if (source->info.shape.dims[0] < 0) {
        qdp_source *copy;
        QDP_TRY(qdp_source_reopen(source, &copy, err));
        /* A read past every row skips them all, as cheaply as the format can. */
        char none;
        int64_t count;
        copy->position = INT64_MAX - 1;
        const qdp_status status = qdp_source_read(copy, 1, &none, NULL, &count, err);
        source->info.shape.dims[0] = copy->info.shape.dims[0];
        qdp_source_close(copy);
        QDP_TRY(status);
    }
    *rows = source->info.shape.dims[0];
    return QDP_OK;
}
