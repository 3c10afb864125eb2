/* Reading a Lua table into an options struct, by the struct's option table. */
#ifndef QDP_BIND_OPTIONS_H
#define QDP_BIND_OPTIONS_H

#include "bind/bind.h"

/* Gives the table's struct, which lasts while the userdata that this pushes is alive. `index` is
 * positive, and holds a table or nil. Unknown keys are ignored, since Lua has refused them. */
void *bind_read_options(lua_State *L, int index, const qdp_option_table *table);

#endif
