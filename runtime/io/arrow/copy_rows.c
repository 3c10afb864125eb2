#include "io/arrow/copy_rows.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/element.h"
#include "base/simd.h"
#include "io/arrays/strided.h"
#include "io/csv/floats.h"
#include "io/csv/values.h"

/* A tile is this many rows, which stay in the cache while they are filled column by column. */
enum { TILE_ROWS = 128 };
enum { BUNDLE = 4, CACHE_LINE = 64 };

static qdp_status fill(const qdp_arrow_layout *layout, char *into, int64_t count, qdp_error *err) {
    if (!layout->fill_missing)
        return qdp_fail(err, QDP_EDATA, "a value is null: " QDP_MISSING_ADVICE);
    for (int64_t i = 0; i < count; i++) qdp_store(into, layout->dtype, i, layout->missing, 0);
    return QDP_OK;
}

/* Copies values to places `stride` bytes apart. On failure `*done` says how many were good. */
static qdp_status copy_values(const qdp_arrow_layout *layout, const struct ArrowArray *array,
                              int64_t first, int64_t count, char *into, size_t stride,
                              int64_t *done, qdp_error *err) {
    if (count == 0) return QDP_OK;
    const size_t size = qdp_dtype_size(layout->dtype);
    const char *from = (const char *)array->buffers[1] + (array->offset + first) * size;
    if (stride == size) memcpy(into, from, count * size);
    else qdp_copy_strided(into, (int64_t)stride, from, (int64_t)size, count, size);

    const bool fills_nan = layout->fill_missing && layout->dtype >= QDP_FLOAT16;
    if (array->null_count == 0 && !fills_nan) return QDP_OK;
    for (*done = 0; *done < count; ++*done) {
        char *value = into + *done * stride;
        if (qdp_arrow_is_null(array, first + *done) ||
            (fills_nan && isnan(qdp_load_real(value, layout->dtype, 0))))
            QDP_TRY(fill(layout, value, 1, err));
    }
    return QDP_OK;
}

/* Copies list `index` of `lists`, which lie at nesting `level` and take `width` values each. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the lists are nested, so below QDP_MAX_DIMS
static qdp_status copy_list(const qdp_arrow_layout *layout, const qdp_arrow_place *place, int level,
                            const struct ArrowArray *lists, int64_t index, int64_t width,
                            char *into, qdp_error *err) {
    if (qdp_arrow_is_null(lists, index)) return fill(layout, into, width, err);
    const int64_t first = qdp_arrow_offsets(lists)[index];
    const int64_t length = qdp_arrow_offsets(lists)[index + 1] - first;
    const int64_t wanted = place->lengths[level];
    if (length > wanted || length < (layout->fill_missing ? 0 : wanted))
        return qdp_fail(err, QDP_EDATA,
                        "a list has %" PRId64 " values, where others have %" PRId64 "%s", length,
                        wanted, length < wanted ? ": " QDP_MISSING_ADVICE : "");
    if (width == 0) return QDP_OK;

    const size_t size = qdp_dtype_size(layout->dtype);
    const int64_t step = width / wanted;
    int64_t done;
    if (level + 1 == place->depth)
        QDP_TRY(copy_values(layout, lists->children[0], first, length, into, size, &done, err));
    else
        for (int64_t i = 0; i < length; i++)
            QDP_TRY(copy_list(layout, place, level + 1, lists->children[0], first + i, step,
                              into + i * step * size, err));
    if (length == wanted) return QDP_OK;
    return fill(layout, into + length * step * size, (wanted - length) * step, err);
}

static qdp_status add_absent_label(const qdp_arrow_layout *layout, qdp_labels *labels,
                                   qdp_error *err) {
    if (!layout->fill_missing) return fill(layout, NULL, 0, err);
    if (!labels) return QDP_OK;
    return layout->text_labels ? qdp_labels_add_text(labels, "", 0, err)
                               : qdp_add_filled_label(labels, layout->missing, err);
}

static qdp_status add_real_label(const qdp_arrow_layout *layout, double real, qdp_labels *labels,
                                 qdp_error *err) {
    if (isnan(real)) return add_absent_label(layout, labels, err);
    return labels ? qdp_labels_add_real(labels, real, err) : QDP_OK;
}

/* As in a CSV file, an integer past 64 bits stays text. */
static qdp_status add_digits(const qdp_arrow_layout *layout, const char *text, size_t size,
                             qdp_labels *labels, qdp_error *err) {
    const qdp_csv_cell cell = {text, text + size, .quoted = false};
    int64_t integer;
    double real;
    if (qdp_csv_integer(&cell, &integer))
        return labels ? qdp_labels_add_integer(labels, integer, err) : QDP_OK;
    if (!qdp_csv_is_name(&cell) && qdp_csv_parse_float(cell.start, cell.end, '.', &real))
        return add_real_label(layout, real, labels, err);
    return labels ? qdp_labels_add_text(labels, text, size, err) : QDP_OK;
}

static qdp_status add_label(const qdp_arrow_layout *layout, const struct ArrowArray *array,
                            int64_t index, qdp_labels *labels, qdp_error *err) {
    if (qdp_arrow_is_null(array, index)) return add_absent_label(layout, labels, err);
    const qdp_arrow_column *column = &layout->columns[layout->feature_count];
    const int64_t at = array->offset + index;
    if (!layout->text_labels && !column->as_digits) {
        if (column->dtype == QDP_FLOAT64)
            return add_real_label(layout, ((const double *)array->buffers[1])[at], labels, err);
        const int64_t integer = ((const int64_t *)array->buffers[1])[at];
        return labels ? qdp_labels_add_integer(labels, integer, err) : QDP_OK;
    }
    const int64_t *offsets = qdp_arrow_offsets(array) + index;
    const size_t size = (size_t)(offsets[1] - offsets[0]);
    const char *text = size ? (const char *)array->buffers[2] + offsets[0] : "";
    if (column->as_digits) return add_digits(layout, text, size, labels, err);
    return labels ? qdp_labels_add_text(labels, text, size, err) : QDP_OK;
}

