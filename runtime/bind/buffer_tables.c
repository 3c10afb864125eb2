/* Values between buffers and Lua: nested tables in, and :totable and :get out. */
#include <math.h>
#include <stdio.h>

#include "bind/bind.h"

/* A walk over nested tables, in the order of a compact buffer's elements. */
typedef struct {
    qdp_shape shape;
    qdp_dtype dtype;
    size_t item_size;
    int part;                 /* 0 for real parts, 1 for imaginary ones */
    char *next;               /* the next element, or NULL to check only */
    int64_t at[QDP_MAX_DIMS]; /* where the walk stands, from 1 */
} table_walk;

typedef struct {
    char text[QDP_MAX_DIMS * 24 + 32];
} place_text;

/* Names what `depth` indices lead to: "the table", "row 2", "row 2, column 3", "item [1][2][3]". */
static place_text name_place(const table_walk *walk, int depth) {
    place_text place;
    const char *const end = place.text + sizeof place.text;
    char *text = place.text;
    const long long row = walk->at[0], column = walk->at[1];
    if (walk->part == 1) text += snprintf(text, (size_t)(end - text), "imag: ");
    const size_t room = (size_t)(end - text);
    if (depth == 0) (void)snprintf(text, room, "the table");
    else if (walk->shape.ndim == 2 && depth == 1) (void)snprintf(text, room, "row %lld", row);
    else if (walk->shape.ndim == 2)
        (void)snprintf(text, room, "row %lld, column %lld", row, column);
    else if (depth == 1) (void)snprintf(text, room, "item %lld", row);
    else {
        text += snprintf(text, room, "item ");
        for (int axis = 0; axis < depth; axis++)
            text += snprintf(text, (size_t)(end - text), "[%lld]", (long long)walk->at[axis]);
    }
    return place;
}

/* The largest key of the table on top of the stack. Unlike `#`, it sees past a hole. */
static int64_t list_length(lua_State *L, const table_walk *walk, int depth) {
    double length = 0;
    for (lua_pushnil(L); lua_next(L, -2);) {
        lua_pop(L, 1);
        const double key = lua_type(L, -1) == LUA_TNUMBER ? lua_tonumber(L, -1) : 0;
        if (key < 1 || key > INT32_MAX || key != floor(key))
            bind_error(L, "%s must be a list, but has the key %s", name_place(walk, depth).text,
                       bind_describe(L, -1));
        if (key > length) length = key;
    }
    return (int64_t)length;
}

/* Takes the size of each axis from the first list at that depth. */
static qdp_shape find_shape(lua_State *L, int index) {
    const int top = lua_gettop(L);
    table_walk walk = {0};
    for (lua_pushvalue(L, index); lua_istable(L, -1); lua_rawgeti(L, -1, 1)) {
        const int axis = walk.shape.ndim;
        if (axis == QDP_MAX_DIMS)
            bind_error(L, "the tables are nested more than %d deep", QDP_MAX_DIMS);
        walk.shape.ndim++;
        walk.shape.dims[axis] = list_length(L, &walk, axis);
        walk.at[axis] = 1;
    }
    lua_settop(L, top);
    return walk.shape;
}

/* An integer dtype drops a fraction, as NumPy does, and refuses a value outside its range. */
static bool fits(const table_walk *walk, double value) {
    if (walk->dtype == QDP_BOOL || walk->dtype > QDP_UINT64) return true;
    const bool is_signed = walk->dtype <= QDP_INT64;
    const double limit = ldexp(1, (int)walk->item_size * 8 - is_signed);
    return trunc(value) >= (is_signed ? -limit : 0) && value < limit;
}

