#include "io/arrow/layout.h"

#include <stdlib.h>
#include <string.h>

#include <jansson.h>

#include "base/text.h"

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* Returns the names of pandas' index as the keys of a JSON object, or NULL if it has none. */
static json_t *index_names(const char *pandas_text) {
    json_t *pandas = pandas_text ? json_loads(pandas_text, 0, NULL) : NULL;
    const json_t *listed = json_object_get(pandas, "index_columns");
    json_t *names = listed ? json_object() : NULL;
    for (size_t i = 0; i < json_array_size(listed); i++)
        json_object_set_new(names, json_string_value(json_array_get(listed, i)), json_true());
    json_decref(pandas);
    return names;
}

/* "Unnamed: 0" is an index that went through a CSV file on its way here. */
static bool is_index(const char *name, const json_t *indexes) {
    return json_object_get(indexes, name) || starts_with(name, "__index_level_") ||
           starts_with(name, "Unnamed: 0");
}

static qdp_status read_names(qdp_table_columns *names, const qdp_arrow_contents *contents,
                             qdp_error *err) {
    QDP_TRY(qdp_table_columns_init(names, contents->field_count, true, err));
    for (int i = 0; i < contents->field_count; i++)
        QDP_TRY(qdp_utf8_copy(contents->fields[i].name, &names->names[i], err));
    json_t *indexes = index_names(contents->pandas);
    for (int i = 0; i < contents->field_count; i++) {
        names->set_aside[i] = is_index(names->names[i], indexes);
        names->not_numbers[i] = contents->fields[i].content != QDP_ARROW_NUMBERS;
    }
    json_decref(indexes);
    return QDP_OK;
}

static bool is_integer(qdp_dtype dtype) { return dtype < QDP_FLOAT16; }

/* Returns a dtype that holds the values of both. */
static qdp_dtype promote(qdp_dtype a, qdp_dtype b) {
    if (a == b) return a;
    if (is_integer(a) && is_integer(b))
        return a == QDP_UINT64 || b == QDP_UINT64 ? QDP_FLOAT64 : QDP_INT64;
    const bool a_fits = a == QDP_FLOAT32 || qdp_dtype_size(a) <= 2;
    const bool b_fits = b == QDP_FLOAT32 || qdp_dtype_size(b) <= 2;
    return a_fits && b_fits ? QDP_FLOAT32 : QDP_FLOAT64;
}

static bool holds(qdp_dtype dtype, double number) {
    double element, value[2] = {number, 0};
    qdp_dtype_store(dtype, &element, value);
    qdp_dtype_load(dtype, &element, value);
    return value[0] == number;
}

static qdp_phrase type_of(const qdp_arrow_field *field) {
    return qdp_quoted(field->type, strlen(field->type));
}

static qdp_status add_feature(qdp_arrow_layout *layout, const qdp_arrow_field *field, int index,
                              const qdp_selection *selection, bool is_one_of_all, qdp_error *err) {
    const qdp_phrase title = qdp_column_title(&layout->names, index);
    if (field->content != QDP_ARROW_NUMBERS) {
        const bool is_text = field->content == QDP_ARROW_TEXT;
        qdp_fail(err, QDP_EDATA, "column %s is %s (its type is %s): %s", title.text,
                 is_text ? "text" : "not numbers", type_of(field).text,
                 qdp_text_column_advice(&layout->names, selection).text);
        return qdp_with_cause(err, QDP_EDATA, is_text ? QDP_CAUSE_TEXT_COLUMN : QDP_CAUSE_OTHER);
    }
    /* A column of numbers beside a list of features is usually a label or an id. */
    if (field->depth > 0 && is_one_of_all)
        return qdp_fail(err, QDP_EDATA,
                        "column %s holds lists, and other columns stand beside it: name the "
                        "`label`, or choose `columns`",
                        title.text);
    qdp_arrow_place *place = &layout->places[layout->feature_count];
    place->depth = field->depth;
    memcpy(place->lengths, field->lengths, sizeof place->lengths);
    layout->dtype =
        layout->feature_count == 0 ? field->dtype : promote(layout->dtype, field->dtype);
    layout->columns[layout->feature_count++].field = index;
    return QDP_OK;
}

static qdp_status add_label(qdp_arrow_layout *layout, const qdp_arrow_field *field, int index,
                            qdp_error *err) {
    if (field->content == QDP_ARROW_OTHER || field->depth > 0) {
        qdp_fail(err, QDP_EDATA, "a label is a number or a text, but column %s is %s",
                 qdp_column_title(&layout->names, index).text, type_of(field).text);
        return qdp_with_column(err, QDP_EDATA, index);
    }
    layout->text_labels = field->content == QDP_ARROW_TEXT;
    layout->columns[layout->column_count++] = (qdp_arrow_column){
        index, is_integer(field->dtype) ? QDP_INT64 : QDP_FLOAT64, field->many_digits};
    return QDP_OK;
}

