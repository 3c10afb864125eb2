/* Reads what lua/qdp/circuit/chain made into a qdp_lowered_chain. */
#include "embed/encoders.h"

/* Leaves the array's memory on the stack. */
static qdp_extent read_words(lua_State *L, int table, const char *field) {
    luaL_checkstack(L, LUA_MINSTACK, "a chain");
    lua_getfield(L, table, field);
    luaL_checktype(L, -1, LUA_TTABLE);
    const int count = (int)lua_objlen(L, -1);
    int32_t *words = bind_scratch(L, (size_t)count, sizeof *words);
    for (int i = 0; i < count; i++) {
        lua_rawgeti(L, -2, i + 1);
        words[i] = (int32_t)lua_tointeger(L, -1);
        lua_pop(L, 1);
    }
    lua_remove(L, -2);
    return (qdp_extent){words, (size_t)count * sizeof *words};
}

static qdp_lowered_sweep read_sweep(lua_State *L, int chain, const char *field) {
    lua_getfield(L, chain, field);
    const int table = lua_gettop(L);
    qdp_lowered_sweep sweep = {
        (int32_t)bind_integer_option(L, table, "slots", 1, QDP_MOST_SLOTS, 1),
        (int32_t)bind_integer_option(L, table, "matrix_count", 0, INT32_MAX, 0),
        .products = bind_number_option(L, table, "products", 0)};
    sweep.steps = read_words(L, table, "steps");
    sweep.tables = read_words(L, table, "tables");
    sweep.factors = read_words(L, table, "factors");
    sweep.marks = read_words(L, table, "marks");
    return sweep;
}

qdp_lowered_chain bind_read_chain(lua_State *L, int table) {
    lua_getfield(L, table, "plan");
    qdp_lowered_chain chain = {.plan = bind_read_plan(L, lua_gettop(L))};
    chain.sweeps[QDP_OVERLAP_SWEEP] = read_sweep(L, table, "overlap");
    chain.sweeps[QDP_MEASURING_SWEEP] = read_sweep(L, table, "measure");
    chain.site_of_bit = read_words(L, table, "site_of_bit").data;
    return chain;
}
