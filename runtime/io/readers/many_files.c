/* Reads the files of a directory or a glob as one. Every file is opened once at the start, so that
 * one that does not fit is refused before any work. After that, few are open at a time. */
#include <stdlib.h>
#include <string.h>

#include "base/element.h"
#include "base/paths.h"
#include "io/metadata.h"
#include "io/readers/readers.h"
#include "io/shard_names.h"

enum { MOST_OPEN = 64, MOST_NOTED_FILES = 8, CONVERTED_BYTES = 4 << 20 };

typedef struct {
    int64_t first, rows; /* -1 while unknown */
} extent;

typedef struct {
    qdp_reader base;
    qdp_input *input;
    extent *extents;
    int64_t current;     /* the file that holds the position */
    const char *model;   /* the first file with rows, which the others must match */
    int64_t model_notes; /* how many of the reader's first notes are that file's */
    int noted_files;
    struct {
        qdp_reader *reader;
        int64_t file;
    } open[MOST_OPEN];
} many_files;

static bool same_text(const char *a, const char *b) { return a && b ? strcmp(a, b) == 0 : a == b; }

/* Passes on a file's notes under its name. Only the first few files with notes are reported. */
static qdp_status take_notes(many_files *self, qdp_reader *file, qdp_error *err) {
    if (file->notes.count == 0) return QDP_OK;
    if (self->noted_files < MOST_NOTED_FILES)
        QDP_TRY(qdp_reader_take_notes(&self->base, file, qdp_base_name(file->path), err));
    if (self->noted_files++ == MOST_NOTED_FILES)
        QDP_TRY(qdp_reader_note(&self->base, err, "the notes on further files are left out"));
    qdp_names_free(&file->notes);
    return QDP_OK;
}

static qdp_status open_file(many_files *self, int64_t file, bool keep_others, qdp_reader **out,
                            qdp_error *err) {
    const int64_t slot = keep_others ? file % MOST_OPEN : 0;
    qdp_reader **reader = &self->open[slot].reader;
    if (!*reader || self->open[slot].file != file) {
        qdp_reader_close(*reader);
        *reader = NULL;
        QDP_TRY(qdp_input_open_file(self->input, file, reader, err));
        self->open[slot].file = file;
        qdp_names_free(&(*reader)->notes); /* survey() has passed them on */
    }
    *out = *reader;
    const int64_t rows = (*out)->shape.dims[0], expected = self->extents[file].rows;
    if (qdp_reader_width(*out) == qdp_reader_width(&self->base) &&
        (!self->base.verbatim || (*out)->dtype == self->base.dtype) &&
        (rows < 0 || expected < 0 || rows == expected))
        return QDP_OK;
    return qdp_fail(err, QDP_EDATA, "%s: the file changed while it was read", (*out)->path);
}

static qdp_status read_converted(many_files *self, qdp_reader *file, qdp_read rows, int64_t *count,
                                 qdp_error *err) {
    const size_t row_bytes = qdp_reader_row_bytes(file);
    if (file->dtype == self->base.dtype || row_bytes == 0)
        return qdp_reader_read(file, &rows, count, err);
    void *into = rows.into;
    rows.count = qdp_least(rows.count, qdp_most(1, CONVERTED_BYTES / (int64_t)row_bytes));
    rows.into = malloc((size_t)rows.count * row_bytes);
    if (!rows.into) return qdp_no_host_memory(err);
    const qdp_status status = qdp_reader_read(file, &rows, count, err);
    const int64_t values = status == QDP_OK ? *count * qdp_reader_width(file) : 0;
    for (int64_t i = 0; i < values; i++)
        qdp_store(into, self->base.dtype, i, qdp_load_real(rows.into, file->dtype, i),
                  qdp_load_imag(rows.into, file->dtype, i));
    free(rows.into);
    return status;
}

/* Returns the last file that starts at or before `row`. */
static int64_t file_of_row(const many_files *self, int64_t row) {
    int64_t low = 0, high = self->input->listing.count;
    while (high - low > 1) {
        const int64_t middle = low + (high - low) / 2;
        if (self->extents[middle].first <= row) low = middle;
        else high = middle;
    }
    return low;
}

