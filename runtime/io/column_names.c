/* Pairs the columns of two data sets by their names. */
#include "io/column_names.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/errors.h"
#include "base/printable.h"

#define NAMES_KEY "qdp_column_names"

enum { NONE = -1 };

/* One comparison of two lists of names. */
typedef struct {
    int64_t *order; /* for each wanted column, a given one */
    int64_t shared; /* how many wanted names are among those given */
    int64_t moved;  /* how many of those are in another place */
    /* The first column with each fault, or NONE. `extra` is a given column, the others wanted. */
    int64_t missing, repeated, extra;
} pairing;

static int64_t count_of(const json_t *names) { return (int64_t)json_array_size(names); }

static const char *name_at(const json_t *names, int64_t column) {
    const char *name = json_string_value(json_array_get(names, (size_t)column));
    return name ? name : "";
}

static qdp_phrase quoted_at(const json_t *names, int64_t column) {
    return qdp_quoted(name_at(names, column), strlen(name_at(names, column)));
}

static qdp_status parse_names(const char *text, json_t **out, qdp_error *err) {
    json_error_t fault = {0};
    *out = json_loads(text, 0, &fault);
    bool fine = json_is_array(*out);
    for (int64_t i = 0; fine && i < count_of(*out); i++)
        fine = json_is_string(json_array_get(*out, (size_t)i));
    if (fine) return QDP_OK;
    return qdp_fail(err, QDP_EINVAL, "the names of columns must be a JSON array of strings");
}

/* Drops case, spaces and underscores, as the option `columns` does when it looks up a name. */
static qdp_status simplify(json_t *names, qdp_error *err) {
    for (int64_t i = 0; i < count_of(names); i++) {
        char *name = strdup(name_at(names, i)), *to = name;
        if (!name) return qdp_no_host_memory(err);
        for (const char *from = name; *from; from++)
            if (*from != ' ' && *from != '_')
                *to++ = (char)(*from >= 'A' && *from <= 'Z' ? *from - 'A' + 'a' : *from);
        *to = '\0';
        const int failed = json_string_set(json_array_get(names, (size_t)i), name);
        free(name);
        if (failed) return qdp_no_host_memory(err);
    }
    return QDP_OK;
}

/* Whether the names are those that pandas, polars or pyarrow make up for a table with none. */
static bool are_default(const json_t *names) {
    static const struct {
        const char *prefix;
        int first;
    } styles[] = {{"", 0}, {"column_", 0}, {"column_", 1}, {"f", 0}};
    for (size_t s = 0; s < sizeof styles / sizeof *styles; s++) {
        int64_t i = 0;
        for (char name[32]; i < count_of(names); i++) {
            (void)snprintf(name, sizeof name, "%s%" PRId64, styles[s].prefix, styles[s].first + i);
            if (strcmp(name, name_at(names, i)) != 0) break;
        }
        if (i == count_of(names)) return true;
    }
    return false;
}

/* A hash table from each name to its column, or to NONE if several columns have it. */
static json_t *index_names(const json_t *names) {
    json_t *index = json_object();
    for (int64_t i = 0; index && i < count_of(names); i++) {
        const char *name = name_at(names, i);
        const int64_t column = json_object_get(index, name) ? NONE : i;
        if (json_object_set_new(index, name, json_integer(column)) == 0) continue;
        json_decref(index);
        index = NULL;
    }
    return index;
}

/* Columns with the same name in the same place are a pair, even if that name is repeated. */
static qdp_status pair_names(const json_t *given, const json_t *wanted, pairing *p,
                             qdp_error *err) {
    *p = (pairing){p->order, .missing = NONE, .repeated = NONE, .extra = NONE};
    json_t *index = index_names(given);
    bool *used = calloc((size_t)count_of(given) + 1, sizeof *used);
    const bool allocated = index && used;
    for (int64_t i = 0; allocated && i < count_of(wanted); i++) {
        const char *name = name_at(wanted, i);
        const json_t *found = json_object_get(index, name);
        if (!found && p->missing == NONE) p->missing = i;
        if (!found) continue;
        p->shared++;
        const bool in_place = i < count_of(given) && strcmp(name, name_at(given, i)) == 0;
        p->moved += !in_place;
        const int64_t column = p->order[i] = in_place ? i : json_integer_value(found);
        if (column != NONE && !used[column]) used[column] = true;
        else if (p->repeated == NONE) p->repeated = i;
    }
    for (int64_t i = 0; allocated && i < count_of(given) && p->extra == NONE; i++)
        if (!used[i]) p->extra = i;
    free(used);
    json_decref(index);
    return allocated ? QDP_OK : qdp_no_host_memory(err);
}

