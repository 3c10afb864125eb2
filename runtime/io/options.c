/* The options of a source. A row in the table at the end makes an option known to Lua, Python,
 * YAML and the command line, and to the fingerprint that a resumed job is checked by. */
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/options.h"
#include "qdp/io.h"

/* ---- An archive's key: a name, or the number of an item in a tuple ---- */

static qdp_status read_key(qdp_option_input r, const qdp_value *value) {
    char digits[24];
    const char **key = (const char **)r.field;
    if (!qdp_value_is_text(value) && !qdp_value_is_integer(value))
        return qdp_wrong_type(r, value, "a string or a whole number");
    snprintf(digits, sizeof digits, "%.0Lf", value->number);
    *key = value->text ? value->text : digits;
    return qdp_arena_keep(r.arena, key, r.err);
}
static const qdp_option_type key_type = {"key", "string", read_key, qdp_copy_text_option,
                                         qdp_hash_text_option};

/* ---- Columns ---- */

static qdp_status read_column(qdp_option_input r, const qdp_value *value, qdp_column *column) {
    const int first = r.dialect->first_column;
    if (qdp_value_is_text(value)) column->name = value->text;
    else if (!qdp_value_is_integer(value))
        return qdp_wrong_type(r, value, "a column's name or number");
    else if (value->number < 0) column->index = (int64_t)value->number;
    else if (value->number >= first) column->index = (int64_t)value->number - first;
    else return qdp_fail(r.err, QDP_EINVAL, "there is no column 0: columns count from 1");
    return QDP_OK;
}

static qdp_status keep_columns(const qdp_column **columns, int64_t count, qdp_arena *arena,
                               qdp_error *err) {
    if (!*columns) return QDP_OK;
    if (count < 1) return qdp_fail(err, QDP_EINVAL, "`columns` lists no column");
    qdp_column *copies = qdp_arena_allocate(arena, (size_t)count * sizeof *copies);
    if (!copies) return qdp_no_host_memory(err);
    memcpy(copies, *columns, (size_t)count * sizeof *copies);
    *columns = copies;
    for (int64_t i = 0; i < count; i++) QDP_TRY(qdp_arena_keep(arena, &copies[i].name, err));
    return QDP_OK;
}

static uint64_t hash_column(uint64_t hash, qdp_column column) {
    return column.name ? qdp_hash_text(hash, column.name)
                       : qdp_hash_number(~hash, (uint64_t)column.index);
}

/* One column stands for a list of one. */
static qdp_status read_columns(qdp_option_input r, const qdp_value *value) {
    qdp_source_options *o = r.options;
    const bool listed = qdp_value_is_list(value);
    o->column_count = listed ? value->count : 1;
    if (!o->column_count) return qdp_fail(r.err, QDP_EINVAL, "`columns` lists no column");
    qdp_column *columns = qdp_arena_allocate(r.arena, (size_t)o->column_count * sizeof *columns);
    if (!columns) return qdp_no_host_memory(r.err);
    o->columns = columns;
    if (!listed) return read_column(r, value, columns);
    for (r.item = 1; r.item <= value->count; r.item++)
        QDP_TRY(read_column(r, &value->items[r.item - 1], &columns[r.item - 1]));
    return QDP_OK;
}

static qdp_status copy_columns(void *options, void *field, qdp_arena *arena, qdp_error *err) {
    const qdp_source_options *o = options;
    return keep_columns((const qdp_column **)field, o->column_count, arena, err);
}

static uint64_t hash_columns(uint64_t hash, const void *options, const void *field) {
    (void)field;
    const qdp_source_options *o = options;
    for (int64_t i = 0; i < o->column_count; i++) hash = hash_column(hash, o->columns[i]);
    return hash;
}
static const qdp_option_type columns_type = {"columns", "list|string|integer", read_columns,
                                             copy_columns, hash_columns};

/* ---- The label: a column, an archive's key, or a file with either ---- */

static bool is_number(const char *text) {
    return text && *text && !text[strspn(text, "0123456789")];
}

static qdp_status read_label(qdp_option_input r, const qdp_value *value) {
    qdp_source_options *o = r.options;
    qdp_value pair[2] = {*value};
    if (value->kind == QDP_VALUE_TABLE || value->kind == QDP_VALUE_PATH) {
        if ((value->kind == QDP_VALUE_TABLE && !qdp_value_pair(value, "path", "key", pair)) ||
            !qdp_value_is_text(&pair[0]))
            return qdp_fail(r.err, QDP_EINVAL,
                            "a `label` in another file takes its `path`, and may take a `key`");
        o->label_path = pair[0].text;
        value = &pair[1];
        if (value->kind == QDP_VALUE_NONE) return QDP_OK;
    }
    qdp_column *label = qdp_arena_allocate(r.arena, sizeof *label);
    if (!label) return qdp_no_host_memory(r.err);
    o->label = label;
    /* Where the rows are item 0 of a tuple, the label 1 is the next item and not a column. */
    r.field = (void *)&label->name;
    if (!o->label_path && is_number(o->key) && value->number >= 0) return read_key(r, value);
    return read_column(r, value, label);
}

