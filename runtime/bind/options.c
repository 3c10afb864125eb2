/* Turns Lua values into qdp_values, and shows the option tables to lua/qdp/option_tables.lua. */
#include <stdlib.h>
#include <string.h>

#include "base/options.h"
#include "bind/bind.h"
#include "embed/state.h"

static const qdp_dialect LUA_DIALECT = {1, '"', {"false", "true"}, false};

static void free_arena(void *arena) {
    qdp_arena_free(arena);
    free(arena);
}
static const bind_type arena_type = {"Arena", "freed", free_arena};

static void *allocated(lua_State *L, void *memory) {
    if (!memory) bind_error(L, "no host memory for the options");
    return memory;
}

/* A table that is being converted, and those that it lies in. */
typedef struct nest {
    const void *table;
    const struct nest *outer;
} nest;

/* A table that contains itself is not entered again, which would multiply its size at each level.
 */
static bool may_enter(const nest *outer, const void *table) {
    int depth = 1;
    for (; outer; outer = outer->outer, depth++)
        if (outer->table == table) return false;
    return depth < QDP_VALUE_DEPTH;
}

static void convert(lua_State *L, const nest *outer, qdp_value *out, qdp_arena *arena);

static void convert_table(lua_State *L, const nest *outer, qdp_value *out, qdp_arena *arena) {
    const nest own = {lua_topointer(L, -1), outer};
    const int table = lua_gettop(L), count = bind_check_list(L, table, "an option", "a table");
    qdp_value *items = allocated(L, qdp_arena_allocate(arena, (size_t)count * sizeof *items));
    int listed = 0;
    for (; listed < count && (lua_rawgeti(L, table, listed + 1), !lua_isnil(L, -1)); listed++)
        convert(L, &own, &items[listed], arena);
    lua_settop(L, table);
    /* Every other key counts as a name, so that a list with a hole is not taken for a list. */
    qdp_value *item = items + listed;
    for (lua_pushnil(L); item < items + count && lua_next(L, table); lua_settop(L, table + 1)) {
        const double place = lua_type(L, -2) == LUA_TNUMBER ? lua_tonumber(L, -2) : 0;
        if (place >= 1 && place <= listed && place == (int)place) continue;
        item->name = lua_type(L, -2) == LUA_TSTRING ? lua_tostring(L, -2) : "";
        BIND_CALL(L, qdp_arena_keep(arena, &item->name, &err));
        convert(L, &own, item++, arena);
    }
    lua_settop(L, table);
    *out = (qdp_value){QDP_VALUE_TABLE, out->name, .items = items, .count = count};
}

/* Pops the value on top of the stack. */
static void convert(lua_State *L, const nest *outer, qdp_value *out, qdp_arena *arena) {
    luaL_checkstack(L, 4, "options");
    const int index = lua_gettop(L), type = lua_type(L, index);
    if (type == LUA_TBOOLEAN || type == LUA_TNUMBER) {
        out->kind = type == LUA_TNUMBER ? QDP_VALUE_NUMBER : QDP_VALUE_BOOLEAN;
        out->number = type == LUA_TNUMBER ? lua_tonumber(L, index) : lua_toboolean(L, index);
    } else if (type == LUA_TTABLE && may_enter(outer, lua_topointer(L, index))) {
        convert_table(L, outer, out, arena);
    } else if (bind_is(L, index, &bind_scaler_type)) {
        out->kind = QDP_VALUE_SCALER;
        out->handle = bind_check(L, index, &bind_scaler_type);
    } else {
        const bool text = type == LUA_TSTRING;
        const char *bytes = text ? lua_tostring(L, index) : bind_type_name(L, index);
        if (!qdp_value_set_text(out, text ? QDP_VALUE_TEXT : QDP_VALUE_OTHER, bytes,
                                text ? lua_objlen(L, index) : strlen(bytes), arena))
            allocated(L, NULL);
    }
    lua_pop(L, 1);
}

/* Only the table's own keys are converted, since another may hold a whole data set. */
static qdp_status read_options(lua_State *L, int index, const qdp_option_table *table, void **out,
                               qdp_error *err) {
    qdp_arena **slot = bind_new(L, &arena_type);
    qdp_arena *arena = *slot = allocated(L, calloc(1, sizeof **slot));
    int count = 0;
    while (table->rows[count].name) count++;
    qdp_value *items = allocated(L, qdp_arena_allocate(arena, (size_t)count * sizeof *items));
    for (int i = 0; i < count; i++) {
        items[i].name = table->rows[i].name;
        if (bind_push_option(L, index, items[i].name)) convert(L, NULL, &items[i], arena);
    }
    const qdp_value given = {QDP_VALUE_TABLE, .items = items, .count = count};
    return qdp_options_read(table, &given, &LUA_DIALECT, arena, out, err);
}

void *bind_read_options(lua_State *L, int index, const qdp_option_table *table) {
    void *options = NULL;
    BIND_CALL(L, read_options(L, index, table, &options, &err));
    return options;
}

static const qdp_option_table *check_table(lua_State *L) {
    const qdp_option_table *table = qdp_find_option_table(bind_check_string(L, 1, "the name"));
    if (!table) bind_wrong_value(L, 1, "the name", "that of an option table");
    return table;
}

/* (the table's name) -> its rows as JSON */
BIND_FUNCTION(options_describe) {
    char **json = bind_new_malloced(L);
    *json = allocated(L, qdp_options_describe(check_table(L)));
    lua_pushstring(L, *json);
    bind_drop(L, -2);
    return 1;
}

/* (the table's name, options) -> nothing, or what is wrong and the option at fault */
BIND_FUNCTION(options_problem) {
    lua_settop(L, 2);
    void *options;
    qdp_error err;
    const qdp_status status = read_options(L, 2, check_table(L), &options, &err);
    if (status == QDP_OK) return 0;
    if (status != QDP_EINVAL) bind_raise(L, status, &err);
    lua_pushstring(L, err.text);
    lua_pushstring(L, err.option);
    return 2;
}

/* () -> whether the latest error from the runtime was for lack of memory */
BIND_FUNCTION(failed_for_memory) {
    lua_pushboolean(L, bind_state_of(L)->raised.status == QDP_ENOMEM);
    return 1;
}

/* () -> the option at fault in the latest error from the runtime, or nil */
BIND_FUNCTION(failed_option) {
    lua_pushstring(L, bind_state_of(L)->raised.option);
    return 1;
}