static bool is_complete(const pairing *p) {
    return p->missing == NONE && p->repeated == NONE && p->extra == NONE;
}

static qdp_status pair_loosely(const json_t *given, const json_t *wanted, pairing *p,
                               qdp_error *err) {
    json_t *a = json_deep_copy(given), *b = json_deep_copy(wanted);
    qdp_status status = a && b ? simplify(a, err) : qdp_no_host_memory(err);
    if (status == QDP_OK) status = simplify(b, err);
    if (status == QDP_OK) status = pair_names(a, b, p, err);
    json_decref(a);
    json_decref(b);
    return status;
}

typedef struct {
    qdp_columns columns;
    json_t *names;
} side;

static qdp_status refuse(side given, side wanted, const pairing *p, qdp_error *err) {
    const char *here = given.columns.origin, *there = wanted.columns.origin;
    if (p->missing == NONE && p->repeated != NONE)
        return qdp_fail(err, QDP_EDATA,
                        "%s has its columns in another order than %s, and several are named %s: "
                        "give each column its own name",
                        here, there, quoted_at(wanted.names, p->repeated).text);
    const bool lacks = p->missing != NONE;
    qdp_fail(err, QDP_EDATA,
             "%s has a column %s, and %s has none: columns are matched by name, in any order, so "
             "choose the same ones on both sides, rename them, or give one side no names",
             lacks ? there : here,
             (lacks ? quoted_at(wanted.names, p->missing) : quoted_at(given.names, p->extra)).text,
             lacks ? here : there);
    return qdp_with_column(err, QDP_EDATA, lacks ? NONE : p->extra);
}

/* Sets *moves if the columns must be put in the order that `p` then holds. */
static qdp_status decide(side given, side wanted, pairing *p, bool *moves, qdp_error *err) {
    QDP_TRY(pair_names(given.names, wanted.names, p, err));
    if (!is_complete(p)) QDP_TRY(pair_loosely(given.names, wanted.names, p, err));
    const int64_t count = count_of(wanted.names);
    if (is_complete(p)) {
        *moves = p->moved > 0;
        if (!*moves || (given.columns.width == count && wanted.columns.width == count))
            return QDP_OK;
        return qdp_fail(err, QDP_EDATA,
                        "%s has its columns in another order than %s, and some hold lists: list "
                        "them in the same order in `columns`",
                        given.columns.origin, wanted.columns.origin);
    }
    if (are_default(given.names) || are_default(wanted.names)) return QDP_OK;
    const bool same_width = given.columns.width == wanted.columns.width;
    const bool only_renamed = same_width && count_of(given.names) == count && p->moved == 0;
    if (p->shared > 0 && !only_renamed) return refuse(given, wanted, p, err);
    /* The caller refuses widths that differ, and a single column has no order to get wrong. */
    if (same_width && p->missing != NONE && count > 1 && count_of(given.names) > 1)
        qdp_warn("%s and %s have different column names, so their columns are matched by position, "
                 "such as %s with %s; give them the same names to match them by name",
                 given.columns.origin, wanted.columns.origin,
                 quoted_at(given.names, p->missing).text, quoted_at(wanted.names, p->missing).text);
    return QDP_OK;
}

qdp_status qdp_match_columns(qdp_columns given, qdp_columns wanted, int64_t **order,
                             qdp_error *err) {
    side a = {given, NULL}, b = {wanted, NULL};
    if (!given.origin) a.columns.origin = "the data";
    if (!wanted.origin) b.columns.origin = "the other data";
    pairing p = {0};
    bool moves = false;
    qdp_status status = QDP_OK;
    if (given.names && wanted.names && strcmp(given.names, wanted.names) != 0) {
        status = parse_names(given.names, &a.names, err);
        if (status == QDP_OK) status = parse_names(wanted.names, &b.names, err);
        if (status == QDP_OK) {
            p.order = calloc((size_t)count_of(b.names) + 1, sizeof *p.order);
            status = p.order ? decide(a, b, &p, &moves, err) : qdp_no_host_memory(err);
        }
    }
    json_decref(a.names);
    json_decref(b.names);
    if (status == QDP_OK) *order = moves ? p.order : NULL;
    if (status != QDP_OK || !moves) free(p.order);
    return status;
}

