/* The Source type, and the functions behind qdp.load, qdp.save and qdp.inspect. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bind/bind.h"

/* Roughly the memory of an open source, which Lua's collector cannot see. */
enum { SOURCE_KILOBYTES = 64 };

static void close_source(void *source) { qdp_source_close(source); }
static const bind_type source_type = {"Source", "closed", close_source};

static void free_labels(void *labels) {
    qdp_labels_free(labels);
    free(labels);
}
static const bind_type labels_type = {"Labels", "freed", free_labels};

qdp_source *bind_check_source(lua_State *L, int index) {
    return bind_check(L, index, &source_type);
}

/* Whether a Lua number holds every label exactly. */
static bool fit_numbers(const qdp_labels *labels) {
    for (int64_t i = 0; i < labels->count; i++) {
        const int64_t value = labels->values[i].integer;
        if (value > BIND_MAX_INTEGER || value < -BIND_MAX_INTEGER) return false;
    }
    return true;
}

void bind_push_labels(lua_State *L, const qdp_labels *labels) {
    const bool as_digits = labels->kind == QDP_LABELS_INTEGER && !fit_numbers(labels);
    if (labels->count > INT32_MAX) bind_error(L, "too many labels for one table");
    lua_createtable(L, (int)labels->count, 0);
    for (int i = 0; i < labels->count; i++) {
        const qdp_label label = labels->values[i];
        if (as_digits) {
            char digits[24];
            (void)snprintf(digits, sizeof digits, "%" PRId64, label.integer);
            lua_pushstring(L, digits);
        } else if (labels->kind == QDP_LABELS_TEXT) {
            lua_pushstring(L, labels->text + label.text);
        } else if (labels->kind == QDP_LABELS_REAL) {
            /* LuaJIT stores its other types in NaN bit patterns, so only the plain NaN is safe. */
            lua_pushnumber(L, isnan(label.real) ? NAN : label.real);
        } else {
            lua_pushnumber(L, (double)label.integer);
        }
        lua_rawseti(L, -2, i + 1);
    }
}

BIND_FUNCTION(open_source) {
    lua_settop(L, 2);
    lua_gc(L, LUA_GCSTEP, SOURCE_KILOBYTES);
    qdp_source **result = bind_new(L, &source_type);
    const char *path = bind_check_string(L, 1, "the path");
    const qdp_source_options *options = bind_read_options(L, 2, &qdp_source_option_table);
    qdp_error first;
    const qdp_status status = qdp_source_open(path, options, result, &first);
    if (status != QDP_OK) {
        if (first.system_error != EMFILE) bind_raise(L, status, &first);
        lua_gc(L, LUA_GCCOLLECT, 0); /* sources that were dropped may hold the descriptors */
        BIND_CALL(L, qdp_source_open(path, options, result, &err));
    }
    lua_settop(L, 3);
    return 1;
}

static qdp_status load_at(qdp_source *source, int64_t first, int64_t most, qdp_labels *labels,
                          qdp_buffer **out, qdp_error *err) {
    qdp_labels_clear(labels);
    QDP_TRY(qdp_source_seek(source, first, err));
    return qdp_source_load(source, most, labels, out, err);
}

/* (Source, first row from 0, most rows or -1) -> a Buffer, and labels if there are any */
BIND_FUNCTION(read_source) {
    lua_settop(L, 3);
    qdp_labels **labels = bind_new(L, &labels_type);
    qdp_buffer **result = bind_new_buffer(L);
    *labels = calloc(1, sizeof **labels);
    if (!*labels) bind_error(L, "no host memory for the labels");
    const int64_t first = bind_check_integer(L, 2, "the first row", 0, BIND_MAX_INTEGER);
    const int64_t most = bind_check_integer(L, 3, "the number of rows", -1, BIND_MAX_INTEGER);
    qdp_source *source = bind_check_source(L, 1);
    const bool labelled = qdp_source_describe(source)->labelled;
    if (qdp_source_describe(source)->repeatable) {
        BIND_ALLOCATE(L, qdp_cpu(), load_at(source, first, most, *labels, result, &err));
    } else { /* a pipe allows no second try */
        bind_pace_collector(L, qdp_cpu());
        BIND_CALL(L, load_at(source, first, most, *labels, result, &err));
    }
    if (labelled) bind_push_labels(L, *labels);
    bind_drop(L, 4);
    return 1 + labelled;
}