static qdp_status copy_label(void *options, void *field, qdp_arena *arena, qdp_error *err) {
    QDP_TRY(keep_columns((const qdp_column **)field, 1, arena, err));
    return qdp_arena_keep(arena, &((qdp_source_options *)options)->label_path, err);
}

/* The labels' own file is identified like the features' files, in identity.c. */
static uint64_t hash_label(uint64_t hash, const void *options, const void *field) {
    (void)field;
    return hash_column(hash, *((const qdp_source_options *)options)->label);
}
static const qdp_option_type label_type = {"label", "string|integer", read_label, copy_label,
                                           hash_label};

/* ---- The other types ---- */

static qdp_status read_header(qdp_option_input r, const qdp_value *value) {
    qdp_header *header = r.field;
    bool present = false;
    r.field = &present;
    QDP_TRY(qdp_boolean_option.read(r, value));
    *header = present ? QDP_HEADER_YES : QDP_HEADER_NO;
    return QDP_OK;
}
static const qdp_option_type header_type = {"boolean", "boolean", .read = read_header};

static qdp_status read_missing(qdp_option_input r, const qdp_value *value) {
    qdp_source_options *o = r.options;
    o->fill_missing = value->kind == QDP_VALUE_NUMBER;
    o->missing = (double)value->number;
    if (o->fill_missing || (value->text && strcmp(value->text, "error") == 0)) return QDP_OK;
    return qdp_wrong_value(r, value, "\"error\" or a number");
}
static const qdp_option_type missing_type = {"missing", "number", .read = read_missing};

/* A mapping, kept as a JSON object. arrow/object_stores.c checks its keys. */
static qdp_status read_storage(qdp_option_input r, const qdp_value *value) {
    json_t *object = json_object();
    bool plain = value->kind == QDP_VALUE_TABLE;
    for (const qdp_value *item = value->items; plain && item != value->items + value->count; item++)
        plain = json_object_set_new(object, item->name, qdp_value_json(item)) == 0;
    char *text = plain ? json_dumps(object, JSON_COMPACT) : NULL;
    json_decref(object);
    if (!plain) return qdp_wrong_type(r, value, "a mapping of strings, numbers and booleans");
    *(const char **)r.field = text;
    return qdp_arena_adopt(r.arena, text, free, r.err);
}
static const qdp_option_type storage_type = {"storage", "table", read_storage, qdp_copy_text_option,
                                             qdp_hash_text_option};

/* ---- The table ---- */

#define OPTION(member, type) QDP_OPTION(#member, type, qdp_source_options, member)

static const qdp_option rows[] = {
    {OPTION(format, qdp_text_option), .identity = true, .value_name = "NAME",
     .help = "such as npy or csv; by the file's name and first bytes if left out"},
    {OPTION(key, key_type), .identity = true, .value_name = "NAME",
     .help = "the array in an archive; not needed where there is only one"},
    {OPTION(columns, columns_type), .identity = true, .value_name = "A,B,...",
     .help = "the features' columns, by name or number; all but the label if left out"},
    {OPTION(label, label_type), .identity = true, .value_name = "COLUMN",
     .help = "the label's column, by name or number, or its key in an archive"},
    {OPTION(header, header_type), .identity = true, .text_only = true, .value_name = "true|false",
     .help = "whether the first row of a text file names the columns; guessed if left out"},
    {OPTION(delimiter, qdp_text_option), .identity = true, .text_only = true, .value_name = "TEXT",
     .help = "what stands between the cells of a text file; guessed if left out"},
    {OPTION(decimal, qdp_choice_option), .choices = (const char *const[]){".", ",", NULL},
     .identity = true, .text_only = true, .value_name = ".|,",
     .help = "the decimal mark of a text file; guessed if left out"},
    {OPTION(skip, qdp_integer_option), .given = offsetof(qdp_source_options, skip_given),
     .max = QDP_LARGEST_COUNT, .identity = true, .text_only = true, .value_name = "LINES",
     .help = "the lines above the table in a text file; guessed if left out"},
    {OPTION(charset, qdp_text_option), .identity = true, .text_only = true, .value_name = "NAME",
     .help = "the character set of a text file as iconv names it, such as SHIFT_JIS"},
    {OPTION(missing, missing_type), .given = offsetof(qdp_source_options, fill_missing),
     .preset = {QDP_VALUE_TEXT, .text = "error"}, .identity = true, .value_name = "NUMBER",
     .help = "the number that stands in for an empty cell, a null or a NaN"},
    {OPTION(storage, storage_type), .value_name = "JSON",
     .help = "the settings for s3:// and gs://"},
    {0},
};

const qdp_option_table qdp_source_option_table = {rows, sizeof(qdp_source_options), NULL};
