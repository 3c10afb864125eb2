/* Reading a Lua table into an options struct, by the struct's option table. */
#pragma once

#include "bind/bind.h"

/* Gives the table's struct, which lasts while the userdata that this pushes is alive. `index` is
 * positive, and holds a table or nil. Unknown keys are ignored, since Lua has refused them. */
void *bind_read_options(lua_State *L, int index, const qdp_option_table *table);
