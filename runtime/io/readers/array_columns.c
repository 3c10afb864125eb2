/* Applies the options `columns`, `label` and `missing` to the formats that hold plain arrays. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/element.h"
#include "base/options.h"
#include "base/text.h"
#include "io/labels/list.h"
#include "io/readers/readers.h"

enum { SCRATCH_BYTES = 4 << 20 };

/* Neighbouring columns, which are copied at once. */
typedef struct {
    int64_t first, count;
} column_run;

typedef struct {
    qdp_reader base;
    bool whole_rows; /* the rows pass as they are, and there are no runs and no label */
    column_run *runs;
    int64_t run_count;
    int64_t label; /* its column, or -1 */
    bool fill;
    double missing;
    char *scratch;
    qdp_converter utf32; /* for labels that are NumPy's Unicode strings */
    char *text;          /* one such label in UTF-8 */
} selection;

/* NumPy's strings are padded with zeros. Its byte strings are in the default character set. */
static qdp_status add_bytes(qdp_labels *labels, const char *row, size_t width, qdp_error *err) {
    char *bytes = strndup(row, width), *text = NULL;
    qdp_status status = bytes ? qdp_utf8_copy(bytes, &text, err) : qdp_no_host_memory(err);
    if (status == QDP_OK) status = qdp_labels_add_text(labels, text, strlen(text), err);
    free(bytes);
    free(text);
    return status;
}

static qdp_status add_string(selection *self, qdp_labels *labels, const char *row, int64_t index,
                             qdp_error *err) {
    const size_t size = qdp_reader_row_bytes(self->base.inner);
    if (self->base.inner->dtype == QDP_UINT8) return add_bytes(labels, row, size, err);
    if (!self->utf32.iconv) QDP_TRY(qdp_converter_open(&self->utf32, "UTF-32LE", "UTF-8", err));
    if (!self->text) self->text = malloc(size); /* UTF-8 is never longer than UTF-32 */
    if (!self->text) return qdp_no_host_memory(err);
    const qdp_converted done = qdp_convert(&self->utf32, row, size, self->text, size);
    if (!done.stop)
        return qdp_labels_add_text(labels, self->text, strnlen(self->text, done.written), err);
    qdp_fail(err, QDP_EDATA,
             "row %" PRId64 ": the label holds a code point that is no Unicode character",
             index + 1);
    return qdp_with_row(err, QDP_EDATA, index);
}

static qdp_status add_number(qdp_labels *labels, qdp_dtype dtype, const void *row, int64_t column,
                             qdp_error *err) {
    if (dtype == QDP_INT64)
        return qdp_labels_add_integer(labels, ((const int64_t *)row)[column], err);
    if (dtype == QDP_UINT64)
        return qdp_labels_add_unsigned(labels, ((const uint64_t *)row)[column], err);
    const double value = qdp_load_real(row, dtype, column);
    if (dtype >= QDP_FLOAT16) return qdp_labels_add_real(labels, value, err);
    return qdp_labels_add_integer(labels, (int64_t)value, err);
}

static void fill_missing(const selection *self, void *values, int64_t count) {
    const qdp_dtype dtype = self->base.dtype;
    for (int64_t i = 0; i < count; i++)
        if (isnan(qdp_load_real(values, dtype, i)) || isnan(qdp_load_imag(values, dtype, i)))
            qdp_store(values, dtype, i, self->missing, 0);
}

static qdp_status read_picked(selection *self, const qdp_read *rows, int64_t *count,
                              qdp_error *err) {
    qdp_reader *inner = self->base.inner;
    const size_t row_bytes = qdp_reader_row_bytes(inner), item = qdp_dtype_size(inner->dtype);
    const int64_t step = qdp_least(rows->count, qdp_most(1, SCRATCH_BYTES / (int64_t)row_bytes));
    if (!self->scratch)
        self->scratch = malloc(row_bytes > SCRATCH_BYTES ? row_bytes : SCRATCH_BYTES);
    if (!self->scratch) return qdp_no_host_memory(err);
    const qdp_read whole = {
        .first = rows->first, .count = step, .indices = rows->indices, .into = self->scratch};
    QDP_TRY(qdp_reader_read_inner(&self->base, &whole, count, err));
    char *into = rows->into;
    for (int64_t i = 0; i < *count; i++) {
        char *row = self->scratch + (size_t)i * row_bytes;
        for (const column_run *run = self->runs; run != self->runs + self->run_count; run++)
            into = mempcpy(into, row + (size_t)run->first * item, (size_t)run->count * item);
        if (self->label < 0 || !rows->labels) continue;
        const int64_t index = rows->indices ? rows->indices[i] : rows->first + i;
        if (inner->strings) QDP_TRY(add_string(self, rows->labels, row, index, err));
        else QDP_TRY(add_number(rows->labels, inner->dtype, row, self->label, err));
    }
    return QDP_OK;
}

