/* Sources and labels, for the bindings that take or give them. */
#pragma once

#include "bind/bind.h"

extern const bind_type bind_source_type;

qdp_source *bind_check_source(lua_State *L, int index);
/* Pushes a list of numbers or strings. */
void bind_push_labels(lua_State *L, const qdp_labels *labels);
