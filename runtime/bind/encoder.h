/* How a binding gets from a script's Encoder, or a spec, to a qdp_encoder. */
#pragma once

#include "bind/bind.h"
#include "embed/encoders.h"

/* Each takes an Encoder, or a spec, which it replaces on the stack by an Encoder. They may run Lua,
 * so call them before checking other handles. */

/* For qdp_rows_of, which tells a shape's width. */
qdp_encoder_kind qdp_check_encoder_kind(lua_State *L, int index);
/* The encoder for rows of `width` values, or of BIND_USUAL_WIDTH. It is borrowed: it lives as long
 * as the Encoder. */
qdp_encoder *qdp_check_encoder(lua_State *L, int index, int64_t width);