static qdp_status read_anywhere(many_files *self, const qdp_read *rows, int64_t *count,
                                qdp_error *err) {
    const int64_t row = rows->indices ? rows->indices[0] : rows->first;
    const int64_t index = file_of_row(self, row);
    qdp_reader *file;
    QDP_TRY(open_file(self, index, rows->indices != NULL, &file, err));
    qdp_read part = *rows;
    part.first = row - self->extents[index].first;
    if (rows->indices) part.count = 1;
    part.indices = NULL;
    return read_converted(self, file, part, count, err);
}

static qdp_status read_in_order(many_files *self, const qdp_read *rows, int64_t *count,
                                qdp_error *err) {
    *count = 0;
    for (; self->current < self->input->listing.count; self->current++) {
        extent *here = &self->extents[self->current];
        if (here->rows < 0 || rows->first < here->first + here->rows) {
            qdp_reader *file;
            QDP_TRY(open_file(self, self->current, false, &file, err));
            qdp_read part = *rows;
            part.first -= here->first;
            const qdp_status status = read_converted(self, file, part, count, err);
            /* The message counts the rows of the file that it names, and the field all rows. */
            if (status != QDP_OK && err && err->row >= 0) err->row += here->first;
            QDP_TRY(status);
            QDP_TRY(take_notes(self, file, err));
            if (*count > 0) return QDP_OK;
            here->rows = file->shape.dims[0];
        }
        here[1].first = here->first + here->rows;
    }
    self->base.shape.dims[0] = self->extents[self->current].first;
    return QDP_OK;
}

static qdp_status read_rows(qdp_reader *reader, const qdp_read *rows, int64_t *count,
                            qdp_error *err) {
    many_files *self = (many_files *)reader;
    return reader->random_access ? read_anywhere(self, rows, count, err)
                                 : read_in_order(self, rows, count, err);
}

static void close_many_files(qdp_reader *reader) {
    many_files *self = (many_files *)reader;
    for (int i = 0; i < MOST_OPEN; i++) qdp_reader_close(self->open[i].reader);
    free(self->extents);
}

/* Makes the file the model that the others must match, unless it has no rows. */
static void adopt(many_files *self, qdp_reader *file) {
    qdp_reader_take_description(&self->base, file);
    self->base.file_rows = file->shape.dims[0];
    if (file->shape.dims[0] == 0) return;
    self->model = file->path;
    self->model_notes = self->base.notes.count;
}

static qdp_status widen(many_files *self, const qdp_reader *file, qdp_error *err) {
    const bool complex =
        qdp_dtype_is_complex(file->dtype) || qdp_dtype_is_complex(self->base.dtype);
    const qdp_dtype wide = complex ? QDP_COMPLEX128 : QDP_FLOAT64;
    if (file->dtype == self->base.dtype || self->base.dtype == wide) return QDP_OK;
    self->base.dtype = wide;
    if (self->input->labels_only) return QDP_OK;
    return qdp_reader_note(&self->base, err, "the files differ in dtype: all are read as %s",
                           qdp_dtype_name(wide));
}

static qdp_status match(many_files *self, qdp_reader *file, qdp_error *err) {
    qdp_reader *all = &self->base;
    const size_t later_axes = (size_t)(all->shape.ndim - 1) * sizeof *all->shape.dims;
    if (file->shape.ndim != all->shape.ndim ||
        memcmp(file->shape.dims + 1, all->shape.dims + 1, later_axes) != 0)
        return qdp_fail(err, QDP_EDATA, "%s has the shape %s, which does not fit the %s of %s",
                        file->path, qdp_format_shape(file->shape).text,
                        qdp_format_shape(all->shape).text, self->model);
    if (!same_text(file->column_names, all->column_names))
        return qdp_fail(err, QDP_EDATA,
                        "%s has other columns than %s, or another order: name them with `columns`",
                        file->path, self->model);
    if (!same_text(file->meta, all->meta)) {
        free(all->meta);
        all->meta = NULL;
    }
    all->random_access = all->random_access && file->random_access;
    all->verbatim = all->verbatim && file->verbatim && file->dtype == all->dtype;
    if (file->shape.dims[0] != all->file_rows) all->file_rows = -1;
    bool same_notes = file->notes.count == self->model_notes;
    for (int64_t i = 0; same_notes && i < self->model_notes; i++)
        same_notes = same_text(file->notes.items[i], all->notes.items[i]);
    if (!same_notes) QDP_TRY(take_notes(self, file, err));
    return widen(self, file, err);
}