BIND_FUNCTION(save) {
    lua_settop(L, 3);
    qdp_buffer *buffer = bind_check_data(L, 2);
    const char *path = bind_check_string(L, 1, "the path");
    const char *format = lua_isnil(L, 3) ? NULL : bind_check_string(L, 3, "the format");
    BIND_CALL(L, qdp_save(path, format, buffer, &err));
    return 0;
}

BIND_FUNCTION(inspect) {
    lua_settop(L, 3);
    char **json = bind_new_malloced(L);
    const char *path = bind_check_string(L, 1, "the path");
    const qdp_source_options *options = bind_read_options(L, 2, &qdp_source_option_table);
    BIND_CALL(L, qdp_inspect(path, options, lua_toboolean(L, 3), json, &err));
    lua_pushstring(L, *json);
    return 1;
}

static const qdp_source_info *info(lua_State *L) {
    return qdp_source_describe(bind_check_source(L, 1));
}

/* Pushing a string may first run a finalizer that closes the source, so a copy is pushed. `slot` is
 * from bind_new_malloced. */
static void push_copy(lua_State *L, char **slot, const char *text) {
    free(*slot);
    *slot = text ? strdup(text) : NULL;
    if (text && !*slot) bind_error(L, "out of host memory");
    lua_pushstring(L, *slot);
}

#define TEXT(head, member)                                                                         \
    head {                                                                                         \
        lua_settop(L, 1);                                                                          \
        char **slot = bind_new_malloced(L);                                                        \
        push_copy(L, slot, info(L)->member);                                                       \
        return 1;                                                                                  \
    }
TEXT(BIND_FIELD(source_type, path), name)
TEXT(BIND_FIELD(source_type, notes), notes)
TEXT(BIND_FUNCTION(source_meta), meta)
TEXT(BIND_FUNCTION(source_columns), column_names)
#undef TEXT

#define FIELD(name, push)                                                                          \
    BIND_FIELD(source_type, name) {                                                                \
        push;                                                                                      \
        return 1;                                                                                  \
    }
FIELD(format, lua_pushstring(L, info(L)->format))
FIELD(dtype, lua_pushstring(L, qdp_dtype_name(info(L)->dtype)))
FIELD(width, lua_pushnumber(L, (double)info(L)->width))
FIELD(labelled, lua_pushboolean(L, info(L)->labelled))
FIELD(random_access, lua_pushboolean(L, info(L)->random_access))
#undef FIELD

BIND_FIELD(source_type, shape) {
    const qdp_shape shape = info(L)->shape;
    bind_push_integers(L, shape.dims, shape.ndim, 0);
    return 1;
}

BIND_FIELD(source_type, files) {
    lua_settop(L, 1);
    char **slot = bind_new_malloced(L);
    lua_newtable(L);
    for (int i = 0; i < info(L)->file_count; i++) {
        push_copy(L, slot, info(L)->files[i]);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

BIND_METHOD(source_type, count) {
    int64_t rows = 0;
    BIND_CALL(L, qdp_source_count_rows(bind_check_source(L, 1), &rows, &err));
    lua_pushnumber(L, (double)rows);
    return 1;
}

BIND_METHOD(source_type, close) { return bind_close(L, &source_type); }

BIND_FUNCTION(source_is_open) {
    lua_pushboolean(L, bind_is_open(L, 1, &source_type));
    return 1;
}