/* The value is on top of the stack. */
static void take_value(lua_State *L, table_walk *walk) {
    const int depth = walk->shape.ndim;
    const bool is_truth = walk->dtype == QDP_BOOL && lua_isboolean(L, -1);
    if (lua_type(L, -1) != LUA_TNUMBER && !is_truth)
        bind_wrong_value(L, -1, name_place(walk, depth).text, "a number");
    const double value = is_truth ? lua_toboolean(L, -1) : lua_tonumber(L, -1);
    if (!fits(walk, value))
        bind_error(L, "%s is %s, which %s cannot hold", name_place(walk, depth).text,
                   bind_describe(L, -1), qdp_dtype_name(walk->dtype));
    if (!walk->next) return;
    double parts[2] = {0, 0};
    if (walk->part == 1) qdp_dtype_load(walk->dtype, walk->next, parts);
    parts[walk->part] = value;
    qdp_dtype_store(walk->dtype, walk->next, parts);
    walk->next += walk->item_size;
}

/* The list is on top of the stack. */
static void take_list(lua_State *L, table_walk *walk, int depth) {
    if (!lua_istable(L, -1)) bind_wrong_value(L, -1, name_place(walk, depth).text, "a table");
    const int64_t size = walk->shape.dims[depth];
    const int64_t length = walk->next ? size : list_length(L, walk, depth);
    if (length != size)
        bind_error(L, "%s has %lld %s, not %lld like %s", name_place(walk, depth).text,
                   (long long)length, length == 1 ? "item" : "items", (long long)size,
                   walk->part == 1 ? "the real parts" : "the first");
    for (int64_t i = 1; i <= size; i++) {
        walk->at[depth] = i;
        lua_rawgeti(L, -1, (int)i);
        if (depth + 1 < walk->shape.ndim) take_list(L, walk, depth + 1);
        else take_value(L, walk);
        lua_pop(L, 1);
    }
}

static void take_tables(lua_State *L, const int index[2], table_walk walk, void *data) {
    for (walk.part = 0; walk.part < 2 && index[walk.part]; walk.part++) {
        walk.next = data;
        lua_pushvalue(L, index[walk.part]);
        take_list(L, &walk, 0);
        lua_pop(L, 1);
    }
}

qdp_buffer *bind_push_from_tables(lua_State *L, int real, int imag, qdp_dtype dtype, bool pinned) {
    luaL_checkstack(L, QDP_MAX_DIMS + 8, "nested tables");
    if (!lua_istable(L, real)) bind_wrong_value(L, real, "the values", "a table");
    const int index[2] = {real, imag};
    const table_walk walk = {
        .shape = find_shape(L, real), .dtype = dtype, .item_size = qdp_dtype_size(dtype)};
    take_tables(L, index, walk, NULL); /* so that a wrong table allocates nothing */
    qdp_buffer **slot = bind_new_buffer(L);
    BIND_ALLOCATE(L, qdp_cpu(),
                  qdp_buffer_empty(qdp_cpu(), dtype, walk.shape, pinned, NULL, slot, &err));
    take_tables(L, index, walk, qdp_buffer_layout(*slot)->data);
    return *slot;
}

qdp_buffer *bind_check_data(lua_State *L, int index) {
    if (lua_istable(L, index)) {
        bind_push_from_tables(L, index, 0, QDP_FLOAT64, false);
        lua_replace(L, index);
    } else if (!bind_is(L, index, &bind_buffer_type)) {
        bind_wrong_value(L, index, "the data", "a Buffer or a table of rows");
    }
    return bind_check_buffer(L, index);
}

static void push_list(lua_State *L, table_walk *walk, int depth) {
    const int size = (int)walk->shape.dims[depth];
    lua_createtable(L, size, 0);
    for (int i = 1; i <= size; i++) {
        if (depth + 1 < walk->shape.ndim) push_list(L, walk, depth + 1);
        else {
            double parts[2];
            qdp_dtype_load(walk->dtype, walk->next, parts);
            walk->next += walk->item_size;
            lua_pushnumber(L, parts[walk->part]);
        }
        lua_rawseti(L, -2, i);
    }
}