static qdp_status read_rows(qdp_reader *reader, const qdp_read *rows, int64_t *count,
                            qdp_error *err) {
    selection *self = (selection *)reader;
    if (self->whole_rows) QDP_TRY(qdp_reader_read_inner(reader, rows, count, err));
    else QDP_TRY(read_picked(self, rows, count, err));
    if (self->fill) fill_missing(self, rows->into, *count * qdp_reader_width(reader));
    return QDP_OK;
}

static void close_selection(qdp_reader *reader) {
    selection *self = (selection *)reader;
    free(self->runs);
    free(self->scratch);
    qdp_converter_close(&self->utf32);
    free(self->text);
}

/* Wraps the reader in a selection that has no columns yet, and room for `runs` runs. */
static qdp_status wrap(qdp_reader **reader, int64_t runs, qdp_error *err) {
    static const qdp_reader_ops ops = {read_rows, .close = close_selection, .can_jump = true};
    selection *self = qdp_reader_wrap(sizeof *self, &ops, reader);
    if (!self) return qdp_no_host_memory(err);
    self->label = -1;
    self->base.strings = self->base.verbatim = false;
    self->runs = calloc((size_t)runs + 1, sizeof *self->runs);
    return self->runs ? QDP_OK : qdp_no_host_memory(err);
}

/* The metadata describes whole rows, so it is dropped when columns are picked. */
static void start_picking(selection *self) {
    self->base.shape = (qdp_shape){2, {self->base.shape.dims[0], 0}};
    free(self->base.meta);
    self->base.meta = NULL;
}

static void pick(selection *self, int64_t first, int64_t count) {
    column_run *next = self->runs + self->run_count;
    if (self->run_count > 0 && next[-1].first + next[-1].count == first) next[-1].count += count;
    else if (count > 0) self->runs[self->run_count++] = (column_run){first, count};
    self->base.shape.dims[1] += count;
}

static qdp_status find_column(const qdp_column *column, int64_t width, int64_t *index,
                              qdp_error *err) {
    if (column->name)
        return qdp_fail(err, QDP_EINVAL,
                        "an array's columns have no names: give a number in place of '%s'",
                        column->name);
    *index = column->index < 0 ? width + column->index : column->index;
    if (*index >= 0 && *index < width) return QDP_OK;
    qdp_fail(err, QDP_EINVAL, "there is no column %" PRId64 ": a row has %" PRId64,
             column->index + (column->index >= 0), width);
    return qdp_with_column(err, QDP_EINVAL, qdp_most(-1, column->index));
}

static qdp_status set_label(selection *self, const qdp_column *column, qdp_error *err) {
    if (qdp_dtype_is_complex(self->base.dtype))
        return qdp_fail(err, QDP_EINVAL, "labels cannot be complex");
    self->base.labelled = true;
    return qdp_with_option(
        err, find_column(column, qdp_reader_width(self->base.inner), &self->label, err), "label");
}

static qdp_status pick_columns(selection *self, const qdp_source_options *options, qdp_error *err) {
    const int64_t width = qdp_reader_width(self->base.inner);
    start_picking(self);
    if (options->label) QDP_TRY(set_label(self, options->label, err));
    if (!options->columns) {
        pick(self, 0, self->label);
        pick(self, self->label + 1, width - self->label - 1);
    }
    for (int64_t i = 0; options->columns && i < options->column_count; i++) {
        int64_t index = 0;
        QDP_TRY(
            qdp_with_option(err, find_column(&options->columns[i], width, &index, err), "columns"));
        if (index == self->label) {
            qdp_fail(err, QDP_EINVAL, "column %" PRId64 " is both a feature and the label",
                     index + 1);
            return qdp_with_column(err, QDP_EINVAL, index);
        }
        pick(self, index, 1);
    }
    if (self->base.shape.dims[1] > 0) return QDP_OK;
    return qdp_fail(err, QDP_EINVAL, "no column is left for the features");
}

qdp_status qdp_select_array_columns(qdp_reader **reader, const qdp_source_options *options,
                                    qdp_error *err) {
    if ((*reader)->strings)
        return qdp_fail(err, QDP_EDATA, "the array holds text, which serves only as labels");
    const bool fill = options->fill_missing && (*reader)->dtype >= QDP_FLOAT16;
    const bool whole_rows = !options->columns && !options->label;
    if (whole_rows && !fill) return QDP_OK;
    QDP_TRY(wrap(reader, options->column_count + 1, err));
    selection *self = (selection *)*reader;
    self->whole_rows = whole_rows;
    self->fill = fill;
    self->missing = options->missing;
    return whole_rows ? QDP_OK : pick_columns(self, options, err);
}

qdp_status qdp_select_array_labels(qdp_reader **reader, const qdp_column *column, qdp_error *err) {
    if (!column && !(*reader)->strings && qdp_reader_width(*reader) != 1)
        return qdp_fail(err, QDP_EINVAL,
                        "labels need one value a row, but their array has the shape %s",
                        qdp_format_shape((*reader)->shape).text);
    QDP_TRY(wrap(reader, 0, err));
    selection *self = (selection *)*reader;
    start_picking(self);
    return set_label(self, column ? column : &(qdp_column){0}, err);
}