static qdp_status add_columns(qdp_arrow_layout *layout, const qdp_arrow_field *fields,
                              const qdp_selection *selection, bool chosen, qdp_error *err) {
    const size_t count = (size_t)selection->feature_count;
    layout->columns = calloc(count + 1, sizeof *layout->columns);
    layout->places = calloc(count + 1, sizeof *layout->places);
    if (!layout->columns || !layout->places) return qdp_no_host_memory(err);
    for (size_t i = 0; i < count; i++) {
        const int index = (int)selection->features[i];
        const qdp_status status =
            add_feature(layout, &fields[index], index, selection, !chosen && count > 1, err);
        if (status != QDP_OK) return qdp_with_column(err, status, index);
    }
    if (layout->fill_missing && is_integer(layout->dtype) && !holds(layout->dtype, layout->missing))
        layout->dtype = QDP_FLOAT64;
    for (size_t i = 0; i < count; i++) layout->columns[i].dtype = layout->dtype;
    layout->column_count = layout->feature_count;
    if (selection->label < 0) return QDP_OK;
    return add_label(layout, &fields[selection->label], (int)selection->label, err);
}

static qdp_status note_indexes(const qdp_table_columns *names, int64_t label, qdp_reader *reader,
                               qdp_error *err) {
    enum { MOST_NOTES = 8 };
    for (int64_t i = 0, noted = 0; i < names->count; i++) {
        if (!names->set_aside[i] || i == label || starts_with(names->names[i], "__")) continue;
        if (noted++ == MOST_NOTES)
            return qdp_reader_note(reader, err, "left out further columns as an index");
        QDP_TRY(qdp_reader_note(reader, err, "left out column %s as an index",
                                qdp_column_title(names, i).text));
    }
    return QDP_OK;
}

qdp_status qdp_arrow_layout_init(qdp_arrow_layout *layout, const qdp_arrow_contents *contents,
                                 const qdp_open_request *request, qdp_reader *reader,
                                 qdp_error *err) {
    const qdp_source_options *options = request->options;
    layout->dtype = QDP_FLOAT64;
    layout->fill_missing = options->fill_missing;
    layout->missing = options->missing;
    layout->all_columns = !options->columns && !request->labels_only;
    QDP_TRY(read_names(&layout->names, contents, err));
    qdp_selection selection;
    qdp_status status = qdp_select_table_columns(&layout->names, request, reader, &selection, err);
    if (status == QDP_OK)
        status = add_columns(layout, contents->fields, &selection, options->columns != NULL, err);
    if (status == QDP_OK && layout->all_columns)
        status = note_indexes(&layout->names, selection.label, reader, err);
    free(selection.features);
    return status;
}

bool qdp_arrow_layout_is_measured(const qdp_arrow_layout *layout, int feature) {
    const qdp_arrow_place *place = &layout->places[feature];
    for (int level = 0; level < place->depth; level++)
        if (place->lengths[level] < 0) return false;
    return true;
}

/* Returns the longest length, or else the most common one by Boyer and Moore's majority vote, so
 * that an error names the odd row. It returns -1 if all the lists are null or empty. */
static int64_t usual_length(const struct ArrowArray *lists, int64_t first, int64_t end,
                            bool longest) {
    const int64_t *offsets = qdp_arrow_offsets(lists);
    int64_t usual = -1, lead = 0;
    for (int64_t i = first; i < end; i++) {
        const int64_t length = offsets[i + 1] - offsets[i];
        if (length == 0 || qdp_arrow_is_null(lists, i)) continue;
        if (longest ? length > usual : lead == 0) usual = length;
        lead += length == usual ? 1 : -1;
    }
    return usual;
}

void qdp_arrow_layout_measure(qdp_arrow_layout *layout, int feature,
                              const struct ArrowArray *array) {
    qdp_arrow_place *place = &layout->places[feature];
    int64_t first = 0, end = array->length;
    for (int level = 0; level < place->depth && first < end; level++) {
        if (place->lengths[level] < 0)
            place->lengths[level] = usual_length(array, first, end, layout->fill_missing);
        first = qdp_arrow_offsets(array)[first];
        end = qdp_arrow_offsets(array)[end];
        array = array->children[0];
    }
}

qdp_status qdp_arrow_layout_finish(qdp_arrow_layout *layout, qdp_shape *shape, qdp_error *err) {
    const int64_t most_width = (int64_t)1 << 40;
    for (int i = 0; i < layout->feature_count; i++) {
        qdp_arrow_place *place = &layout->places[i];
        place->start = layout->width;
        place->width = 1;
        for (int level = 0; level < place->depth; level++) {
            if (place->lengths[level] < 0) place->lengths[level] = 0;
            if (__builtin_mul_overflow(place->width, place->lengths[level], &place->width) ||
                place->width > most_width - layout->width) {
                qdp_fail(err, QDP_EDATA, "it claims over 2^40 values a row");
                return qdp_fail_in_column(err, QDP_EDATA, &layout->names, layout->columns[i].field);
            }
        }
        layout->width += place->width;
    }
    shape->ndim = 2;
    shape->dims[1] = layout->width;
    if (layout->feature_count == 1 && layout->places[0].depth > 1) {
        shape->ndim = 1 + layout->places[0].depth;
        memcpy(shape->dims + 1, layout->places[0].lengths,
               (size_t)layout->places[0].depth * sizeof *shape->dims);
    }
    return QDP_OK;
}

void qdp_arrow_layout_free(qdp_arrow_layout *layout) {
    qdp_table_columns_free(&layout->names);
    free(layout->columns);
    free(layout->places);
}