static qdp_status add_file(many_files *self, int64_t index, qdp_reader *file,
                           qdp_shard_survey *shards, qdp_error *err) {
    extent *here = &self->extents[index];
    here->rows = file->shape.dims[0];
    if (here->first < 0 || here->rows < 0) here[1].first = -1;
    else if (__builtin_add_overflow(here->first, here->rows, &here[1].first))
        return qdp_fail(err, QDP_EDATA, "%s: too many rows", file->path);
    const qdp_status status = qdp_shard_survey_add(shards, file->path, file->meta, here->rows, err);
    if (status != QDP_OK) return qdp_fail_within(err, status, "%s", self->input->path);
    char *meta;
    QDP_TRY(qdp_meta_without(file->meta, "shard", &meta, err));
    free(file->meta);
    file->meta = meta;

    /* An empty file need not match: a rank that got no rows may not know the shape of a row. */
    if (self->model) return here->rows == 0 ? QDP_OK : match(self, file, err);
    if (index == 0 || here->rows != 0) adopt(self, file);
    return QDP_OK;
}

/* A partitioned table keeps a column in its folders' names, as in `kind=a/` and `kind=b/`. */
static qdp_status note_partitions(many_files *self, qdp_error *err) {
    const qdp_listing *listing = &self->input->listing;
    const char *first = listing->files[0].path, *last = listing->files[listing->count - 1].path;
    const char *folder = first; /* where the two paths first differ */
    for (size_t i = 0; first[i] && first[i] == last[i]; i++)
        if (first[i] == '/') folder = first + i + 1;
    const size_t name = strcspn(folder, "=/");
    if (self->input->format->holds != QDP_HOLDS_TABLE || folder[name] != '=' ||
        !strchr(folder, '/'))
        return QDP_OK;
    return qdp_reader_note(&self->base, err,
                           "left out column %.*s, which is only in the folders' names", (int)name,
                           folder);
}

/* Of another program's shards, such as a published data set's, people often fetch only a few. So a
 * set that is not whole is an error only where a job could have written it. */
static qdp_status check_names(many_files *self, qdp_error *err) {
    const qdp_input *input = self->input;
    qdp_error fault;
    const qdp_status status = qdp_check_shard_names(&input->listing, input->path, &fault);
    if (status == QDP_OK) return QDP_OK;
    if (status != QDP_EDATA || qdp_has_job_shard(&input->listing))
        return qdp_fail_again(err, &fault);
    return qdp_reader_note(&self->base, err, "%s", fault.text);
}

static qdp_status survey(many_files *self, qdp_shard_survey *shards, qdp_error *err) {
    const qdp_listing *listing = &self->input->listing;
    self->extents = calloc((size_t)listing->count + 1, sizeof *self->extents);
    if (!self->extents) return qdp_no_host_memory(err);
    for (int64_t i = 0; i < listing->count; i++) {
        qdp_reader *file;
        QDP_TRY(qdp_check_interrupt(err));
        QDP_TRY(qdp_input_open_file(self->input, i, &file, err));
        const qdp_status status = add_file(self, i, file, shards, err);
        qdp_reader_close(file);
        QDP_TRY(status);
    }
    const qdp_status status =
        shards->first ? qdp_shard_survey_end(shards, err) : check_names(self, err);
    if (status != QDP_OK) return qdp_fail_within(err, status, "%s", self->input->path);
    self->base.shape.dims[0] = self->extents[listing->count].first;
    if (shards->first) self->base.file_rows = 0; /* shards are parts of one array */
    QDP_TRY(note_partitions(self, err));
    if (!listing->ignored.text[0]) return QDP_OK;
    return qdp_reader_note(&self->base, err, "left out, as not of the %s format: %s",
                           self->input->format->name, listing->ignored.text);
}

qdp_status qdp_input_open_many(qdp_input *input, qdp_reader **out, qdp_error *err) {
    static const qdp_reader_ops ops = {read_rows, .close = close_many_files, .can_jump = true};
    many_files *self = qdp_reader_new(sizeof *self, &ops, NULL, out);
    if (!self) return qdp_no_host_memory(err);
    self->input = input;
    qdp_shard_survey shards = {0};
    const qdp_status status = survey(self, &shards, err);
    json_decref(shards.first);
    if (status == QDP_OK) return QDP_OK;
    qdp_reader_close(&self->base);
    *out = NULL;
    return status;
}