/* ---- Buffers. The names are the only member of the metadata, so no parser is needed. ---- */

static const char META_START[] = "{\"" NAMES_KEY "\":";

qdp_status qdp_buffer_name_columns(qdp_buffer *buffer, const char *names, qdp_error *err) {
    json_t *list = NULL;
    qdp_status status = parse_names(names, &list, err);
    json_decref(list);
    QDP_TRY(status);
    char *meta;
    if (asprintf(&meta, "%s%s}", META_START, names) < 0) return qdp_no_host_memory(err);
    status = qdp_buffer_set_meta(buffer, meta, err);
    free(meta);
    return status;
}

qdp_status qdp_buffer_column_names(const qdp_buffer *buffer, char **names, qdp_error *err) {
    const char *meta = qdp_buffer_meta(buffer);
    const size_t start = strlen(META_START), size = meta ? strlen(meta) : 0;
    *names = NULL;
    if (size < start + 2 || strncmp(meta, META_START, start) != 0 || meta[size - 2] != ']')
        return QDP_OK;
    *names = strndup(meta + start, size - start - 1);
    return *names ? QDP_OK : qdp_no_host_memory(err);
}

static int64_t width_of(const qdp_buffer *buffer) {
    const qdp_shape *shape = &qdp_buffer_layout(buffer)->shape;
    int64_t width = 1;
    for (int axis = 1; axis < shape->ndim; axis++) width *= shape->dims[axis];
    return width;
}

qdp_status qdp_match_buffer_columns(const qdp_buffer *buffer, const char *origin,
                                    qdp_columns wanted, int64_t **order, qdp_error *err) {
    char *names = NULL;
    if (wanted.names) QDP_TRY(qdp_buffer_column_names(buffer, &names, err));
    const qdp_status status =
        qdp_match_columns((qdp_columns){names, width_of(buffer), origin}, wanted, order, err);
    free(names);
    return status;
}

/* `rows` is a compact buffer on the host, with no work pending. */
static qdp_status reorder(qdp_buffer *rows, const int64_t *order, qdp_error *err) {
    const qdp_layout *layout = qdp_buffer_layout(rows);
    const size_t size = qdp_dtype_size(layout->dtype), width = (size_t)width_of(rows);
    char *before = malloc(width * size), *row = layout->data;
    if (!before) return qdp_no_host_memory(err);
    for (int64_t i = 0; i < layout->shape.dims[0]; i++, row += width * size) {
        memcpy(before, row, width * size);
        for (size_t j = 0; j < width; j++)
            memcpy(row + j * size, before + (size_t)order[j] * size, size);
    }
    free(before);
    return QDP_OK;
}

qdp_status qdp_buffer_ordered_like(qdp_buffer *buffer, const char *origin, const qdp_buffer *model,
                                   const char *model_origin, qdp_buffer **out, qdp_error *err) {
    char *names = NULL;
    int64_t *order = NULL;
    qdp_buffer *copy = NULL;
    QDP_TRY(qdp_buffer_column_names(model, &names, err));
    const qdp_columns wanted = {names, width_of(model), model_origin};
    qdp_status status = qdp_match_buffer_columns(buffer, origin, wanted, &order, err);
    if (status == QDP_OK && order) {
        const qdp_dtype dtype = qdp_buffer_layout(buffer)->dtype;
        status = qdp_buffer_to(buffer, qdp_cpu(), dtype, NULL, &copy, err);
        if (status == QDP_OK) status = reorder(copy, order, err);
        if (status == QDP_OK) status = qdp_buffer_name_columns(copy, names, err);
    }
    if (status == QDP_OK) *out = qdp_buffer_retain(copy ? copy : buffer);
    qdp_buffer_release(copy);
    free(order);
    free(names);
    return status;
}
