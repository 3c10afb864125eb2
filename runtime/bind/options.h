/* Reading a Lua table into an options struct, by the struct's option table. */
#ifndef QDP_BIND_OPTIONS_H
#define QDP_BIND_OPTIONS_H

#include "bind/bind.h"

/* Pushes an empty arena, which lasts while it stays on the stack. */
qdp_arena *bind_new_arena(lua_State *L);
/* `index` is positive, and holds a table or nil. The struct then points into the arena. Keys that
 * the option table does not have are ignored: lua/qdp/option_tables.lua refuses unknown ones. */
void bind_read_options(lua_State *L, int index, const qdp_option_table *table, void *options,
                       qdp_arena *arena);

#endif
