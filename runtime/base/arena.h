/* More ways to put something into a qdp_arena. */
#pragma once

#include "base/common.h"
#include "qdp/options.h"

/* Points *text at a copy in the arena, unless it is NULL. */
qdp_status qdp_arena_keep(qdp_arena *arena, const char **text, qdp_error *err);
/* Takes over a handle, and releases it when the arena is freed, or at once on failure. */
qdp_status qdp_arena_adopt(qdp_arena *arena, void *handle, void (*release)(void *), qdp_error *err);