/* Copies a column from the array's value `first` on. On failure `*done` counts the good rows. */
static qdp_status copy_column(const qdp_arrow_layout *layout, const qdp_arrow_copy *copy,
                              int column, const struct ArrowArray *array, int64_t first,
                              int64_t *done, qdp_error *err) {
    if (column == layout->feature_count) {
        for (*done = 0; *done < copy->count; ++*done)
            QDP_TRY(add_label(layout, array, first + *done, copy->labels, err));
        return QDP_OK;
    }
    const qdp_arrow_place *place = &layout->places[column];
    const size_t size = qdp_dtype_size(layout->dtype), row_bytes = layout->width * size;
    char *into = copy->into + place->start * size;
    if (place->depth == 0)
        return copy_values(layout, array, first, copy->count, into, row_bytes, done, err);
    for (*done = 0; *done < copy->count; ++*done)
        QDP_TRY(copy_list(layout, place, 0, array, first + *done, place->width,
                          into + *done * row_bytes, err));
    return QDP_OK;
}

/* A column's array in the batch that holds a tile, and the index in it of the tile's first row. */
typedef struct {
    const struct ArrowArray *array;
    int64_t first;
} stretch;

static stretch stretch_of(const qdp_arrow_copy *tile, int column) {
    const int lane_columns = (int)tile->lanes->batch.n_children;
    const qdp_arrow_cursor *lane = &tile->lanes[column / lane_columns];
    return (stretch){lane->batch.children[column % lane_columns], tile->first - lane->first_row};
}

/* Transposes a tile of BUNDLE columns into rows. A table has more columns than the hardware
 * prefetcher can follow, so the code prefetches the next tile's input and its share of the output.
 * `size` must be a constant, which turns each memcpy into one move. */
QDP_INLINE void interleave(const char *const from[BUNDLE], size_t size, char *rows, size_t start,
                           size_t row_bytes) {
    for (size_t at = 0; at < TILE_ROWS * size; at += CACHE_LINE) {
        for (size_t k = 0; k < BUNDLE; k++) {
            __builtin_prefetch(from[k] + TILE_ROWS * size + at, 0, 2);
            __builtin_prefetch(
                rows + TILE_ROWS * (row_bytes + start * size) + BUNDLE * at + k * CACHE_LINE, 1, 2);
        }
        for (size_t row = at / size; row < (at + CACHE_LINE) / size; row++)
#pragma GCC unroll 4
            for (size_t k = 0; k < BUNDLE; k++)
                memcpy(rows + row * row_bytes + (start + k) * size, from[k] + row * size, size);
    }
}

/* Copies BUNDLE columns at once. It returns false if any needs checking. */
static bool copy_bundle(const qdp_arrow_layout *layout, const qdp_arrow_copy *tile, int column) {
    if (layout->fill_missing || tile->count != TILE_ROWS || column + BUNDLE > layout->feature_count)
        return false;
    const size_t size = qdp_dtype_size(layout->dtype), row_bytes = layout->width * size;
    const char *from[BUNDLE];
    for (int k = 0; k < BUNDLE; k++) {
        const stretch s = stretch_of(tile, column + k);
        if (layout->places[column + k].depth > 0 || s.array->null_count != 0) return false;
        from[k] = (const char *)s.array->buffers[1] + (s.array->offset + s.first) * size;
    }
    const size_t start = (size_t)layout->places[column].start;
    if (size == 8) interleave(from, 8, tile->into, start, row_bytes);
    else if (size == 4) interleave(from, 4, tile->into, start, row_bytes);
    else if (size == 2) interleave(from, 2, tile->into, start, row_bytes);
    else interleave(from, 1, tile->into, start, row_bytes);
    return true;
}

/* After a bad row, the later columns are still copied above it, to find the first bad row. */
static qdp_status copy_tile(const qdp_arrow_layout *layout, qdp_arrow_copy tile, qdp_error *err) {
    qdp_status failure = QDP_OK;
    for (int column = 0; column < layout->column_count; column++) {
        if (copy_bundle(layout, &tile, column)) {
            column += BUNDLE - 1;
            continue;
        }
        const stretch s = stretch_of(&tile, column);
        int64_t done = 0;
        const qdp_status status = copy_column(layout, &tile, column, s.array, s.first, &done, err);
        if (status == QDP_OK) continue;
        tile.count = done;
        qdp_fail_in_column(err, status, &layout->names, layout->columns[column].field);
        qdp_fail_within(err, status, "row %" PRId64, tile.first + done + 1);
        failure = qdp_with_row(err, status, tile.first + done);
    }
    return failure;
}

qdp_status qdp_arrow_copy_rows(const qdp_arrow_copy *copy, qdp_error *err) {
    const qdp_arrow_layout *layout = copy->layout;
    const size_t row_bytes = layout->width * qdp_dtype_size(layout->dtype);
    for (int64_t done = 0; done < copy->count; done += TILE_ROWS) {
        qdp_arrow_copy tile = *copy;
        tile.first += done;
        tile.count = copy->count - done < TILE_ROWS ? copy->count - done : TILE_ROWS;
        if (row_bytes > 0) tile.into += done * row_bytes;
        QDP_TRY(copy_tile(layout, tile, err));
    }
    return QDP_OK;
}