BIND_METHOD(bind_buffer_type, totable) {
    enum { MOST_VALUES = 1 << 26 }; /* LuaJIT's tables end at 2^27 items */
    const qdp_layout layout = *qdp_buffer_layout(bind_check_buffer(L, 1));
    double items = 1;
    for (int axis = 0; axis < layout.shape.ndim && layout.shape.dims[axis] > 0; axis++)
        items *= (double)layout.shape.dims[axis];
    if (items > MOST_VALUES)
        bind_error(L,
                   "a buffer of shape %s is too large for Lua tables (%d values at most); use "
                   ":rows, :columns or :get",
                   qdp_format_shape(layout.shape).text, MOST_VALUES);
    table_walk walk = {
        .shape = layout.shape, .dtype = layout.dtype, .item_size = qdp_dtype_size(layout.dtype)};
    char *values = bind_scratch(L, (size_t)items, walk.item_size);
    BIND_CALL(L, qdp_buffer_read(bind_check_buffer(L, 1), values, &err));
    const int parts = qdp_dtype_is_complex(layout.dtype) ? 2 : 1;
    for (walk.part = 0; walk.part < parts; walk.part++) {
        walk.next = values;
        push_list(L, &walk, 0);
    }
    return parts;
}

/* Narrows the view an axis at a time, so that only the element itself is waited for and copied. */
static qdp_status read_element(qdp_buffer *buffer, const int64_t *at, void *element,
                               qdp_error *err) {
    const qdp_shape shape = qdp_buffer_layout(buffer)->shape;
    qdp_buffer *row = NULL, *inside = NULL;
    QDP_TRY(qdp_buffer_rows(buffer, at[0], 1, &row, err));
    qdp_shape rest = {.ndim = shape.ndim - 1};
    for (int axis = 0; axis < rest.ndim; axis++) rest.dims[axis] = shape.dims[axis + 1];
    qdp_status status = rest.ndim == 0 ? qdp_buffer_read(row, element, err)
                                       : qdp_buffer_reshape(row, rest, &inside, err);
    if (inside) status = read_element(inside, at + 1, element, err);
    qdp_buffer_release(inside);
    qdp_buffer_release(row);
    return status;
}

/* Pushes an element, which is two numbers if it is complex. */
static int push_element(lua_State *L, qdp_buffer *buffer, const int64_t *at) {
    const qdp_dtype dtype = qdp_buffer_layout(buffer)->dtype;
    double element[2], parts[2];
    BIND_CALL(L, read_element(buffer, at, element, &err));
    qdp_dtype_load(dtype, element, parts);
    lua_pushnumber(L, parts[0]);
    if (!qdp_dtype_is_complex(dtype)) return 1;
    lua_pushnumber(L, parts[1]);
    return 2;
}

BIND_METHOD(bind_buffer_type, get) {
    qdp_buffer *buffer = bind_check_buffer(L, 1);
    const qdp_layout layout = *qdp_buffer_layout(buffer);
    const int given = lua_gettop(L) - 1;
    if (given != layout.shape.ndim)
        bind_error(L, "a buffer of shape %s takes %d %s, not %d",
                   qdp_format_shape(layout.shape).text, layout.shape.ndim,
                   layout.shape.ndim == 1 ? "index" : "indices", given);
    int64_t at[QDP_MAX_DIMS] = {0};
    for (int axis = 0; axis < given; axis++) {
        char what[24];
        (void)snprintf(what, sizeof what, "index %d", axis + 1);
        at[axis] = bind_check_integer(L, axis + 2, what, 1, layout.shape.dims[axis]) - 1;
    }
    return push_element(L, buffer, at);
}

BIND_METHOD(bind_buffer_type, item) {
    qdp_buffer *buffer = bind_check_buffer(L, 1);
    if (qdp_buffer_count(buffer) != 1)
        bind_error(
            L, ":item() reads a buffer of one value, not one of shape %s; use :get or :totable()",
            qdp_format_shape(qdp_buffer_layout(buffer)->shape).text);
    return push_element(L, buffer, (const int64_t[QDP_MAX_DIMS]){0});
}
